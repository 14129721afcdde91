//! Writes commands into a command buffer, with the barriers that they need. `copy`, `pipeline`, `staging` and `clock`
//! add the commands of their own subjects.

use std::any::Any;
use std::sync::Arc;

use ash::vk;

use crate::clock::QueryCursor;
use crate::hazards::{Access, Barrier, Hazards, Stage};
use crate::pipeline::DescriptorPools;
use crate::staging::StagingCursor;
use crate::{Device, Result, Ticket};

/// One command buffer, and all that must live as long as its commands.
pub(crate) struct Batch {
    pub(crate) device: &'static Device,
    pool: vk::CommandPool,
    pub(crate) commands: vk::CommandBuffer,
    pub(crate) hazards: Hazards,
    pub(crate) bound: vk::Pipeline,
    pub(crate) descriptors: DescriptorPools,
    pub(crate) load: Load,
    held: Vec<Arc<dyn Any + Send + Sync>>,
    waits: Vec<(vk::Semaphore, u64)>,
    pub(crate) signals: Vec<(vk::Semaphore, u64)>,
}

/// What decides when a batch is submitted.
#[derive(Default)]
pub(crate) struct Load {
    pub(crate) commands: u32,
    pub(crate) staged_bytes: u64,
    /// Work-items and bytes of the latest command.
    pub(crate) work: u64,
    pub(crate) is_urgent: bool,
    /// The host may read something that the batch writes.
    pub(crate) reaches_host: bool,
}

/// The partly used blocks from which commands take small pieces. They carry over from batch to batch.
#[derive(Default)]
pub(crate) struct Cursors {
    pub(crate) staging: StagingCursor,
    pub(crate) parameters: StagingCursor,
    pub(crate) queries: QueryCursor,
    pub(crate) dispatches: u64,
}

impl Batch {
    pub(crate) fn new(device: &'static Device, level: vk::CommandBufferLevel) -> Result<Self> {
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(device.queue_family);
        // SAFETY: the family is the device's own.
        let pool = unsafe { device.raw.create_command_pool(&info, None) }?;
        let (commands, hazards, bound, descriptors, load, held, waits, signals) = Default::default();
        let mut batch = Self { device, pool, commands, hazards, bound, descriptors, load, held, waits, signals };
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).level(level).command_buffer_count(1);
        // SAFETY: the pool is new, and only this batch uses it.
        batch.commands = unsafe { device.raw.allocate_command_buffers(&info) }?[0];
        Ok(batch)
    }

    /// Lets go of what the finished commands held.
    pub(crate) fn emptied(mut self) -> Self {
        self.held.clear();
        self
    }

    pub(crate) fn begin(&mut self, flags: vk::CommandBufferUsageFlags) -> Result<()> {
        self.bound = vk::Pipeline::null();
        self.load = Load::default();
        self.waits.clear();
        self.signals.clear();
        let inheritance = vk::CommandBufferInheritanceInfo::default();
        let info = vk::CommandBufferBeginInfo::default().flags(flags).inheritance_info(&inheritance);
        // SAFETY: a batch is begun only when new or after its commands have finished.
        unsafe {
            self.device.raw.reset_command_pool(self.pool, vk::CommandPoolResetFlags::empty())?;
            self.descriptors.reset(self.device)?;
            Ok(self.device.raw.begin_command_buffer(self.commands, &info)?)
        }
    }

    pub(crate) fn end(&mut self) -> Result<()> {
        if self.load.reaches_host {
            self.barrier(Barrier::ToHost);
        }
        // SAFETY: the command buffer is recording.
        Ok(unsafe { self.device.raw.end_command_buffer(self.commands) }?)
    }

    pub(crate) fn submit(&self, queue: vk::Queue) -> Result<()> {
        type List<T> = smallvec::SmallVec<[T; 4]>;
        let (waits, wait_values): (List<_>, List<_>) = self.waits.iter().copied().unzip();
        let (signals, signal_values): (List<_>, List<_>) = self.signals.iter().copied().unzip();
        let stages = List::from_elem(vk::PipelineStageFlags::ALL_COMMANDS, waits.len());
        let mut values = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&wait_values)
            .signal_semaphore_values(&signal_values);
        let info = vk::SubmitInfo::default()
            .wait_semaphores(&waits)
            .wait_dst_stage_mask(&stages)
            .command_buffers(std::slice::from_ref(&self.commands))
            .signal_semaphores(&signals)
            .push_next(&mut values);
        // SAFETY: the command buffer has ended, and the caller holds the stream's lock, which guards the queue.
        Ok(unsafe { self.device.raw.queue_submit(queue, &[info], vk::Fence::null()) }?)
    }

    #[inline]
    fn barrier(&mut self, barrier: Barrier) {
        self.hazards.passed(barrier);
        self.emit(barrier);
    }

    #[inline]
    fn emit(&self, barrier: Barrier) {
        let (before, after, memory) = barrier.scope();
        let flags = vk::DependencyFlags::empty();
        // SAFETY: the command buffer is recording.
        unsafe { self.device.raw.cmd_pipeline_barrier(self.commands, before, after, flags, &[memory], &[], &[]) };
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        let (pool, mut descriptors) = (self.pool, std::mem::take(&mut self.descriptors));
        // SAFETY: the stream keeps a batch, and any recording that it replays, until the commands have finished.
        self.device.destroy_after(Ticket::default(), move |device| unsafe {
            device.raw.destroy_command_pool(pool, None);
            descriptors.destroy(device);
        });
    }
}

pub struct Recorder<'a> {
    pub(crate) batch: &'a mut Batch,
    pub(crate) cursors: &'a mut Cursors,
    /// `None` while making a [`Recording`].
    pub(crate) ticket: Option<Ticket>,
}

impl Recorder<'_> {
    pub fn device(&self) -> &'static Device {
        self.batch.device
    }

    /// The command buffer, for commands that this crate does not have. Call [`Recorder::barrier`] around them.
    pub fn raw(&self) -> vk::CommandBuffer {
        self.batch.commands
    }

    /// Declares what the next command touches.
    #[inline]
    pub(crate) fn access(&mut self, stage: Stage, accesses: &[Access]) {
        if let Some(barrier) = self.batch.hazards.admit(stage, accesses) {
            self.batch.emit(barrier);
        }
        self.batch.load.reaches_host |= accesses.iter().any(|access| access.reaches_host);
        self.keep(accesses);
    }

    /// Keeps resources from being destroyed before these commands have finished.
    #[inline]
    pub fn keep(&self, accesses: &[Access]) {
        if let Some(ticket) = self.ticket {
            for access in accesses {
                access.last_use.unwrap_or(&self.batch.device.progress.unnamed_use).set(ticket);
            }
        }
    }

    /// Keeps a value until these commands have finished. Its destructor must not record or wait.
    pub fn hold(&mut self, value: Arc<dyn Any + Send + Sync>) {
        self.batch.held.push(value);
    }

    /// Makes all later commands wait for all earlier ones.
    pub fn barrier(&mut self) {
        self.batch.barrier(Barrier::Full);
    }

    /// Submits the batch as soon as this recorder is done.
    pub fn submit_now(&mut self) {
        self.batch.load.is_urgent = true;
    }

    /// Makes the whole batch wait for a semaphore. `value` is ignored for a binary one.
    ///
    /// # Safety
    /// The semaphore is this device's and outlives the batch. A binary one has its signal submitted, and no command
    /// that is already in the batch may be needed for the signal.
    pub unsafe fn wait_for(&mut self, semaphore: vk::Semaphore, value: u64) {
        self.batch.waits.push((semaphore, value));
    }

    /// Signals a semaphore when the batch has finished, and submits it. `value` is ignored for a binary one.
    ///
    /// # Safety
    /// The semaphore is this device's and outlives the batch, and Vulkan allows it this signal.
    pub unsafe fn signal(&mut self, semaphore: vk::Semaphore, value: u64) {
        self.batch.signals.push((semaphore, value));
        self.submit_now();
    }

    /// Runs recorded commands, after all earlier commands and before all later ones.
    ///
    /// # Safety
    /// No resource or pipeline that the recording uses has been dropped.
    pub unsafe fn replay(&mut self, recording: &Arc<Recording>) {
        self.barrier();
        self.keep(&[Access::anything(true)]);
        self.hold(recording.clone());
        self.batch.load.reaches_host |= recording.0.load.reaches_host;
        self.batch.bound = vk::Pipeline::null();
        // SAFETY: the recording is a finished secondary command buffer that allows simultaneous use.
        unsafe { self.batch.device.raw.cmd_execute_commands(self.batch.commands, &[recording.0.commands]) };
        self.barrier();
    }
}

/// Commands that are recorded once and replayed many times.
pub struct Recording(Batch);

impl Device {
    /// Records commands without running them.
    pub fn prerecord<T>(&'static self, commands: impl FnOnce(&mut Recorder) -> Result<T>) -> Result<(T, Recording)> {
        let mut batch = Batch::new(self, vk::CommandBufferLevel::SECONDARY)?;
        batch.begin(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE)?;
        let value = commands(&mut Recorder { batch: &mut batch, cursors: &mut Cursors::default(), ticket: None })?;
        batch.end()?;
        Ok((value, Recording(batch)))
    }
}
