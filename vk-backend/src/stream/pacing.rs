//! When a batch that is not full is submitted, so that a host which records slowly does not leave the device idle.
//!
//! A submission costs the host several microseconds, and holds up the device for about as long. So a batch of short
//! kernels grows for as long as the device is busy, and one of longer kernels goes in time to follow its last batch.
//! An idle device delays the host only at its next wait, so one that waits often submits more eagerly.

use std::ops::Range;
use std::time::{Duration, Instant};

/// The host spends at most one part in this many of its time on submitting short batches, and long ones.
const SHORT_PACE: u32 = 16;
const LONG_PACE: u32 = 4;
/// Batches may be longer the longer ago the host has waited. Past this length, the pauses grow with them, up to a factor.
const EAGER_LENGTH: u32 = 16;
const MAX_PATIENCE: u32 = 4;

#[derive(Default)]
pub(super) struct Pacing {
    /// How long the host takes to submit a batch.
    cost: Duration,
    /// When it last did so, or looked whether it should.
    last_look: Option<Instant>,
}

impl Pacing {
    pub(super) fn note_submission(&mut self, time: Range<Instant>) {
        // One submission that was interrupted does not make the next ones rare.
        self.cost = (time.end - time.start).min(self.cost * 2 + Duration::from_micros(10));
        self.last_look = Some(time.end);
    }

    /// If it is time to look at the device: how many unfinished batches that may have, for the open one to be submitted.
    /// That has so many commands, of the `length` that would fill it, and this expected duration.
    #[inline]
    pub(super) fn due(&mut self, now: Instant, commands: u32, length: u32, duration: Duration) -> Option<u64> {
        let patience = (length / EAGER_LENGTH).clamp(1, MAX_PATIENCE);
        let is_long = duration >= self.cost * (commands * patience).max(LONG_PACE);
        let pause = self.cost * (patience * if is_long { LONG_PACE } else { SHORT_PACE });
        self.last_look.filter(|&last| now >= last + pause)?;
        self.last_look = Some(now);
        Some(is_long.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// After a submission of 5 µs. The times are in microseconds.
    fn due(after: u64, commands: u32, length: u32, duration: u64) -> Option<u64> {
        let (start, micros, mut pacing) = (Instant::now(), Duration::from_micros, Pacing::default());
        pacing.note_submission(start..start + micros(5));
        pacing.due(start + micros(5 + after), commands, length, micros(duration))
    }

    #[test]
    fn long_batches_go_sooner_and_to_a_busy_device() {
        assert_eq!([due(19, 2, 16, 50), due(20, 2, 16, 50)], [None, Some(1)]);
        assert_eq!([due(79, 1, 16, 3), due(80, 1, 16, 3)], [None, Some(0)]);
        assert_eq!(due(20, 15, 16, 45), None, "many short kernels are no long batch");
    }

    #[test]
    fn a_host_that_has_not_waited_for_long_submits_less_often() {
        assert_eq!([due(79, 2, 256, 500), due(80, 2, 256, 500)], [None, Some(1)]);
        assert_eq!([due(319, 50, 256, 300), due(320, 50, 256, 300)], [None, Some(0)]);
    }
}
