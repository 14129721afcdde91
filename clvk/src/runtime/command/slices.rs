//! Runs a long launch as a series of short submissions, on a device that has a watchdog.
//!
//! The host waits for each slice of work-groups, and sizes the next by the time that it took. So a range whose cost is
//! unknown, or differs from place to place, stays within the limit too.

use std::time::{Duration, Instant};

use vk_backend::{Stream, TimeFrom, Work};

use super::launch::Launch;
use super::range::volume;
use crate::error::Result;

/// A slice has at most this many times the work-groups of the one before.
const MAX_GROWTH: f64 = 4.0;
/// A range has at least this many slices, in case its later groups are much slower than its first.
const MIN_SLICES: u64 = 8;

/// A box of work-groups within one of a launch's dispatches.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slice {
    /// The index of the range's part.
    pub part: usize,
    /// Where the dispatch starts in the range.
    pub first_group: [u64; 3],
    /// Where the box starts in the dispatch.
    pub base: [u32; 3],
    pub groups: [u32; 3],
}

/// The largest box of at most `limit` groups that starts at the `done`th group of a dispatch, in row order.
fn next_box([width, height, depth]: [u32; 3], done: u64, limit: u64) -> ([u32; 3], [u32; 3]) {
    let (row, plane) = (u64::from(width), u64::from(width) * u64::from(height));
    let base = [done % row, done % plane / row, done / plane].map(|index| index as u32);
    let at_most = |count: u64, rest: u32| count.min(rest.into()) as u32;
    let groups = if base[0] > 0 || limit < row {
        [at_most(limit, width - base[0]), 1, 1]
    } else if base[1] > 0 || limit < plane {
        [width, at_most(limit / row, height - base[1]), 1]
    } else {
        [width, height, at_most(limit / plane, depth - base[2])]
    };
    (base, groups)
}

impl Slice {
    /// The same work-groups, in boxes of at most `limit`.
    #[inline]
    pub fn cut(self, limit: u64) -> impl Iterator<Item = Self> {
        let (total, mut done) = (volume(self.groups), 0);
        std::iter::from_fn(move || {
            let (start, groups) = match done {
                _ if done == total => return None,
                0 if total <= limit => ([0; 3], self.groups),
                _ => next_box(self.groups, done, limit),
            };
            done += volume(groups);
            Some(Self { base: [0, 1, 2].map(|axis| self.base[axis] + start[axis]), groups, ..self })
        })
    }
}

impl Launch {
    /// Whether the launch might run into the watchdog, and has enough work-items for slices to be shorter.
    #[inline]
    pub(super) fn needs_slices(&self) -> bool {
        let device = self.device();
        let is_long = |limit| self.expected_time().is_none_or(|time| time > limit);
        device.capabilities().watchdog.is_some()
            && self.items() > device.capabilities().resident_items
            && device.streams().is_ok_and(|streams| is_long(streams.submission_time))
    }

    pub(super) fn run_in_slices(&self, stream: &Stream) -> Result<()> {
        let (device, target) = (self.device(), stream.streams.submission_time);
        let fewest = device.capabilities().resident_items;
        let most = (self.items() / MIN_SLICES).max(fewest);
        let (mut items, mut total) = (fewest, Duration::ZERO);
        for (index, (part, ..)) in self.parts.iter().enumerate() {
            for (first_group, whole) in part.dispatches(device.capabilities().limits.max_compute_work_group_count) {
                let mut done = 0;
                while done < volume(whole) {
                    let (base, groups) = next_box(whole, done, (items / volume(part.local)).max(1));
                    let taken = self.run_slice(stream, Slice { part: index, first_group, base, groups })?;
                    done += volume(groups);
                    total += taken;
                    let timed_items = (volume(groups) * volume(part.local)).max(fewest) as f64;
                    let fitting = timed_items * target.as_secs_f64() / taken.as_secs_f64().max(1e-9);
                    items = (fitting.min(items as f64 * MAX_GROWTH) as u64).clamp(fewest, most);
                }
            }
        }
        self.sample(self.items()).note(total);
        Ok(())
    }

    /// Records the launch, and waits for it.
    pub(super) fn run_whole(&self, stream: &Stream) -> Result<()> {
        let (report, ticket) = stream.record(&Work::after(self.ready()), |recorder| self.record(recorder))?;
        stream.wait(ticket)?;
        report.map_or(Ok(()), |report| report.run())
    }

    /// Returns how long the device took.
    fn run_slice(&self, stream: &Stream, slice: Slice) -> Result<Duration> {
        // Counting the slice as a full batch keeps other commands out of its submission.
        let work = Work { duration: stream.streams.submission_time, ..Work::after(self.ready()) };
        let started = Instant::now();
        let ((report, timer), ticket) = stream.record(&work, |recorder| {
            recorder.timed(TimeFrom::Barrier, |recorder| self.record_slice(recorder, Some(slice)))
        })?;
        stream.wait(ticket)?;
        let on_device = timer.map(|timer| timer.read()).transpose()?;
        let taken = on_device.map_or(started.elapsed(), |[start, end]| Duration::from_nanos(end.saturating_sub(start)));
        report.map_or(Ok(()), |report| report.run())?;
        Ok(taken)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn boxes_cover_a_dispatch_once_and_keep_to_their_limits() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..300 {
            let whole = [(); 3].map(|()| random.u32(1..7));
            let mut seen = Vec::new();
            while (seen.len() as u64) < volume(whole) {
                let limit = random.u64(1..90);
                let (base, groups) = next_box(whole, seen.len() as u64, limit);
                assert!((1..=limit).contains(&volume(groups)));
                let along = |axis: usize| base[axis]..base[axis] + groups[axis];
                for (z, y) in along(2).flat_map(|z| along(1).map(move |y| (z, y))) {
                    seen.extend(along(0).map(|x| (z * whole[1] + y) * whole[0] + x));
                }
            }
            assert!(seen.into_iter().eq(0..volume(whole) as u32), "{whole:?}");
        }
    }
}
