//! How long a kernel has taken on its device. Submissions are cut to length by these figures.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Duration;

use locks::Mutex;

/// Besides its 1st, 2nd, 4th launch and so on, a kernel is timed at every launch whose number is a multiple of this.
const SAMPLING_PERIOD: u32 = 256;

#[derive(Default)]
pub struct Timing {
    launches: AtomicU32,
    /// 0 until a launch has been timed.
    picoseconds_per_item: AtomicU64,
    /// The largest magnitude that each word of the by-value arguments has had in a timed launch.
    largest_arguments: Mutex<Vec<u32>>,
}

impl Timing {
    /// Counts a launch, and says whether it is its turn to be timed.
    #[inline]
    pub fn count_launch(&self) -> bool {
        let number = self.launches.fetch_add(1, Relaxed).wrapping_add(1);
        number.is_power_of_two() || number.is_multiple_of(SAMPLING_PERIOD)
    }

    /// `None` if no launch like this one has been timed. An argument may be a count of rounds, so one that is much
    /// larger than before makes a launch unlike the others.
    #[inline]
    pub fn estimate(&self, items: u64, arguments: &[u32]) -> Option<Duration> {
        let rate = Some(self.picoseconds_per_item.load(Relaxed)).filter(|&rate| rate > 0)?;
        let is_like_the_others = arguments.is_empty() || {
            let largest = self.largest_arguments.lock();
            arguments.iter().zip(&*largest).all(|(word, largest)| word / 2 <= *largest)
        };
        is_like_the_others.then(|| Duration::from_nanos(rate.saturating_mul(items) / 1000))
    }

    pub fn note(&self, items: u64, arguments: &[u32], taken: Duration) {
        let rate = u64::try_from(taken.as_nanos() * 1000 / u128::from(items.max(1))).unwrap_or(u64::MAX);
        let mut largest = self.largest_arguments.lock();
        largest.resize(arguments.len(), 0);
        let is_smaller = largest.iter().zip(arguments).any(|(largest, word)| *word < largest / 2);
        largest.iter_mut().zip(arguments).for_each(|(largest, word)| *largest = *word.max(largest));
        // A launch with smaller arguments says nothing of those with the largest, for which the figure must hold too.
        let earlier = if is_smaller { self.picoseconds_per_item.load(Relaxed) } else { 0 };
        self.picoseconds_per_item.store(rate.max(earlier).max(1), Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quick_launch_does_not_vouch_for_one_with_larger_arguments() {
        let (timing, millisecond) = (Timing::default(), Duration::from_millis(1));
        assert_eq!(timing.estimate(100, &[4]), None);
        timing.note(100, &[4], millisecond);
        assert_eq!(timing.estimate(300, &[8]), Some(3 * millisecond));
        assert_eq!(timing.estimate(100, &[1000]), None);
        timing.note(100, &[1000], 250 * millisecond);
        timing.note(100, &[4], millisecond);
        assert_eq!(timing.estimate(100, &[1000]), Some(250 * millisecond));
    }
}
