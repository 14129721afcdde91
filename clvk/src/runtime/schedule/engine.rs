//! An open device's engine: records commands into its streams, and retires them when they have finished.
//!
//! To retire a command is to do what is left for the host: copy a read's data, print, and complete the event.
//! Whichever thread sees the device finish does that, so that a blocking call needs no other thread. The `watcher`
//! covers for an application that neither flushes nor waits.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::{Duration, Instant};

use locks::{Mutex, rank};
use os::clock::host_time;
use smallvec::SmallVec;
use vk_backend::{Frontier, Kind, Recorder, STREAMS, Stream, StreamId, Streams, Ticket, TimeFrom, Timer, Work};

use super::event::{Event, WaitList};
use super::failure::Position;
use super::queue::Queue;
use super::watcher::Watcher;
use crate::error::{Error, Result, contain};
use crate::object::Ref;
use crate::runtime::command::cost::Sample;
use crate::runtime::command::{Action, Command, Epilogue};
use crate::runtime::device::{DeviceRef, MAX_DEVICES};
use crate::runtime::process::exit;
use crate::trace;

/// How long a callback's thread polls for the next command of a chain.
const FOLLOW_TIME: Duration = Duration::from_micros(500);

pub struct Engine {
    pub gpu: &'static vk_backend::Device,
    pub streams: &'static Streams,
    backlogs: [Backlog; STREAMS],
    /// How many queues each stream serves.
    queue_counts: Mutex<[usize; STREAMS]>,
    pub(super) watcher: Watcher,
}

/// One stream's commands that have not been retired.
#[derive(Default)]
struct Backlog {
    pending: Mutex<Pending>,
    retiring: Mutex<(), { rank::RETIREMENT }>,
    /// The batch up to which all commands have been retired.
    retired: AtomicU64,
}

#[derive(Default)]
struct Pending {
    list: VecDeque<PendingCommand>,
    /// Host addresses whose contents depend on these commands, each with its batch.
    host_writes: Vec<(u64, Range<u64>)>,
    /// A callback waits for this batch.
    awaited: u64,
}

/// A recorded command for which the host still has something to do.
struct PendingCommand {
    ticket: Ticket,
    /// The points of other streams that must be retired first.
    follows: SmallVec<[Ticket; 1]>,
    queue: Ref<Queue>,
    position: Position,
    event: Option<Ref<Event>>,
    waits: WaitList,
    epilogue: Option<Epilogue>,
    timer: Option<Timer>,
    sample: Option<Sample>,
    /// What the trace calls the command, and when it was recorded.
    label: Option<Box<(trace::Label, u64)>>,
}

/// A command on its way into a stream.
pub(super) struct Issue<'a> {
    pub queue: &'a Ref<Queue>,
    pub command: &'a Command,
    pub position: Position,
    pub waits: &'a [Ref<Event>],
    pub event: Option<&'a Ref<Event>>,
    /// The recorded commands that it follows, by its queue's order and by its wait list.
    pub after: Frontier,
}

/// By the index of their devices.
static ENGINES: [OnceLock<Result<&'static Engine>>; MAX_DEVICES] = [const { OnceLock::new() }; MAX_DEVICES];

impl Engine {
    /// The device's engine, which is started on first use.
    pub fn of(device: DeviceRef) -> Result<&'static Self> {
        ENGINES[device.index].get_or_init(|| Self::start(device.streams()?)).clone()
    }

    fn start(streams: &'static Streams) -> Result<&'static Self> {
        exit::after_last_commands(|| {
            ENGINES.iter().filter_map(|slot| slot.get()?.as_ref().ok()).for_each(|engine| engine.retire_all());
        });
        let (backlogs, queue_counts, watcher) = Default::default();
        let engine: &Self = Box::leak(Box::new(Self { gpu: streams.device, streams, backlogs, queue_counts, watcher }));
        engine.start_watcher()?;
        Ok(engine)
    }

    /// The stream for a new queue: the one that serves the fewest, and of those one that is idle.
    pub(super) fn assign_stream(&self) -> Result<&'static Stream> {
        let mut counts = self.queue_counts.lock();
        let load = |id: &StreamId| (counts[id.index()], !self.gpu.is_completed(self.gpu.recorded(*id)));
        let stream = self.streams.get(StreamId::general().min_by_key(load).unwrap_or_default())?;
        counts[stream.id.index()] += 1;
        Ok(stream)
    }

    pub(super) fn release_stream(&self, stream: StreamId) {
        self.queue_counts.lock()[stream.index()] -= 1;
    }

    /// Records a command. All that it waits for is complete, or recorded on this device.
    pub(super) fn issue(&self, issue: Issue) -> Result<Ticket> {
        let Issue { queue, command, position, waits, event, mut after } = issue;
        let label = trace::is_on().then(|| Box::new((command.label(), host_time())));
        let (duration, sample) = command.estimate(self.streams);
        let is_measured = sample.is_some() || event.is_some_and(|event| event.is_profiled());
        let is_timed = is_measured || label.is_some();
        after.merge(&command.ready(queue.device));
        let stream = if is_measured { queue.stream } else { self.stream_for(queue, command, &after)? };
        let is_unretired = |ticket: &Ticket| ticket.stream != stream.id && !self.is_retired(*ticket);
        let follows: SmallVec<_> = after.tickets().filter(is_unretired).collect();

        let is_awaited = event.is_some() && command.is_for_the_host();
        let work = Work { after, duration, has_kernels: matches!(command.action, Action::Launch(_)), is_awaited };
        let ((), ticket) = stream.record(&work, |recorder| {
            let record = |recorder: &mut Recorder| command.record(recorder, queue.device);
            let runs_alone = queue.is_in_order() || !waits.is_empty() || command.is_marker() || sample.is_some();
            // A trace must not change what overlaps.
            let start = match (is_measured, runs_alone) {
                (false, _) => TimeFrom::EarlierEnd,
                (true, true) => TimeFrom::Barrier,
                (true, false) => TimeFrom::Arrival,
            };
            let (epilogue, timer) = if is_timed { recorder.timed(start, record)? } else { (record(recorder)?, None) };
            let host_writes = command.host_effects().writes;
            let passes_on_failures = !waits.is_empty() || command.is_marker() || !follows.is_empty();
            if is_timed || event.is_some() || epilogue.is_some() || host_writes.is_some() || passes_on_failures {
                // This is under the stream's lock, so pending commands are in order, and listed before they can finish.
                let (ticket, mut pending) = (stream.recorded(), self.backlog(stream.id).pending.lock());
                pending.host_writes.extend(host_writes.map(|range| (ticket.batch, range)));
                let (queue, event, waits) = (queue.clone(), event.cloned(), waits.into());
                let command =
                    PendingCommand { ticket, follows, queue, position, event, waits, epilogue, timer, sample, label };
                pending.list.push_back(command);
            }
            Ok(())
        })?;
        self.watcher.wake();
        Ok(ticket)
    }

    /// The transfer stream for a large copy that could start there at once, and otherwise the queue's own. A copy that
    /// had to wait would hold up those of other queues.
    fn stream_for(&self, queue: &Queue, command: &Command, after: &Frontier) -> Result<&'static Stream> {
        if !command.suits_transfer_stream(queue.device) {
            return Ok(queue.stream);
        }
        let last_copy = self.gpu.recorded(StreamId::TRANSFER);
        let is_free = after.includes(last_copy) || self.gpu.poll(last_copy);
        let can_start = after.tickets().all(|ticket| ticket.stream == StreamId::TRANSFER || self.gpu.poll(ticket));
        Ok(if is_free && can_start { self.streams.get(StreamId::TRANSFER)? } else { queue.stream })
    }

    #[inline]
    fn backlog(&self, stream: StreamId) -> &Backlog {
        &self.backlogs[stream.index()]
    }

    #[inline]
    pub(super) fn is_retired(&self, ticket: Ticket) -> bool {
        self.backlog(ticket.stream).retired.load(Acquire) >= ticket.batch
    }

    /// Whether commands that have not been retired will change any of this host memory.
    pub fn will_write(&self, addresses: &Range<u64>) -> bool {
        let overlaps = |(_, range): &(u64, Range<u64>)| range.start < addresses.end && addresses.start < range.end;
        let mut busy = StreamId::all().filter(|&stream| !self.is_retired(self.gpu.recorded(stream)));
        busy.any(|stream| self.backlog(stream).pending.lock().host_writes.iter().any(overlaps))
    }

    /// Waits until the commands up to `frontier` have been retired. After the loss of the device they are all retired
    /// as failures.
    pub fn wait(&self, frontier: &Frontier) -> Result<()> {
        let outcome = self.streams.wait(frontier);
        frontier.tickets().for_each(|ticket| self.retire(ticket.stream, u64::MAX));
        Ok(outcome?)
    }

    /// Retires what has finished, and says whether that includes `ticket`. It does not wait for the device.
    pub fn poll(&self, ticket: Ticket) -> bool {
        if !self.is_retired(ticket) && self.gpu.poll(ticket) {
            self.retire(ticket.stream, u64::MAX);
        }
        self.is_retired(ticket)
    }

    /// Has the watcher retire `ticket` as soon as it finishes, not at its next tick.
    pub fn retire_promptly(&self, ticket: Ticket) {
        let awaited = &mut self.backlog(ticket.stream).pending.lock().awaited;
        *awaited = ticket.batch.max(*awaited);
        self.watcher.interrupt();
    }

    /// The first pending command of a stream in which a callback waits for one.
    pub(super) fn next_awaited(&self, stream: StreamId) -> Option<Ticket> {
        let pending = self.backlog(stream).pending.lock();
        pending.list.front().map(|command| command.ticket).filter(|next| next.batch <= pending.awaited)
    }

    /// Polls for a command that a callback has enqueued, for as long as this thread has nothing else to do, since
    /// waking two other threads takes longer than a small command. Otherwise it is left to the watcher.
    pub fn follow(&self, ticket: Ticket, is_free: impl Fn() -> bool) {
        let give_up = Instant::now() + FOLLOW_TIME;
        // A software device needs the core for itself.
        if self.gpu.adapter.identity.kind != Kind::Software && is_free() && self.streams.flush(ticket).is_ok() {
            while is_free() && Instant::now() < give_up {
                if self.poll(ticket) {
                    return;
                }
            }
        }
        self.retire_promptly(ticket);
    }

    /// Retires what is known to have finished.
    pub(super) fn retire_all(&self) {
        StreamId::all().for_each(|stream| self.retire(stream, u64::MAX));
    }

    /// Retires a stream's finished commands up to the batch `last`, each after those that it follows in other streams.
    fn retire(&self, stream: StreamId, last: u64) {
        while let Some(earlier) = self.retire_unblocked(stream, last) {
            // It has finished, since a command that follows it has. A loss is remembered.
            let _ = self.gpu.sleep_for(earlier, Duration::from_millis(1));
            self.retire(earlier.stream, earlier.batch);
        }
    }

    /// Stops at a command that follows one which has not been retired, and returns that one.
    fn retire_unblocked(&self, stream: StreamId, last: u64) -> Option<Ticket> {
        // Dropping a pending command can run the application's destructor callbacks, so this outlives the lock.
        let mut done = SmallVec::<[PendingCommand; 1]>::new();
        let backlog = self.backlog(stream);
        let (is_lost, mut reached) = (self.gpu.check().is_err(), self.gpu.completed(stream).batch.min(last));
        if !is_lost && reached <= backlog.retired.load(Acquire) {
            return None;
        }
        let _in_order = backlog.retiring.lock();
        let mut pending = backlog.pending.lock();
        let mut blocker = None;
        while let Some(next) = pending.list.front().filter(|next| is_lost || next.ticket.batch <= reached) {
            blocker = next.follows.iter().copied().find(|&earlier| !is_lost && !self.is_retired(earlier));
            if blocker.is_some() {
                reached = next.ticket.batch - 1;
                break;
            }
            done.extend(pending.list.pop_front());
        }
        drop(pending);
        for command in &done {
            let finished = if self.gpu.is_completed(command.ticket) { Ok(()) } else { self.gpu.check() };
            command.retire(finished.map_err(Error::from));
        }
        backlog.pending.lock().host_writes.retain(|(batch, _)| !is_lost && *batch > reached);
        backlog.retired.fetch_max(reached, Release);
        blocker
    }
}

impl PendingCommand {
    fn retire(&self, finished: Result<()>) {
        let outcome = finished.and_then(|()| {
            contain(|| {
                self.epilogue.as_ref().map_or(Ok(()), Epilogue::run)?;
                // An estimate can do without a sample, so it neither waits for one nor fails a command.
                let is_needed = self.label.is_some() || self.event.as_ref().is_some_and(|event| event.is_profiled());
                Ok(self.timer.as_ref().filter(|timer| is_needed || timer.is_ready()).map(Timer::read).transpose()?)
            })
        });
        if let Ok(Some([start, end])) = outcome {
            self.sample.iter().for_each(|sample| sample.note(Duration::from_nanos(end.saturating_sub(start))));
        }
        if let (Some((label, recorded)), Ok(times)) = (self.label.as_deref(), &outcome) {
            // A queue that only copies has no timestamps.
            trace::on_stream(
                self.queue.device.index,
                self.ticket.stream,
                label,
                times.unwrap_or([*recorded, host_time()]),
            );
        }
        self.queue.conclude(self.position, &self.waits, self.event.as_ref(), outcome);
    }
}
