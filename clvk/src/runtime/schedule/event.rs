//! Events: a command's status and times, and the callbacks and held commands that wait for it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use locks::{Condvar, Mutex, MutexGuard, rank};
use opencl_sys::*;
use os::clock::host_time;
use vk_backend::Ticket;

use super::failure::Failure;
use super::held::HeldCommand;
use super::queue::Queue;
use super::unordered::{self, Clock};
use crate::error::{Result, ensure, error};
use crate::object::{ApiObject, Object, Ref};
use crate::runtime::context::Context;
use crate::runtime::device::DeviceRef;
use crate::runtime::process::callbacks;

pub type WaitList = smallvec::SmallVec<[Ref<Event>; 2]>;

type Callback = Box<dyn FnOnce(cl_int, Option<Arc<Failure>>) + Send>;

pub struct Event {
    pub context: Ref<Context>,
    /// `None` for a user event, and for one that stands for a fence.
    pub queue: Option<Ref<Queue>>,
    pub command_type: cl_command_type,
    is_profiled: bool,
    state: Mutex<State, { rank::EVENT }>,
    changed: Condvar,
    /// Set if `CLVK_CHECK` follows the order of commands.
    pub(super) clock: OnceLock<Clock>,
}

#[derive(Default)]
struct State {
    /// It only falls: queued, submitted, running, complete, or an error code.
    status: cl_int,
    /// Set when the status is an error.
    failure: Option<Arc<Failure>>,
    /// Set once the command is in a stream.
    ticket: Option<Ticket>,
    /// The command is recorded, or will never run again, so that what comes after it need be held no longer.
    is_released: bool,
    dependants: Vec<Arc<HeldCommand>>,
    callbacks: Vec<(cl_int, Callback)>,
    /// Queued, submitted, started and ended.
    times: [u64; 4],
}

impl State {
    /// Whether the command has neither been recorded nor ended.
    fn is_held(&self) -> bool {
        self.status > CL_COMPLETE && self.ticket.is_none()
    }
}

impl ApiObject for Event {
    const INVALID: cl_int = CL_INVALID_EVENT;
    const NAME: &'static str = "event";

    fn context(&self) -> Option<&Context> {
        Some(&self.context)
    }
}

impl Event {
    pub(super) fn new(queue: &Ref<Queue>, command_type: cl_command_type, is_profiled: bool) -> Ref<Self> {
        let times = [if is_profiled { host_time() } else { 0 }; 4];
        let state = Mutex::new(State { status: CL_QUEUED, times, ..State::default() });
        let (context, queue) = (queue.context.clone(), Some(queue.clone()));
        Object::new(Self {
            context,
            queue,
            command_type,
            is_profiled,
            state,
            changed: Condvar::new(),
            clock: OnceLock::new(),
        })
    }

    pub fn user(context: Ref<Context>) -> Ref<Self> {
        let event = Self::without_queue(context, CL_COMMAND_USER);
        super::user_events::note(&event);
        event
    }

    /// An event that ends when its status is set.
    pub fn without_queue(context: Ref<Context>, command_type: cl_command_type) -> Ref<Self> {
        context.open_user_events.fetch_add(1, Relaxed);
        let state = Mutex::new(State { status: CL_SUBMITTED, ..State::default() });
        Object::new(Self {
            context,
            queue: None,
            command_type,
            is_profiled: false,
            state,
            changed: Condvar::new(),
            clock: OnceLock::new(),
        })
    }

    pub fn is_profiled(&self) -> bool {
        self.is_profiled
    }

    /// The status as last seen.
    pub(super) fn known_status(&self) -> cl_int {
        self.state.lock().status
    }

    pub(super) fn failure(&self) -> Option<Arc<Failure>> {
        self.state.lock().failure.clone()
    }

    /// The status for the application, after a look at the device.
    pub fn status(&self) -> cl_int {
        self.poll();
        self.reported()
    }

    /// Whether the command has succeeded, after a look at the device.
    pub(crate) fn is_complete(&self) -> bool {
        self.poll();
        self.known_status() == CL_COMPLETE
    }

    fn poll(&self) {
        let in_flight = self.in_flight(&self.state.lock());
        if let Some((queue, ticket)) = in_flight {
            queue.engine.poll(ticket);
        }
    }

    /// Waits for the command to end, and returns its status.
    pub fn wait(&self) -> cl_int {
        self.join();
        self.reported()
    }

    pub(super) fn join(&self) {
        let mut state = self.state.lock();
        while state.is_held() {
            self.changed.wait(&mut state);
        }
        if let Some((queue, ticket)) = self.in_flight(&state) {
            drop(state);
            // If the device is lost, the event fails.
            let _ = queue.engine.wait(&ticket.into());
        }
    }

    /// Whether the command is in a stream.
    pub(crate) fn is_recorded(&self) -> bool {
        self.state.lock().ticket.is_some()
    }

    /// Waits until the command is in a stream or has failed. `gives_up` is asked every few milliseconds.
    pub(crate) fn await_recording(&self, gives_up: impl Fn() -> bool) {
        loop {
            let mut state = self.state.lock();
            if state.is_held() {
                self.changed.wait_for(&mut state, Duration::from_millis(5));
            }
            let is_held = state.is_held();
            drop(state);
            if !is_held || gives_up() {
                return;
            }
        }
    }

    fn in_flight(&self, state: &State) -> Option<(&Ref<Queue>, Ticket)> {
        self.queue.as_ref().zip(state.ticket).filter(|_| state.status > CL_COMPLETE)
    }

    /// The status, on its way to the application.
    fn reported(&self) -> cl_int {
        let state = self.state.lock();
        if let Some(failure) = &state.failure {
            failure.tell();
        }
        if state.status == CL_COMPLETE {
            self.note_seen();
        }
        state.status
    }

    fn note_seen(&self) {
        self.clock.get().into_iter().for_each(|clock| unordered::note_seen(&self.context, clock));
    }

    /// The times of a complete, profiled command: queued, submitted, started and ended.
    pub fn times(&self) -> Option<[u64; 4]> {
        (self.is_profiled && self.is_complete()).then(|| self.state.lock().times).inspect(|_| self.note_seen())
    }

    pub fn check_none_failed(events: &[Ref<Self>]) -> Result<()> {
        let failed = events.iter().any(|event| event.known_status() < 0);
        ensure!(
            !failed,
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            "an event that the command waits for has failed"
        );
        Ok(())
    }

    /// What a command on `device` has to follow there to come after this one. `None` if this one has failed, is still
    /// held, or runs on another device.
    pub(super) fn ticket_on(&self, device: DeviceRef) -> Option<Ticket> {
        let state = self.state.lock();
        let recorded = self.in_flight(&state).filter(|(queue, _)| queue.device == device).map(|(_, ticket)| ticket);
        recorded.or((state.status == CL_COMPLETE).then(Ticket::default))
    }

    /// Calls the application's `callback` once the status has fallen to `status`, or to an error.
    pub fn on_status(&self, status: cl_int, callback: impl FnOnce(cl_int) + Send + 'static) {
        let seen = self.clock.get().map(|clock| (self.context.clone(), clock.clone()));
        self.add_callback(status, move |reached, failure| {
            if let Some((context, clock)) = seen.filter(|_| reached == CL_COMPLETE) {
                unordered::note_seen(&context, &clock);
            }
            if let Some(failure) = failure {
                failure.tell();
            }
            callbacks::call(|| callback(reached));
        });
    }

    /// Has a user event of the driver's own end as this event does.
    pub(crate) fn forward_to(&self, gate: Ref<Self>) {
        self.add_callback(CL_COMPLETE, move |status, failure| drop(gate.set(status, failure)));
    }

    fn add_callback(&self, status: cl_int, callback: impl FnOnce(cl_int, Option<Arc<Failure>>) + Send + 'static) {
        let mut state = self.state.lock();
        // Within a callback it takes its turn on the context's thread, or a chain of them would fill the stack.
        if state.status <= status && !callbacks::is_inside() {
            let (reached, failure) = (if state.status < 0 { state.status } else { status }, state.failure.clone());
            drop(state);
            return callback(reached, failure);
        }
        state.callbacks.push((status, Box::new(callback)));
        self.changed_to(state, CL_QUEUED);
    }

    /// The events of the commands that are held behind this one.
    pub(super) fn dependants(&self) -> Vec<Ref<Self>> {
        self.state.lock().dependants.iter().map(|held| held.event.clone()).collect()
    }

    /// Makes `held` wait until this event is released. False if it already is.
    pub(super) fn hold_back(&self, held: &Arc<HeldCommand>) -> bool {
        let mut state = self.state.lock();
        if !state.is_released {
            state.dependants.push(held.clone());
        }
        !state.is_released
    }

    /// Notes that the command is about to be recorded, or to run on the host.
    pub(super) fn start(&self) {
        if self.is_profiled {
            self.state.lock().times[1..].fill(host_time());
        }
    }

    pub(super) fn recorded(&self, ticket: Ticket) {
        let mut state = self.state.lock();
        state.ticket = Some(ticket);
        self.changed_to(state, CL_SUBMITTED);
    }

    pub(super) fn running(&self) {
        self.changed_to(self.state.lock(), CL_RUNNING);
    }

    /// Completes the command. It started no earlier than `not_before`; the result is the time at which it ended.
    pub(super) fn complete(&self, measured: Option<[u64; 2]>, not_before: u64) -> u64 {
        let mut state = self.state.lock();
        if self.is_profiled {
            let [start, end] = measured.unwrap_or_else(|| [state.times[2], host_time()]);
            // Two clocks never agree exactly, so the device's times are moved into order, keeping their distance.
            let moved = start.max(state.times[1]).max(not_before);
            state.times[2..].copy_from_slice(&[moved, moved + end.saturating_sub(start)]);
        }
        let ended = state.times[3];
        self.changed_to(state, CL_COMPLETE);
        ended
    }

    /// Ends the command with an error, unless it has ended.
    pub(super) fn fail(&self, status: cl_int, failure: Arc<Failure>) {
        let mut state = self.state.lock();
        if state.status > CL_COMPLETE {
            state.failure = Some(failure);
            self.changed_to(state, status);
        }
    }

    /// Sets a user event's status, which can be done once.
    pub fn set_by_user(&self, status: cl_int) -> Result<()> {
        let failure = (status < 0).then(|| {
            let code = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
            Failure::new(error!(code, "commands did not run, because a user event was set to the error {status}"))
        });
        failure.iter().for_each(|failure| failure.mark_known());
        self.set(status, failure)
    }

    pub(crate) fn set(&self, status: cl_int, failure: Option<Arc<Failure>>) -> Result<()> {
        let mut state = self.state.lock();
        ensure!(state.status > CL_COMPLETE, CL_INVALID_OPERATION, "the user event's status has already been set");
        self.context.open_user_events.fetch_sub(1, Relaxed);
        state.failure = failure;
        self.changed_to(state, status);
        if status < 0 {
            self.fail_dependants();
        }
        self.release();
        Ok(())
    }

    /// Fails the commands that are held behind this one now, without waiting for what else they follow.
    fn fail_dependants(&self) {
        let mut doomed = self.state.lock().dependants.clone();
        while let Some(held) = doomed.pop() {
            if held.event.known_status() > CL_COMPLETE && held.inherit_failure() {
                doomed.extend(held.event.state.lock().dependants.iter().cloned());
            }
        }
    }

    pub(super) fn release(&self) {
        let mut state = self.state.lock();
        state.is_released = true;
        let dependants = std::mem::take(&mut state.dependants);
        drop(state);
        dependants.into_iter().for_each(HeldCommand::unblock);
    }

    /// Lowers the status, and starts the callbacks that are then due.
    fn changed_to(&self, mut state: MutexGuard<State, { rank::EVENT }>, status: cl_int) {
        if state.status > CL_COMPLETE {
            state.status = state.status.min(status);
        }
        self.changed.notify_all();
        if state.callbacks.is_empty() {
            return;
        }
        let (status, failure) = (state.status, state.failure.clone());
        state.callbacks.sort_by_key(|(awaited, _)| -awaited);
        for (awaited, callback) in state.callbacks.extract_if(.., |(awaited, _)| status <= *awaited) {
            let failure = failure.clone();
            self.context.callbacks.push(move || callback(if status < 0 { status } else { awaited }, failure));
        }
        let Some((queue, ticket)) = self.in_flight(&state) else { return };
        drop(state);
        let engine = queue.engine;
        if callbacks::is_inside() {
            let jobs = self.context.callbacks.clone();
            self.context.callbacks.push(move || engine.follow(ticket, || jobs.is_clear()));
        } else {
            engine.retire_promptly(ticket);
        }
    }
}
