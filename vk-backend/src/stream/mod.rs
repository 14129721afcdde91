//! A stream of commands: its batches, when they are submitted, and waiting for them.

mod batch;
mod copy;
mod descriptor_pools;
pub mod dispatch;
pub mod hazards;
mod new_image;
mod pacing;
mod padded;
pub mod recorder;
mod scratch;
pub mod set;
pub mod staging;
pub mod timer;
mod transfer;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use ash::vk;
use locks::{Mutex, rank};
use os::clock::host_time;

use self::batch::{Batch, Load};
use self::hazards::{Barrier, Hazards};
use self::pacing::Pacing;
use self::recorder::{Cursors, Recorder};
use self::set::Streams;
use crate::adapter::capabilities::Kind;
use crate::device::Device;
use crate::device::ticket::{Frontier, StreamId, Ticket};
use crate::device::timeline::new_timeline;
use crate::error::Result;

/// The first batch after the host has waited is short, so that the device starts early. Later ones double in length,
/// because a submission costs as much as several launches.
const FIRST_BATCH: u32 = 8;
const LONGEST_BATCH: u32 = 256;
const MAX_STAGED_BYTES: u64 = 4 << 20;
/// The most that unfinished batches may weigh, which bounds the memory that a fast producer takes. See [`Batch::weight`].
const MAX_BACKLOG: u64 = 256;
/// The most that finished batches may weigh that are kept for reuse. Each keeps the memory that its commands took.
const MAX_SPARE_WEIGHT: u64 = 64;
/// Work-items or bytes that take longer than a submission does. An idle stream is given so much at once.
const WORTH_SUBMITTING: u64 = 1 << 20;
/// How long a wait polls before it sleeps, since waking takes longer than a small kernel does.
const POLLING_TIME: Duration = Duration::from_millis(2);

/// What a stream has to know of commands before they are recorded.
#[derive(Clone, Copy, Default)]
pub struct Work {
    /// They start only when the other streams have got this far.
    pub after: Frontier,
    /// How long their kernels are expected to run.
    pub duration: Duration,
    pub has_kernels: bool,
    /// The host is likely to wait for just these, so later kernels are kept out of their batch.
    pub is_awaited: bool,
}

impl Work {
    pub fn after(after: Frontier) -> Self {
        Self { after, ..Self::default() }
    }
}

/// Commands that take effect in the order in which they are recorded.
pub struct Stream {
    pub id: StreamId,
    pub device: &'static Device,
    pub streams: &'static Streams,
    state: Mutex<State, { rank::STREAM }>,
    /// The host has waited since the last batch began.
    has_waited: AtomicBool,
    /// The backlog is within its bound once the batch with this number has finished.
    has_room_after: AtomicU64,
    /// The thread that recorded last. See [`this_thread`].
    recorded_by: AtomicUsize,
}

/// A number that no other running thread has.
#[inline]
fn this_thread() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}

#[derive(Default)]
struct State {
    open: Option<Batch>,
    unfinished: VecDeque<(Ticket, Batch)>,
    /// What those weigh together.
    backlog: u64,
    spare: Vec<Batch>,
    spare_weight: u64,
    /// Begun while the host had nothing better to do.
    next: Option<Batch>,
    /// What submitted batches have left without a barrier.
    hazards: Hazards,
    /// The points of other streams that this one already follows.
    follows: Frontier,
    cursors: Cursors,
    batch_length: u32,
    pacing: Pacing,
}

impl Stream {
    fn new(streams: &'static Streams, id: StreamId) -> Result<Self> {
        let device = streams.device;
        if device.adapter.capabilities.timeline_semaphores {
            let semaphore = new_timeline(device)?;
            device.timeline(id).semaphore.get_or_init(|| semaphore);
        }
        let (state, has_waited, has_room_after, recorded_by) = Default::default();
        Ok(Self { id, device, streams, state, has_waited, has_room_after, recorded_by })
    }

    /// Adds commands to the stream. It never waits, so call [`Stream::wait_for_room`] first.
    #[inline]
    pub fn record<T>(&self, work: &Work, commands: impl FnOnce(&mut Recorder) -> Result<T>) -> Result<(T, Ticket)> {
        let is_foreign = |ticket: &Ticket| ticket.stream != self.id && !self.device.is_completed(*ticket);
        let foreign: smallvec::SmallVec<[Ticket; 2]> = work.after.tickets().filter(is_foreign).collect();
        // Waiting only for what has been submitted rules out a deadlock, also where two streams share a queue.
        foreign.iter().try_for_each(|&ticket| self.streams.flush(ticket))?;

        let state = &mut *self.state.lock();
        self.device.check()?;
        let has_new_waits = foreign.iter().any(|&ticket| !state.follows.includes(ticket));
        let limit = self.streams.submission_time;
        let is_closed = |load: &Load| load.duration + work.duration > limit || (load.is_awaited && work.has_kernels);
        // A wait holds up its whole batch, so the commands before it go first.
        if has_new_waits || state.open.as_ref().is_some_and(|batch| is_closed(&batch.load)) {
            self.submit(state)?;
        }
        let batch = match state.open {
            Some(ref mut batch) => batch,
            None => {
                let batch = self.begin(state)?;
                state.open.insert(batch)
            }
        };
        for &ticket in foreign.iter().filter(|_| has_new_waits) {
            batch.follow(ticket);
            state.follows.add(ticket);
        }

        let ticket = self.recorded();
        let value = commands(&mut Recorder { batch, cursors: &mut state.cursors, ticket: Some(ticket) })?;
        let load = &mut batch.load;
        load.commands += 1;
        load.duration += work.duration;
        load.is_awaited |= work.is_awaited;
        self.recorded_by.store(this_thread(), Relaxed);
        let is_full =
            load.commands >= state.batch_length || load.staged_bytes >= MAX_STAGED_BYTES || load.duration >= limit;
        let is_heavy = std::mem::take(&mut load.work) >= WORTH_SUBMITTING;
        if is_full
            || load.is_urgent
            || (is_heavy && self.device.poll(self.device.submitted(self.id)))
            || (work.has_kernels && self.is_running_dry(&mut state.pacing, load, state.batch_length))
        {
            self.submit(state)?;
        }
        Ok((value, ticket))
    }

    /// Whether the device needs the open batch, and the host can afford to submit it.
    #[inline]
    fn is_running_dry(&self, pacing: &mut Pacing, load: &Load, length: u32) -> bool {
        let last = self.device.submitted(self.id);
        pacing
            .due(Instant::now(), load.commands, length, load.duration)
            .is_some_and(|ahead| self.device.poll(Ticket { batch: last.batch.saturating_sub(ahead), ..last }))
    }

    /// Submits what the calling thread has left unsubmitted, so that the device has work while that thread waits.
    fn flush_own(&self) -> Result<()> {
        if self.recorded_by.load(Relaxed) == this_thread() { self.flush(self.recorded()) } else { Ok(()) }
    }

    /// Waits while the stream has too much unfinished work.
    #[inline]
    pub fn wait_for_room(&self) -> Result<()> {
        let ticket = Ticket { stream: self.id, batch: self.has_room_after.load(Acquire) };
        if self.device.is_completed(ticket) { Ok(()) } else { self.sleep_until(ticket) }
    }

    /// The ticket of the newest commands.
    #[inline]
    pub fn recorded(&self) -> Ticket {
        self.device.recorded(self.id)
    }

    /// Submits the commands up to `ticket`, if they are not yet.
    #[inline]
    pub fn flush(&self, ticket: Ticket) -> Result<()> {
        debug_assert_eq!(ticket.stream, self.id);
        if self.device.is_submitted(ticket) { Ok(()) } else { self.submit(&mut self.state.lock()) }
    }

    /// Submits the commands up to `ticket` and waits for them.
    pub fn wait(&self, ticket: Ticket) -> Result<()> {
        if self.device.is_completed(ticket) {
            return Ok(());
        }
        locks::assert_none_held();
        self.flush(ticket)?;
        self.has_waited.store(true, Release);
        if let Some(mut state) = self.state.try_lock().filter(|state| state.next.is_none()) {
            state.next = self.fresh_batch(&mut state).ok();
        }
        // A software device needs the core for itself.
        if self.device.adapter.identity.kind != Kind::Software {
            let give_up = Instant::now() + POLLING_TIME;
            while !self.device.poll(ticket) && self.device.check().is_ok() && Instant::now() < give_up {
                std::hint::spin_loop();
            }
        }
        self.sleep_until(ticket)?;
        if self.device.faults.watchdog.is_some() {
            self.recycle(&mut self.state.lock());
            self.device.check()?;
        }
        Ok(())
    }

    fn sleep_until(&self, ticket: Ticket) -> Result<()> {
        // In slices, so that a loss that another thread found ends this wait too.
        while !self.device.sleep_for(ticket, Duration::from_millis(100))? {}
        Ok(())
    }

    /// Frees what finished commands were holding. It never blocks.
    pub fn collect(&self) {
        let _others_can_wait = crate::device::exit::hold_back();
        if let Some(mut state) = self.state.try_lock() {
            self.recycle(&mut state);
        }
        self.device.empty_graveyard();
    }

    fn recycle(&self, state: &mut State) {
        while state.unfinished.front().is_some_and(|(ticket, _)| self.device.is_completed(*ticket))
            && let Some((_, batch)) = state.unfinished.pop_front()
        {
            state.backlog -= batch.weight();
            let emptied = batch.emptied();
            if state.spare_weight + emptied.weight() <= MAX_SPARE_WEIGHT {
                state.spare_weight += emptied.weight();
                state.spare.push(emptied);
            }
        }
    }

    fn fresh_batch(&self, state: &mut State) -> Result<Batch> {
        if state.spare.is_empty() {
            self.device.refresh(self.id);
        }
        self.recycle(state);
        let mut batch = match state.spare.pop() {
            Some(batch) => {
                state.spare_weight -= batch.weight();
                batch
            }
            None => Batch::new(self.streams, self.id, vk::CommandBufferLevel::PRIMARY)?,
        };
        batch.begin(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT)?;
        Ok(batch)
    }

    fn begin(&self, state: &mut State) -> Result<Batch> {
        let mut batch = match state.next.take() {
            Some(batch) => batch,
            None => self.fresh_batch(state)?,
        };
        // The service stream runs probes, which are not the application's.
        if self.device.faults.watchdog.is_some() && self.id != StreamId::SERVICE {
            let timer = Recorder { batch: &mut batch, cursors: &mut state.cursors, ticket: None }
                .start_timer(timer::TimeFrom::Barrier)?;
            batch.watchdog = timer;
        }
        std::mem::swap(&mut batch.hazards, &mut state.hazards);
        if !self.device.adapter.capabilities.timeline_semaphores {
            // The streams then share one queue, where a barrier also waits for their earlier submissions.
            batch.barrier(Barrier::Full);
        } else if self.device.is_completed(self.device.submitted(self.id)) {
            // Signalling made the finished batches' writes available, and submitting makes them visible.
            batch.hazards.passed(Barrier::Full);
        }
        let has_waited = self.has_waited.swap(false, AcqRel);
        state.batch_length = if has_waited { 0 } else { state.batch_length * 2 }.clamp(FIRST_BATCH, LONGEST_BATCH);
        self.device.timeline(self.id).recorded.fetch_add(1, Release);
        Ok(batch)
    }

    fn submit(&self, state: &mut State) -> Result<()> {
        self.device.check()?;
        let Some(mut batch) = state.open.take() else { return Ok(()) };
        let ticket = self.recorded();
        let observer = self.streams.on_submit.get().map(|observer| (observer, host_time()));
        let started = Instant::now();
        let outcome = batch.end().and_then(|()| self.hand_over(&mut batch, ticket));
        state.pacing.note_submission(started..Instant::now());
        if let Some((observer, start)) = observer {
            observer([start, host_time()]);
        }
        std::mem::swap(&mut batch.hazards, &mut state.hazards);
        state.backlog += batch.weight();
        state.unfinished.push_back((ticket, batch));
        // A batch that did not reach the device leaves a gap in the stream, after which nothing can be trusted.
        outcome.map_err(|error| self.device.lose(error))?;
        self.device.timeline(self.id).submitted.store(ticket.batch, Release);

        let mut excess = state.backlog.saturating_sub(MAX_BACKLOG);
        for (ticket, batch) in &state.unfinished {
            if excess == 0 {
                break;
            }
            excess = excess.saturating_sub(batch.weight());
            self.has_room_after.fetch_max(ticket.batch, AcqRel);
        }
        Ok(())
    }

    /// Gives a batch to the Vulkan queue, with the signal that tells of its end.
    fn hand_over(&self, batch: &mut Batch, ticket: Ticket) -> Result<()> {
        let timeline = self.device.timeline(self.id);
        if let Some(&semaphore) = timeline.semaphore.get() {
            batch.signals.push((semaphore, ticket.batch));
            return batch.submit(vk::Fence::null());
        }
        let fence = Arc::new(timeline.take_fence(self.device)?);
        batch.submit(fence.raw)?;
        timeline.fences.lock().push_back((ticket.batch, fence));
        Ok(())
    }
}
