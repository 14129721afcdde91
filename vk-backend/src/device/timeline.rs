//! How far each stream has got, and waiting for it. A stream signals a timeline semaphore with the number of each
//! batch. Where the device has none, each batch signals a fence.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ash::vk;
use locks::Mutex;

use super::ticket::{Frontier, LastUse, StreamId, Ticket};
use super::{Device, exit};
use crate::error::{Error, Result};

/// The numbers of a stream's latest batch in each state. They are read without the stream's lock.
#[derive(Default)]
pub(crate) struct Timeline {
    pub recorded: AtomicU64,
    pub submitted: AtomicU64,
    completed: AtomicU64,
    /// Made with the stream, if the device has timeline semaphores.
    pub semaphore: OnceLock<vk::Semaphore>,
    /// Otherwise, the fence of each batch that is not known to have finished.
    pub fences: Mutex<VecDeque<(u64, Arc<Fence>)>>,
    /// Signalled fences that no thread waits for. Making one can take as long as hundreds of launches.
    spare_fences: Mutex<Vec<Fence>>,
}

pub(crate) struct Fence {
    device: &'static Device,
    pub raw: vk::Fence,
}

impl Fence {
    pub(crate) fn new(device: &'static Device) -> Result<Self> {
        // SAFETY: the description outlives the call.
        Ok(Self { device, raw: unsafe { device.raw.create_fence(&vk::FenceCreateInfo::default(), None) }? })
    }

    /// Says whether the fence was signalled in time.
    pub(crate) fn wait(&self, limit: Duration) -> ash::prelude::VkResult<bool> {
        let nanoseconds = u64::try_from(limit.as_nanos()).unwrap_or(u64::MAX);
        // SAFETY: the fence is this device's.
        match unsafe { self.device.raw.wait_for_fences(&[self.raw], true, nanoseconds) } {
            Err(vk::Result::TIMEOUT) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }
}

impl Drop for Fence {
    fn drop(&mut self) {
        // SAFETY: a fence that was submitted is dropped only after it has been signalled.
        unsafe { self.device.raw.destroy_fence(self.raw, None) };
    }
}

/// A timeline semaphore that starts at 0, for a device that has them.
pub fn new_timeline(device: &Device) -> Result<vk::Semaphore> {
    assert!(device.adapter.capabilities.timeline_semaphores);
    let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
    // SAFETY: timeline semaphores are enabled on the device.
    Ok(unsafe { device.raw.create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None) }?)
}

impl Device {
    #[inline]
    pub(crate) fn timeline(&self, stream: StreamId) -> &Timeline {
        &self.timelines[stream.index()]
    }

    /// The ticket of a stream's newest commands.
    #[inline]
    pub fn recorded(&self, stream: StreamId) -> Ticket {
        Ticket { stream, batch: self.timeline(stream).recorded.load(Acquire) }
    }

    #[inline]
    pub fn submitted(&self, stream: StreamId) -> Ticket {
        Ticket { stream, batch: self.timeline(stream).submitted.load(Acquire) }
    }

    /// How far a stream is known to have got, without asking the device.
    #[inline]
    pub fn completed(&self, stream: StreamId) -> Ticket {
        Ticket { stream, batch: self.timeline(stream).completed.load(Acquire) }
    }

    #[inline]
    pub fn is_submitted(&self, ticket: Ticket) -> bool {
        self.submitted(ticket.stream).batch >= ticket.batch
    }

    /// Whether the commands up to `ticket` are known to have finished.
    #[inline]
    pub fn is_completed(&self, ticket: Ticket) -> bool {
        self.completed(ticket.stream).batch >= ticket.batch
    }

    pub fn is_all_completed(&self, frontier: &Frontier) -> bool {
        frontier.tickets().all(|ticket| self.is_completed(ticket))
    }

    /// Whether every stream is known to have finished all that was recorded.
    pub fn is_idle(&self) -> bool {
        StreamId::all().all(|stream| self.is_completed(self.recorded(stream)))
    }

    /// The last commands that could have used a resource, whether they named it or not.
    pub(crate) fn busy_until(&self, last_use: &LastUse) -> Frontier {
        let mut frontier = last_use.get();
        frontier.merge(&self.unnamed_use.get());
        frontier
    }

    /// Whether the commands up to `ticket` have finished. It asks the device, unless the answer is known.
    #[inline]
    pub fn poll(&self, ticket: Ticket) -> bool {
        if !self.is_completed(ticket) && self.is_submitted(ticket) {
            self.refresh(ticket.stream);
        }
        self.is_completed(ticket)
    }

    /// Asks the device how far a stream has got.
    pub fn refresh(&self, stream: StreamId) {
        let is_busy = || self.check().is_ok() && !self.is_completed(self.submitted(stream));
        // Asking again under the guard keeps this thread out of Vulkan once the exit has let the stream finish.
        let Some(_exit_waits) = is_busy().then(exit::hold_back).filter(|_| is_busy()) else { return };
        let timeline = self.timeline(stream);
        let reached = match timeline.semaphore.get() {
            Some(&semaphore) => self.counter(semaphore),
            None => timeline.last_signalled_fence(),
        };
        match reached {
            // Some drivers jump to the largest value when the device is lost.
            Ok(u64::MAX) => drop(self.lose(Error::DeviceLost)),
            Ok(batch) => drop(timeline.completed.fetch_max(batch, AcqRel)),
            Err(error) => drop(self.lose(error.into())),
        }
    }

    fn counter(&self, semaphore: vk::Semaphore) -> ash::prelude::VkResult<u64> {
        let mut value = 0;
        // SAFETY: the semaphore is one of this device's timelines.
        unsafe { (self.timeline_functions.get_semaphore_counter_value_khr)(self.raw.handle(), semaphore, &mut value) }
            .result_with_success(value)
    }

    /// Sleeps until a timeline semaphore has reached `value` or the time is up, and says whether it has.
    ///
    /// # Safety
    /// The semaphore is from [`new_timeline`] for this device.
    pub unsafe fn await_value(
        &self,
        semaphore: vk::Semaphore,
        value: u64,
        limit: Duration,
    ) -> ash::prelude::VkResult<bool> {
        let (semaphores, values) = ([semaphore], [value]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        // SAFETY: by the caller's promise.
        match unsafe {
            (self.timeline_functions.wait_semaphores_khr)(self.raw.handle(), &info, limit.as_nanos() as u64)
        } {
            vk::Result::TIMEOUT => Ok(false),
            outcome => outcome.result_with_success(true),
        }
    }

    /// Sleeps until submitted commands finish or the time is up, and says whether they finished.
    pub fn sleep_for(&self, ticket: Ticket, limit: Duration) -> Result<bool> {
        let is_ahead = || !self.is_completed(ticket);
        let Some(_exit_waits) = is_ahead().then(exit::hold_back).filter(|_| is_ahead()) else { return Ok(true) };
        locks::assert_none_held();
        self.check()?;
        let timeline = self.timeline(ticket.stream);
        let is_reached = match timeline.semaphore.get() {
            // SAFETY: the semaphore is one of this device's timelines.
            Some(&semaphore) => unsafe { self.await_value(semaphore, ticket.batch, limit) },
            None => {
                let fence = timeline.fences.lock().iter().find(|(batch, _)| *batch == ticket.batch).cloned();
                // A submitted batch's fence is gone only if another thread has seen it signalled.
                fence.map_or(Ok(self.is_submitted(ticket) && self.poll(ticket)), |(_, fence)| fence.wait(limit))
            }
        };
        let is_reached = is_reached.map_err(|error| self.lose(error.into()))?;
        if is_reached {
            timeline.completed.fetch_max(ticket.batch, AcqRel);
        }
        Ok(is_reached)
    }
}

impl Timeline {
    /// An unsignalled fence for the next batch.
    pub(crate) fn take_fence(&self, device: &'static Device) -> Result<Fence> {
        self.last_signalled_fence()?;
        let Some(fence) = self.spare_fences.lock().pop() else { return Fence::new(device) };
        // SAFETY: the fence has been signalled, and nothing else has it.
        unsafe { device.raw.reset_fences(&[fence.raw]) }?;
        Ok(fence)
    }

    /// Lets go of the fences that have been signalled, and gives the number of the last such batch.
    pub(crate) fn last_signalled_fence(&self) -> ash::prelude::VkResult<u64> {
        let (mut fences, mut signalled) = (self.fences.lock(), Vec::new());
        while let Some((batch, fence)) = fences.front()
            && fence.wait(Duration::ZERO)?
        {
            self.completed.fetch_max(*batch, AcqRel);
            signalled.extend(fences.pop_front().and_then(|(_, fence)| Arc::into_inner(fence)));
        }
        drop(fences);
        self.spare_fences.lock().append(&mut signalled);
        Ok(self.completed.load(Acquire))
    }
}
