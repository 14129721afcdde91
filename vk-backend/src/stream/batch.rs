//! A batch: the commands of one submission.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use ash::vk;

use super::descriptor_pools::DescriptorPools;
use super::hazards::{Barrier, Hazards};
use super::padded;
use super::set::Streams;
use super::staging::Staged;
use super::timer::Timer;
use crate::device::Device;
use crate::device::ticket::{Frontier, StreamId, Ticket};
use crate::error::{Error, Result};

/// One command buffer, and all that must live as long as its commands.
pub(crate) struct Batch {
    pub(crate) device: &'static Device,
    pub(crate) streams: &'static Streams,
    pub(crate) stream: StreamId,
    pool: vk::CommandPool,
    pub(crate) commands: vk::CommandBuffer,
    pub(crate) hazards: Hazards,
    pub(crate) bound: vk::Pipeline,
    pub(crate) descriptors: DescriptorPools,
    pub(crate) load: Load,
    pub(crate) held: Vec<Arc<dyn Any + Send + Sync>>,
    pub(crate) waits: Vec<(vk::Semaphore, u64)>,
    pub(crate) signals: Vec<(vk::Semaphore, u64)>,
    /// See [`crate::Recorder::stage_shared`].
    pub(crate) shared: Option<(usize, Staged)>,
    /// Times the whole batch, when a watchdog is simulated.
    pub(crate) watchdog: Option<Timer>,
}

/// What decides when a batch is submitted.
#[derive(Default)]
pub(crate) struct Load {
    pub(crate) commands: u32,
    pub(crate) staged_bytes: u64,
    pub(crate) shared_bytes: u64,
    /// How long the batch is expected to run.
    pub(crate) duration: Duration,
    /// Work-items and bytes of the latest command.
    pub(crate) work: u64,
    pub(crate) is_urgent: bool,
    /// See [`crate::Work::is_awaited`].
    pub(crate) is_awaited: bool,
    /// The host may read something that the batch writes.
    pub(crate) reaches_host: bool,
}

impl Batch {
    pub(crate) fn new(streams: &'static Streams, stream: StreamId, level: vk::CommandBufferLevel) -> Result<Self> {
        let device = streams.device;
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(device.queue_of(stream).1);
        // SAFETY: the family is the device's own.
        let pool = unsafe { device.raw.create_command_pool(&info, padded::callbacks().as_ref()) }?;
        let mut batch = Self {
            device,
            streams,
            stream,
            pool,
            commands: vk::CommandBuffer::null(),
            hazards: Hazards::default(),
            bound: vk::Pipeline::null(),
            descriptors: DescriptorPools::default(),
            load: Load::default(),
            held: Vec::new(),
            waits: Vec::new(),
            signals: Vec::new(),
            shared: None,
            watchdog: None,
        };
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).level(level).command_buffer_count(1);
        // SAFETY: the pool is new, and only this batch uses it.
        batch.commands = unsafe { device.raw.allocate_command_buffers(&info) }?[0];
        Ok(batch)
    }

    /// Lets go of what the finished commands held.
    pub(crate) fn emptied(mut self) -> Self {
        if let Some((timer, limit)) = self.watchdog.take().zip(self.device.faults.watchdog)
            && let Ok([start, end]) = timer.read()
            && let taken = Duration::from_nanos(end.saturating_sub(start))
            && taken > limit
        {
            self.device
                .lose(Error::Unsupported(format!("a submission ran for {taken:?}, past the watchdog's {limit:?}")));
        }
        self.held.clear();
        self.shared = None;
        self.load = Load { commands: self.load.commands, ..Load::default() };
        self
    }

    /// The memory that the batch ties up, in units of about half a MiB.
    pub(crate) fn weight(&self) -> u64 {
        u64::from(self.load.commands / 16).max((self.load.staged_bytes + self.load.shared_bytes) >> 19).max(1)
    }

    /// Makes the batch, and all later ones of its stream, wait for submitted commands of another stream.
    pub(crate) fn follow(&mut self, ticket: Ticket) {
        // Without timeline semaphores, every batch starts with a barrier that does this.
        if let Some(&semaphore) = self.device.timeline(ticket.stream).semaphore.get() {
            self.waits.push((semaphore, ticket.batch));
        }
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
        if let Some(timer) = &self.watchdog {
            timer.stop(self.commands);
        }
        if self.load.reaches_host {
            self.barrier(Barrier::ToHost);
        }
        // SAFETY: the command buffer is recording.
        Ok(unsafe { self.device.raw.end_command_buffer(self.commands) }?)
    }

    pub(crate) fn submit(&self, fence: vk::Fence) -> Result<()> {
        type List<T> = smallvec::SmallVec<[T; 4]>;
        let (waits, wait_values): (List<_>, List<_>) = self.waits.iter().copied().unzip();
        let (signals, signal_values): (List<_>, List<_>) = self.signals.iter().copied().unzip();
        let stages = List::from_elem(vk::PipelineStageFlags::ALL_COMMANDS, waits.len());
        let mut values = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&wait_values)
            .signal_semaphore_values(&signal_values);
        let mut info = vk::SubmitInfo::default()
            .wait_semaphores(&waits)
            .wait_dst_stage_mask(&stages)
            .command_buffers(std::slice::from_ref(&self.commands))
            .signal_semaphores(&signals);
        if self.device.adapter.capabilities.timeline_semaphores {
            info = info.push_next(&mut values);
        }
        let queue = self.device.queue_of(self.stream).0.lock();
        // SAFETY: the command buffer has ended, and the lock guards the queue.
        Ok(unsafe { self.device.raw.queue_submit(*queue, &[info], fence) }?)
    }

    /// Whether the batch's queue can do nothing but copy.
    #[inline]
    pub(crate) fn only_copies(&self) -> bool {
        self.stream == StreamId::TRANSFER && self.device.adapter.capabilities.queues.transfer_family.is_some()
    }

    #[inline]
    pub(crate) fn barrier(&mut self, barrier: Barrier) {
        self.hazards.passed(barrier);
        self.emit(barrier);
    }

    #[inline]
    pub(crate) fn emit(&self, barrier: Barrier) {
        let (mut before, mut after, mut memory) = barrier.scope();
        if self.only_copies() {
            let shader_accesses = vk::AccessFlags::SHADER_READ | vk::AccessFlags::SHADER_WRITE;
            before &= !vk::PipelineStageFlags::COMPUTE_SHADER;
            after &= !vk::PipelineStageFlags::COMPUTE_SHADER;
            memory.src_access_mask &= !shader_accesses;
            memory.dst_access_mask &= !shader_accesses;
        }
        let flags = vk::DependencyFlags::empty();
        // SAFETY: the command buffer is recording.
        unsafe { self.device.raw.cmd_pipeline_barrier(self.commands, before, after, flags, &[memory], &[], &[]) };
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        let (pool, mut descriptors) = (self.pool, std::mem::take(&mut self.descriptors));
        // SAFETY: the stream keeps a batch, and any recording that it replays, until the commands have finished.
        self.device.destroy_after(Frontier::default(), move |device| unsafe {
            device.raw.destroy_command_pool(pool, padded::callbacks().as_ref());
            descriptors.destroy(device);
        });
    }
}
