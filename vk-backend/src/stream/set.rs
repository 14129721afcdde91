//! All of a device's streams. Each is made when it is first asked for.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use locks::Mutex;

use super::Stream;
use super::timer::Clock;
use crate::adapter::Adapter;
use crate::device::ticket::{Frontier, STREAMS, StreamId, Ticket};
use crate::device::{Device, Faults, exit};
use crate::error::Result;

/// What a submission aims at where there is no watchdog. It bounds how late an event completes.
const SUBMISSION_TIME: Duration = Duration::from_millis(100);
/// A submission aims at this fraction of the watchdog's limit, since its length is only estimated.
const WATCHDOG_MARGIN: u32 = 5;
/// A command may wait for ever, so waiting for a device to settle ends after this long.
const SETTLING_TIME: Duration = Duration::from_secs(10);

static OPEN: Mutex<Vec<&'static Streams>> = Mutex::new(Vec::new());

/// An open device with its streams. It lasts until the process ends.
pub struct Streams {
    pub device: &'static Device,
    /// How long one submission should run at most.
    pub submission_time: Duration,
    /// Is told when each submission started and ended, in host time.
    pub on_submit: OnceLock<fn([u64; 2])>,
    streams: [OnceLock<Result<Stream>>; STREAMS],
    pub(super) clock: Clock,
    /// Counted only when a loss of the device is to be simulated.
    pub(super) dispatches: AtomicU64,
}

pub fn open_devices() -> Vec<&'static Streams> {
    OPEN.lock().clone()
}

/// Gives the chosen devices some seconds to finish their work, and frees what that held.
pub fn settle_where(is_chosen: impl Fn(&Adapter) -> bool) {
    for streams in open_devices().into_iter().filter(|streams| is_chosen(&streams.device.adapter)) {
        streams.settle(StreamId::all().map(|id| streams.device.recorded(id)).collect());
        // Another thread may have begun to ask while there was still work.
        exit::await_calls();
    }
}

impl Streams {
    pub fn open(adapter: &Adapter, faults: Faults) -> Result<&'static Self> {
        let device = Device::open(adapter, faults)?;
        let streams = Box::leak(Box::new(Self {
            device,
            submission_time: adapter.capabilities.watchdog.map_or(SUBMISSION_TIME, |limit| limit / WATCHDOG_MARGIN),
            on_submit: OnceLock::new(),
            streams: Default::default(),
            clock: Clock::new(device),
            dispatches: AtomicU64::new(0),
        }));
        OPEN.lock().push(streams);
        Ok(streams)
    }

    pub fn get(&'static self, id: StreamId) -> Result<&'static Stream> {
        self.streams[id.index()].get_or_init(|| Stream::new(self, id)).as_ref().map_err(Clone::clone)
    }

    /// A stream that has not been made has no commands to submit or to wait for.
    #[inline]
    fn existing(&self, id: StreamId) -> Option<&Stream> {
        self.streams[id.index()].get()?.as_ref().ok()
    }

    /// Submits the commands up to `ticket`, if they are not yet.
    #[inline]
    pub fn flush(&self, ticket: Ticket) -> Result<()> {
        self.existing(ticket.stream).map_or(Ok(()), |stream| stream.flush(ticket))
    }

    pub fn flush_all(&self, frontier: &Frontier) -> Result<()> {
        frontier.tickets().try_for_each(|ticket| self.flush(ticket))
    }

    /// Submits the commands up to `frontier` and waits for them.
    pub fn wait(&self, frontier: &Frontier) -> Result<()> {
        self.flush_all(frontier)?;
        StreamId::all().filter_map(|id| self.existing(id)).try_for_each(Stream::flush_own)?;
        frontier
            .tickets()
            .try_for_each(|ticket| self.existing(ticket.stream).map_or(Ok(()), |stream| stream.wait(ticket)))
    }

    /// Frees what finished commands were holding. It never blocks.
    pub fn collect(&self) {
        StreamId::all().filter_map(|id| self.existing(id)).for_each(Stream::collect);
    }

    /// Call this when an allocation has failed. It waits for the released memory that commands still use, and frees it.
    pub fn reclaim(&self) {
        self.device.empty_pool();
        self.settle(self.device.graveyard_frontier());
        // Another thread may be in the middle of freeing that memory.
        exit::await_calls();
        self.collect();
        self.device.empty_pool();
    }

    fn settle(&self, frontier: Frontier) {
        // A loss is remembered, and reported by the next command.
        for stream in frontier.tickets().filter_map(|ticket| self.existing(ticket.stream)) {
            // At the exit, the thread that has the lock may never run again.
            if let Some(mut state) = stream.state.try_lock_for(Duration::from_millis(10)) {
                let _ = stream.submit(&mut state);
            }
        }
        for ticket in frontier.tickets() {
            let _ = self.device.sleep_for(self.device.submitted(ticket.stream), SETTLING_TIME);
        }
        self.collect();
    }

    pub(super) fn has_finished_submitted(&self) -> bool {
        self.device.check().is_err() || StreamId::all().all(|id| self.device.poll(self.device.submitted(id)))
    }
}
