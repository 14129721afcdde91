//! Writes commands into a batch, with the barriers that they need. `copy`, `dispatch`, `scratch`, `staging` and `timer` add the
//! commands of their own subjects.

use std::any::Any;
use std::sync::{Arc, Weak};

use ash::vk;

use super::batch::Batch;
use super::hazards::{Access, Barrier, Stage};
use super::set::Streams;
use super::staging::StagingCursor;
use super::timer::QueryCursor;
use crate::device::Device;
use crate::device::ticket::{StreamId, Ticket};
use crate::error::Result;
use crate::resource::buffer::Buffer;

/// The partly used blocks from which commands take small pieces. They carry over from batch to batch.
#[derive(Default)]
pub(crate) struct Cursors {
    pub(crate) staging: StagingCursor,
    pub(crate) parameters: StagingCursor,
    pub(crate) queries: QueryCursor,
    pub(crate) scratch: Weak<Buffer>,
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

    /// Whether the commands go to a stream, and not into a [`Recording`].
    pub fn will_run(&self) -> bool {
        self.ticket.is_some()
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
                access.last_use.unwrap_or(&self.batch.device.unnamed_use).set(ticket);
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

impl Streams {
    /// Records commands without running them.
    pub fn prerecord<T>(&'static self, commands: impl FnOnce(&mut Recorder) -> Result<T>) -> Result<(T, Recording)> {
        let mut batch = Batch::new(self, StreamId::SERVICE, vk::CommandBufferLevel::SECONDARY)?;
        batch.begin(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE)?;
        let value = commands(&mut Recorder { batch: &mut batch, cursors: &mut Cursors::default(), ticket: None })?;
        batch.end()?;
        Ok((value, Recording(batch)))
    }
}
