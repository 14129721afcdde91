//! Command queues.
//!
//! A command is recorded at once if all that it must follow is already in one of its device's streams. Otherwise it is held on
//! the host, so that it stalls no other queue, and a worker thread takes it up when its turn comes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use locks::{Mutex, rank};
use opencl_sys::*;
use vk_backend::{Frontier, Stream, Ticket};

use super::engine::{Engine, Issue};
use super::event::{Event, WaitList};
use super::failure::{Failure, Failures, Position};
use super::held::HeldCommand;
use super::unordered::{self, Clock};
use crate::error::{Error, Result, error};
use crate::object::{ApiObject, Object, Ref};
use crate::runtime::command::{Action, Command, Placement};
use crate::runtime::context::Context;
use crate::runtime::device::DeviceRef;
use crate::runtime::process::workers::JobQueue;
use crate::settings;

/// How many of an out-of-order queue's commands may run on the host at once.
const HOST_OVERLAP: usize = 8;

pub struct Queue {
    pub context: Ref<Context>,
    pub device: DeviceRef,
    pub engine: &'static Engine,
    /// Where its commands are recorded, apart from some large copies.
    pub stream: &'static Stream,
    /// The list that the application gave, with its closing 0.
    pub property_list: Vec<cl_queue_properties>,
    properties: AtomicU64,
    pub(super) state: Mutex<State, { rank::QUEUE }>,
    failures: Mutex<Failures, { rank::FAILURES }>,
    /// When the latest profiled command ended.
    last_end: AtomicU64,
    pub(super) in_order_jobs: Arc<JobQueue>,
    pub(super) out_of_order_jobs: Arc<JobQueue>,
}

#[derive(Default)]
pub(super) struct State {
    /// The latest of this queue's commands in each of the device's streams.
    recorded: Frontier,
    /// The latest of those that every later command must follow.
    recorded_fences: Frontier,
    /// The held commands, by their number.
    pub(super) held: BTreeMap<u64, Ref<Event>>,
    /// The number of the latest held command that every later one must follow.
    fence: u64,
    /// The number of the latest held command that follows every earlier one, and so stands for them all.
    last_to_follow_all: u64,
    count: u64,
}

impl ApiObject for Queue {
    const INVALID: cl_int = CL_INVALID_COMMAND_QUEUE;
    const NAME: &'static str = "command queue";

    fn context(&self) -> Option<&Context> {
        Some(&self.context)
    }
}

impl Queue {
    pub fn new(
        context: Ref<Context>,
        device: DeviceRef,
        properties: cl_command_queue_properties,
        property_list: Vec<cl_queue_properties>,
    ) -> Result<Ref<Self>> {
        let engine = Engine::of(device)?;
        let stream = engine.assign_stream()?;
        context.queue_counts.lock()[stream.id.index()] += 1;
        Ok(Object::new(Self {
            context,
            device,
            engine,
            stream,
            property_list,
            properties: AtomicU64::new(properties),
            state: Mutex::default(),
            failures: Mutex::default(),
            last_end: AtomicU64::new(0),
            in_order_jobs: JobQueue::new(1),
            out_of_order_jobs: JobQueue::new(HOST_OVERLAP),
        }))
    }

    pub fn properties(&self) -> cl_command_queue_properties {
        self.properties.load(Relaxed)
    }

    /// The queue must be idle if its order changes.
    pub fn set_properties(&self, properties: cl_command_queue_properties) {
        self.properties.store(properties, Relaxed);
    }

    pub fn is_in_order(&self) -> bool {
        self.properties() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }

    /// Submits what has been recorded. Held commands are submitted when their turn comes.
    pub fn flush(&self) -> Result<()> {
        let recorded = self.state.lock().recorded;
        Ok(self.engine.streams.flush_all(&recorded)?)
    }

    pub fn finish(&self) -> Result<()> {
        let held: Vec<_> = self.state.lock().held.values().cloned().collect();
        held.iter().rev().for_each(|event| event.join());
        let recorded = self.state.lock().recorded;
        let finished = self.wait(&recorded);
        if settings::get().check.host {
            unordered::note_finished(self);
        }
        self.failures.lock().tell().map_or(finished, Err)
    }

    fn wait(&self, frontier: &Frontier) -> Result<()> {
        self.engine.wait(frontier).and(self.engine.gpu.check().map_err(Error::from))
    }

    /// The failure of something that a command follows, and whether the application may be unaware that it does.
    fn inherited(&self, position: Position, waits: &[Ref<Event>]) -> Option<(Arc<Failure>, bool)> {
        // One that the application does not know of goes first, so that it is passed on.
        let listed = waits.iter().filter_map(|event| Some((event.failure()?, event.queue.is_some())));
        let listed = listed.map(|(failure, is_command)| (is_command || !failure.is_known(), failure));
        let ordered = self.failures.lock().reaching(position).map(|failure| (true, failure));
        let (is_news, failure) =
            listed.chain(ordered).max_by_key(|(is_news, failure)| (!failure.is_known(), *is_news))?;
        Some((failure, is_news))
    }

    /// Fails a command if something that it follows has failed, and says whether it did.
    pub(super) fn inherit_failure(&self, position: Position, waits: &[Ref<Event>], event: Option<&Ref<Event>>) -> bool {
        let Some((failure, is_news)) = self.inherited(position, waits) else { return false };
        let failure = self.failures.lock().add(failure, position, is_news);
        if let Some(event) = event {
            event.fail(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, failure);
        }
        true
    }

    /// Ends a command that ran, with the device's times for it if there are any. If something that it follows has
    /// failed, it has worked on wrong data, and fails too.
    pub(super) fn conclude(
        &self,
        position: Position,
        waits: &[Ref<Event>],
        event: Option<&Ref<Event>>,
        outcome: Result<Option<[u64; 2]>>,
    ) {
        match outcome {
            Ok(_) if self.inherit_failure(position, waits, event) => {}
            Ok(times) => {
                if let Some(event) = event {
                    let not_before = if self.is_in_order() { self.last_end.load(Relaxed) } else { 0 };
                    self.last_end.fetch_max(event.complete(times, not_before), Relaxed);
                }
            }
            Err(error) => {
                let (status, mut failures) = (error.code, self.failures.lock());
                if !failures.has_unknown() {
                    log::warn!("a command failed: {error}");
                    let (context, message) = (self.context.clone(), error.message.clone());
                    self.context.callbacks.push(move || context.notify(&message));
                }
                let failure = failures.reaching(position).unwrap_or_else(|| Failure::new(error));
                let failure = failures.add(failure, position, true);
                drop(failures);
                if let Some(event) = event {
                    event.fail(status, failure);
                }
            }
        }
    }

    /// Where a command goes if it is taken up now. `after` gives the recorded commands that the queue puts before it.
    pub(super) fn placement(&self, command: &Command, waits: &[Ref<Event>], after: impl Fn() -> Frontier) -> Placement {
        let is_clear = || {
            after().tickets().all(|ticket| self.engine.poll(ticket))
                && waits.iter().all(|event| event.known_status() == CL_COMPLETE)
        };
        command.placement(self.device, is_clear)
    }

    /// `after` together with the commands of the wait list, if a command for the device needs no more than to follow
    /// those there.
    pub(super) fn recordable_after(
        &self,
        command: &Command,
        waits: &[Ref<Event>],
        mut after: Frontier,
    ) -> Option<Frontier> {
        for event in waits {
            after.add(event.ticket_on(self.device)?);
        }
        let has_inputs = command.host_effects().reads.is_none_or(|addresses| !self.engine.will_write(&addresses))
            && (self.context.devices.len() == 1 || command.is_resident(self.device));
        has_inputs.then_some(after)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.context.queue_counts.lock()[self.stream.id.index()] -= 1;
        self.engine.release_stream(self.stream.id);
    }
}

impl State {
    pub(super) fn note_recorded(&mut self, ticket: Ticket, is_fence: bool) {
        self.recorded.add(ticket);
        if is_fence {
            self.recorded_fences.add(ticket);
        }
    }

    pub(super) fn after(&self, follows_all: bool) -> Frontier {
        if follows_all { self.recorded } else { self.recorded_fences }
    }
}

/// Enqueues a command, and waits for it if it is blocking. There is an event if one is wanted.
pub fn enqueue(queue: &Ref<Queue>, command: Command, waits: WaitList, wants_event: bool) -> Result<Option<Ref<Event>>> {
    let in_order = queue.is_in_order();
    let follows_all = in_order || (command.is_marker() && waits.is_empty());
    let is_fence = in_order || command.kind == CL_COMMAND_BARRIER;
    let is_profiled = wants_event && queue.properties() & CL_QUEUE_PROFILING_ENABLE != 0;
    let event = wants_event.then(|| Event::new(queue, command.kind, is_profiled));

    let clock = check(queue, &command, &waits);
    if let Some((event, clock)) = event.as_ref().zip(clock) {
        event.clock.get_or_init(|| clock);
    }

    queue.stream.wait_for_room()?;
    // Deciding can retire other commands and so run the application's callbacks, which is why no lock is held for it.
    // The answer is only a preference: either placement is correct.
    let placement = queue.placement(&command, &waits, || queue.state.lock().after(follows_all));
    let mut state = queue.state.lock();
    state.count += 1;
    let position = Position::new(state.count, follows_all, is_fence);
    let blockers = if follows_all { state.last_to_follow_all..=u64::MAX } else { state.fence..=state.fence };
    let is_free = state.held.is_empty() || state.held.range(blockers.clone()).next().is_none();
    if is_free
        && placement == Placement::Device
        && let Some(after) = queue.recordable_after(&command, &waits, state.after(follows_all))
    {
        let ticket = record(Issue { queue, command: &command, position, waits: &waits, event: event.as_ref(), after })?;
        state.note_recorded(ticket, is_fence);
        drop(state);
        if let Some(event) = &event {
            event.recorded(ticket);
            event.release();
        }
        if command.is_blocking {
            let finished = queue.wait(&ticket.into());
            queue.inherited(position, &waits).map_or(finished, |(failure, _)| Err(refusal(&failure, &waits)))?;
        }
        return Ok(event);
    }

    queue.engine.gpu.check()?;
    let event = event.unwrap_or_else(|| Event::new(queue, command.kind, false));
    super::pointer_uses::note(&queue.context, &command, &event);
    let (is_blocking, runs_here) = (command.is_blocking, command.is_blocking || placement == Placement::Here);
    let held = Arc::new(HeldCommand {
        queue: queue.clone(),
        position,
        event: event.clone(),
        command: Mutex::new(Some(command)),
        waits,
        // Each `hold_back` takes one of these over, and the rest are given up below.
        blockers: AtomicUsize::new(usize::MAX),
    });
    let earlier = state.held.range(blockers).map(|(_, event)| event);
    let blockers = earlier.chain(&held.waits).filter(|event| event.hold_back(&held)).count();
    state.held.insert(position.number, event.clone());
    if is_fence {
        state.fence = position.number;
    }
    if follows_all {
        state.last_to_follow_all = position.number;
    }
    drop(state);

    let unused = usize::MAX - blockers;
    if held.blockers.fetch_sub(unused, AcqRel) == unused {
        if runs_here { held.run() } else { held.clone().schedule() }
    }
    if is_blocking {
        event.join();
        if let Some(failure) = event.failure() {
            return Err(refusal(&failure, &held.waits));
        }
    }
    Ok(wants_event.then_some(event))
}

/// Does what `CLVK_CHECK` asks for as a command is enqueued, and returns its clock if it has one.
#[inline]
fn check(queue: &Queue, command: &Command, waits: &[Ref<Event>]) -> Option<Clock> {
    let checks = &settings::get().check;
    if checks.kernels.unwritten {
        command.note_writes();
    }
    if let (true, Action::Launch(launch)) = (checks.host, &command.action) {
        launch.report_mapped();
    }
    checks.host.then(|| unordered::check(queue, command, waits))
}

/// What a blocking call returns when its command has failed.
fn refusal(failure: &Failure, waits: &[Ref<Event>]) -> Error {
    let cause = failure.tell();
    // The specification has a code for a failed event in the wait list.
    match Event::check_none_failed(waits) {
        Ok(()) => cause,
        Err(error) => error!(error.code, "{error}: {cause}"),
    }
}

pub(super) fn record(issue: Issue) -> Result<Ticket> {
    let Issue { queue, command, event, .. } = issue;
    if let Some(event) = event {
        event.start();
    }
    let ticket = queue.engine.issue(issue)?;
    if queue.context.devices.len() > 1 {
        command.claim_writes(queue.device);
    }
    Ok(ticket)
}
