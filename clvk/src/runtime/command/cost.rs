//! How long commands are expected to run. A stream ends a batch before it would run for too long: many systems reset a
//! GPU whose submission takes more than half a second, and a long batch also completes its events late.

use std::sync::Arc;
use std::time::Duration;

use vk_backend::Streams;

use super::launch::Launch;
use super::{Action, Command};
use crate::runtime::program::DeviceProgram;
use crate::runtime::program::tiers::Trial;

/// Where there is no watchdog, a batch has at most this many launches whose time is not known.
const UNKNOWN_LAUNCHES_PER_BATCH: u32 = 8;

/// A launch that is being timed.
pub struct Sample {
    built: Arc<DeviceProgram>,
    kernel: usize,
    items: u64,
    arguments: Box<[u32]>,
    trial: Option<Trial>,
}

impl Sample {
    pub fn note(&self, taken: Duration) {
        self.built.resources.timings[self.kernel].note(self.items, &self.arguments, taken);
        self.trial.iter().for_each(|trial| trial.note(&self.built, taken));
    }
}

impl Launch {
    /// `None` if no launch like it has been timed. Fewer work-items than fill the device take no less time.
    #[inline]
    pub(super) fn expected_time(&self) -> Option<Duration> {
        let items = self.items().max(self.device().capabilities().resident_items);
        self.built.resources.timings[self.kernel].estimate(items, &self.magnitudes)
    }

    /// For timing so many of the launch's work-items.
    pub(super) fn sample(&self, items: u64) -> Sample {
        let (built, items) = (self.built.clone(), items.max(self.device().capabilities().resident_items));
        Sample { built, kernel: self.kernel, items, arguments: self.magnitudes.clone(), trial: self.trial.clone() }
    }
}

impl Command {
    /// How long the command's kernels should take, and a sample if they are to be timed.
    #[inline]
    pub fn estimate(&self, streams: &Streams) -> (Duration, Option<Sample>) {
        let Action::Launch(launch) = &self.action else { return (Duration::ZERO, None) };
        let limit = streams.submission_time;
        let unknown = match launch.device().capabilities().watchdog {
            Some(_) => limit,
            None => limit / UNKNOWN_LAUNCHES_PER_BATCH,
        };
        let duration = launch.expected_time().unwrap_or(unknown);
        // Timing costs little beside a launch that fills a batch, and corrects an estimate that is too high.
        let is_timed = launch.built.resources.timings[launch.kernel].count_launch() || duration > limit / 2;
        (duration, (is_timed || launch.trial.is_some()).then(|| launch.sample(launch.items())))
    }
}
