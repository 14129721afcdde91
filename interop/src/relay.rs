//! Waits for other programs' semaphores on a Vulkan queue of their own, so that the device's streams keep moving.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use ash::vk;
use vk_backend::{Device, Recorder};

use crate::{Result, Semaphore};

/// Turns each wait into the next value of a timeline semaphore. Like its device, it lasts until the process ends.
pub struct Relay {
    device: &'static Device,
    timeline: vk::Semaphore,
    /// With the last value that was given out.
    queue: Mutex<(vk::Queue, u64)>,
}

/// A relayed wait. Keep it until it has happened.
pub struct Arrival {
    relay: &'static Relay,
    value: u64,
    _semaphore: Arc<Semaphore>,
}

impl Relay {
    /// `None` for a device with no queue to spare.
    pub fn new(device: &'static Device) -> Result<Option<Self>> {
        let Some(queue) = device.take_spare_queue() else { return Ok(None) };
        Ok(Some(Self { device, timeline: vk_backend::new_timeline(device)?, queue: Mutex::new((queue, 0)) }))
    }

    /// # Safety
    /// The semaphore is this device's, and has a submitted signal that nothing has consumed.
    pub unsafe fn wait(&'static self, semaphore: &Arc<Semaphore>) -> Result<Arrival> {
        let (queue, last) = &mut *self.queue.lock().unwrap_or_else(PoisonError::into_inner);
        let (waits, signals, values) = ([semaphore.raw], [self.timeline], [*last + 1]);
        let mut timeline = vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&values);
        let info = vk::SubmitInfo::default()
            .wait_semaphores(&waits)
            .wait_dst_stage_mask(&[vk::PipelineStageFlags::ALL_COMMANDS])
            .signal_semaphores(&signals)
            .push_next(&mut timeline);
        // SAFETY: the lock guards the queue, and the caller vouches for the semaphore.
        unsafe { self.device.raw.queue_submit(*queue, &[info], vk::Fence::null()) }?;
        *last += 1;
        Ok(Arrival { relay: self, value: *last, _semaphore: semaphore.clone() })
    }
}

impl Arrival {
    /// Sleeps until the signal arrives or the device is lost.
    pub fn sleep(&self) -> Result<()> {
        const SLICE: Duration = Duration::from_millis(100);
        let Relay { device, timeline, .. } = self.relay;
        // SAFETY: the timeline is the device's.
        while !unsafe { device.await_value(*timeline, self.value, SLICE) }? {
            device.check()?;
        }
        Ok(())
    }

    /// Makes the recorder's whole batch, and all later ones, wait.
    pub fn wait(&self, recorder: &mut Recorder) {
        // SAFETY: the timeline is never destroyed, and this value's signal has been submitted.
        unsafe { recorder.wait_for(self.relay.timeline, self.value) };
    }
}
