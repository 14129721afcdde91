//! Watches the launches that no specialised shader fits: how long they take, and which of their quantities stay the same.

use std::time::Duration;

/// So many launches with one value make it the usual one, even if the next differs.
const STEPS_BEFORE_REMAINDER: u64 = 3;

#[derive(Default)]
pub struct History {
    /// The number of the latest launch, counted from 1.
    latest: u64,
    /// The number of the last launch before the history began again.
    start: u64,
    /// Each quantity's latest value, and the launch since which it has had it.
    values: Vec<(u32, u64)>,
    /// Those as they were before the latest change to any of them, and the launch that made that change.
    earlier: Vec<(u32, u64)>,
    changed: u64,
    /// An estimate of the device's time for the launches up to `timed`.
    total: Duration,
    timed: u64,
    /// The least time of the launches that have had exactly the latest values.
    quickest: Option<Duration>,
}

impl History {
    /// Returns the launch's number if it is to be timed: the 1st, 2nd, 4th and so on.
    #[inline]
    pub fn note_launch(&mut self, values: &[u32]) -> Option<u64> {
        self.latest += 1;
        if self.values.is_empty() {
            self.values.extend(values.iter().map(|&value| (value, self.latest)));
        }
        if !self.values.iter().map(|known| &known.0).eq(values) {
            self.earlier.clone_from(&self.values);
            (self.changed, self.quickest) = (self.latest, None);
            for (known, &value) in self.values.iter_mut().zip(values).filter(|(known, value)| known.0 != **value) {
                *known = (value, self.latest);
            }
        }
        (self.latest - self.start).is_power_of_two().then_some(self.latest)
    }

    /// Returns the time of all launches so far. A sample stands for those since the one before.
    pub fn note_time(&mut self, launch: u64, taken: Duration) -> Duration {
        if launch > self.timed {
            let launches = u32::try_from(launch - self.timed).unwrap_or(u32::MAX);
            (self.total, self.timed) = (self.total.saturating_add(taken.saturating_mul(launches)), launch);
            if self.values.iter().all(|&(_, since)| since <= launch) {
                self.quickest = Some(self.quickest.map_or(taken, |quickest| quickest.min(taken)));
            }
        }
        self.total
    }

    /// The value of each quantity that has stayed the same through the later half of the launches, and through two of
    /// them if there have been two. The latest launch may be the remainder of a job that is done in equal steps, so a
    /// value that several launches before it all had counts too.
    pub fn steady_values(&self) -> Vec<Option<u32>> {
        let launches = self.latest - self.start;
        let needed = launches.div_ceil(2).max(launches.min(2));
        let may_be_remainder = self.changed == self.latest && launches > STEPS_BEFORE_REMAINDER;
        let steady = |(index, &(value, since)): (usize, &(u32, u64))| match self.earlier.get(index) {
            Some(&(usual, since)) if may_be_remainder && since == self.start + 1 => Some(usual),
            _ => (self.latest - since + 1 >= needed).then_some(value),
        };
        self.values.iter().enumerate().map(steady).collect()
    }

    /// Begins again, and returns the least time of the launches that had the steady values, if all are.
    pub fn restart(&mut self) -> Option<Duration> {
        let (launch, is_steady) = (self.latest, self.values.iter().map(|known| Some(known.0)).eq(self.steady_values()));
        let ended = std::mem::replace(self, Self { latest: launch, start: launch, timed: launch, ..Self::default() });
        ended.quickest.filter(|_| is_steady)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_is_not_steady_and_a_size_that_has_settled_is() {
        let mut history = History::default();
        history.note_launch(&[0, 16, 7]);
        assert_eq!(history.steady_values(), [Some(0), Some(16), Some(7)]);
        history.note_launch(&[1, 1024, 7]);
        assert_eq!(history.steady_values(), [None, None, Some(7)]);
        history.note_launch(&[2, 1024, 7]);
        assert_eq!(history.steady_values(), [None, Some(1024), Some(7)]);
    }

    #[test]
    fn a_last_step_that_is_shorter_does_not_hide_the_usual_one() {
        let mut history = History::default();
        for (start, rows) in [(0, 16), (16, 16), (32, 16), (48, 5)] {
            history.note_launch(&[start, rows, 7]);
        }
        assert_eq!(history.steady_values(), [None, Some(16), Some(7)]);
        history.note_launch(&[53, 4, 7]);
        assert_eq!(history.steady_values(), [None, None, Some(7)]);
    }

    #[test]
    fn a_few_samples_give_the_time_of_all_launches() {
        let (mut history, tick) = (History::default(), Duration::from_micros(3));
        let timed: Vec<u64> = (0..1024).filter_map(|_| history.note_launch(&[5])).collect();
        assert_eq!(timed.len(), 11);
        assert_eq!(timed.iter().map(|&launch| history.note_time(launch, tick)).max(), Some(1024 * tick));
        assert_eq!(history.restart(), Some(tick));
        assert_eq!(history.note_time(1024, tick), Duration::ZERO);
    }
}
