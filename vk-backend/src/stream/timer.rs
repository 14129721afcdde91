//! Times commands on the device, and gives the results on the host's monotonic clock.

use std::sync::Arc;

use ash::{ext, vk};
use locks::Mutex;
use os::clock::{self, Source, host_time};

use super::recorder::Recorder;
use super::set::Streams;
use crate::device::Device;
use crate::error::Result;

const QUERIES_PER_POOL: u32 = 128;
/// The two clocks drift apart by parts in a million, so they are compared again after this many nanoseconds.
const CALIBRATION_LIFE: u64 = 1_000_000_000;

pub(crate) struct Clock {
    calibrated: Option<ext::calibrated_timestamps::Device>,
    /// One moment, in device ticks and in host time.
    anchor: Mutex<Option<(u64, u64)>>,
    spare: Mutex<Vec<vk::QueryPool>>,
}

impl Clock {
    pub(crate) fn new(device: &Device) -> Self {
        let (adapter, instance) = (&device.adapter, &device.adapter.instance);
        let has_domains = adapter.capabilities.calibrated_timestamps && {
            let functions = ext::calibrated_timestamps::Instance::new(instance.entry, &instance.raw);
            // SAFETY: the physical device has the extension.
            let domains = unsafe { functions.get_physical_device_calibrateable_time_domains(adapter.raw) };
            domains.is_ok_and(|domains| DOMAINS.iter().all(|domain| domains.contains(domain)))
        };
        let calibrated = has_domains.then(|| ext::calibrated_timestamps::Device::new(&instance.raw, &device.raw));
        Self { calibrated, anchor: Mutex::default(), spare: Mutex::default() }
    }

    fn calibrate(&self) -> Option<(u64, u64)> {
        let infos = DOMAINS.map(|domain| vk::CalibratedTimestampInfoEXT::default().time_domain(domain));
        // SAFETY: the device has both domains.
        let (times, _) = unsafe { self.calibrated.as_ref()?.get_calibrated_timestamps(&infos) }.ok()?;
        Some((times[0], clock::time_of(times[1])))
    }
}

const DOMAINS: [vk::TimeDomainEXT; 2] = [
    vk::TimeDomainEXT::DEVICE,
    match clock::SOURCE {
        Source::Monotonic => vk::TimeDomainEXT::CLOCK_MONOTONIC,
        Source::PerformanceCounter => vk::TimeDomainEXT::QUERY_PERFORMANCE_COUNTER,
    },
];

/// It goes back to the clock when dropped, which is after every batch that used it has finished.
struct Queries {
    streams: &'static Streams,
    pool: vk::QueryPool,
}

impl Drop for Queries {
    fn drop(&mut self) {
        self.streams.clock.spare.lock().push(self.pool);
    }
}

/// The next unused pair of a pool.
#[derive(Default)]
pub(crate) struct QueryCursor(Option<Timer>);

/// When the time of some commands starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TimeFrom {
    /// They are made to wait for all earlier commands, so that the time is theirs only.
    Barrier,
    /// The device reaches them, whatever is still running.
    Arrival,
    /// All earlier commands have ended. They need not wait for that, and no time is counted twice.
    EarlierEnd,
}

/// The start and the end of some commands.
pub struct Timer {
    queries: Arc<Queries>,
    first: u32,
    /// The host's time before the commands could start.
    recorded: u64,
}

impl Timer {
    /// Records the second timestamp, in the command buffer that has the first.
    pub(super) fn stop(&self, commands: vk::CommandBuffer) {
        let (device, end) = (self.queries.streams.device, vk::PipelineStageFlags::BOTTOM_OF_PIPE);
        // SAFETY: the command buffer is recording, and the query has been reset and not used since.
        unsafe { device.raw.cmd_write_timestamp(commands, end, self.queries.pool, self.first + 1) };
    }

    /// The two times, once the commands have finished.
    pub fn read(&self) -> Result<[u64; 2]> {
        let (device, clock) = (self.queries.streams.device, &self.queries.streams.clock);
        let mut ticks = [0u64; 2];
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        // SAFETY: both queries were written by commands that have been submitted.
        unsafe { device.raw.get_query_pool_results(self.queries.pool, self.first, &mut ticks, flags) }?;

        let has = &device.adapter.capabilities;
        let convert = |ticks: u64, (anchor_ticks, anchor_time): (u64, u64)| {
            let unused = u64::BITS - has.queues.timestamp_bits;
            let elapsed = (ticks.wrapping_sub(anchor_ticks) << unused) as i64 >> unused;
            anchor_time.saturating_add_signed((elapsed as f64 * f64::from(has.limits.timestamp_period)) as i64)
        };
        let (mut anchor, now) = (clock.anchor.lock(), host_time());
        let fresh = anchor.filter(|&(_, time)| now < time + CALIBRATION_LIFE).or_else(|| clock.calibrate());
        // Without calibration, the times are the earliest that they can be. Putting events in order moves them later.
        let is_possible = |&fresh: &_| convert(ticks[0], fresh) >= self.recorded && convert(ticks[1], fresh) <= now;
        let chosen = fresh.filter(is_possible).unwrap_or((ticks[0], self.recorded));
        *anchor = Some(chosen);
        Ok(ticks.map(|ticks| convert(ticks, chosen)))
    }

    /// Whether the device has written both times. As for [`Timer::read`], the commands have been submitted.
    pub fn is_ready(&self) -> bool {
        let (device, flags) = (self.queries.streams.device, vk::QueryResultFlags::TYPE_64);
        // SAFETY: both queries were written by commands that have been submitted.
        unsafe { device.raw.get_query_pool_results(self.queries.pool, self.first, &mut [0u64; 2], flags) }.is_ok()
    }
}

impl Recorder<'_> {
    /// Records `commands` between two timestamps, if the device has them.
    pub fn timed<T>(
        &mut self,
        start: TimeFrom,
        commands: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Option<Timer>)> {
        let timer = self.start_timer(start)?;
        let value = commands(self)?;
        timer.iter().for_each(|timer| timer.stop(self.raw()));
        Ok((value, timer))
    }

    pub(super) fn start_timer(&mut self, start: TimeFrom) -> Result<Option<Timer>> {
        let device = self.device();
        if device.adapter.capabilities.queues.timestamp_bits == 0 || self.batch.only_copies() {
            return Ok(None);
        }
        let timer = self.next_timer()?;
        if start == TimeFrom::Barrier && !self.batch.hazards.is_clear() {
            self.barrier();
        }
        let start = match start {
            TimeFrom::Barrier | TimeFrom::EarlierEnd => vk::PipelineStageFlags::BOTTOM_OF_PIPE,
            TimeFrom::Arrival => vk::PipelineStageFlags::TOP_OF_PIPE,
        };
        // SAFETY: the command buffer is recording, and the query has been reset and not used since.
        unsafe { device.raw.cmd_write_timestamp(self.raw(), start, timer.queries.pool, timer.first) };
        Ok(Some(timer))
    }

    fn next_timer(&mut self) -> Result<Timer> {
        let (device, streams) = (self.device(), self.batch.streams);
        let timer = match self.cursors.queries.0.take().filter(|timer| timer.first < QUERIES_PER_POOL) {
            Some(timer) => timer,
            None => {
                let info = vk::QueryPoolCreateInfo::default()
                    .query_type(vk::QueryType::TIMESTAMP)
                    .query_count(QUERIES_PER_POOL);
                let spare = streams.clock.spare.lock().pop();
                // SAFETY: `info` outlives the call.
                let pool = spare.map_or_else(|| unsafe { device.raw.create_query_pool(&info, None) }, Ok)?;
                // SAFETY: the command buffer is recording, and no unfinished commands use the pool.
                unsafe { device.raw.cmd_reset_query_pool(self.raw(), pool, 0, QUERIES_PER_POOL) };
                Timer { queries: Arc::new(Queries { streams, pool }), first: 0, recorded: 0 }
            }
        };
        self.cursors.queries.0 = Some(Timer { queries: timer.queries.clone(), first: timer.first + 2, ..timer });
        self.hold(timer.queries.clone());
        Ok(Timer { recorded: host_time(), ..timer })
    }
}
