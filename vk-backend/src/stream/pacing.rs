//! When a batch that is not full is submitted, so that a host which records slowly does not leave the device idle.
//!
//! A submission costs the host several microseconds, and holds up the device for about as long. So a batch of short
//! kernels grows for as long as the device is busy, and one of longer kernels goes in time to follow its last batch.

use std::ops::Range;
use std::time::{Duration, Instant};

/// The host spends at most one part in this many of its time on submitting short batches, and long ones.
const SHORT_PACE: u32 = 16;
const LONG_PACE: u32 = 4;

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

    /// If it is time to look at the device: how many unfinished batches that may have, for one of so many commands and
    /// this expected duration to be submitted.
    #[inline]
    pub(super) fn due(&mut self, now: Instant, commands: u32, duration: Duration) -> Option<u64> {
        let is_long = duration >= self.cost * commands.max(LONG_PACE);
        let pause = self.cost * if is_long { LONG_PACE } else { SHORT_PACE };
        self.last_look.filter(|&last| now >= last + pause)?;
        self.last_look = Some(now);
        Some(is_long.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_batches_go_sooner_and_to_a_busy_device() {
        let (start, micros) = (Instant::now(), Duration::from_micros);
        let due = |after: u64, commands, duration| {
            let mut pacing = Pacing::default();
            pacing.note_submission(start..start + micros(5));
            pacing.due(start + micros(5 + after), commands, micros(duration))
        };
        assert_eq!([due(19, 2, 50), due(20, 2, 50)], [None, Some(1)]);
        assert_eq!([due(79, 1, 3), due(80, 1, 3)], [None, Some(0)]);
        assert_eq!(due(20, 20, 60), None, "many short kernels are no long batch");
    }
}
