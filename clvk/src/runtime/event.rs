//! Events: a command's status and times, and the callbacks and held commands that wait for it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use opencl_sys::*;
use parking_lot::{Condvar, Mutex, MutexGuard};
use vk_backend::{Ticket, host_time};

use super::context::Context;
use super::device::DeviceRef;
use super::queue::{Held, Queue};
use crate::error::{Result, ensure};
use crate::object::{ApiObject, Object, Ref};

pub type WaitList = smallvec::SmallVec<[Ref<Event>; 2]>;

type Callback = Box<dyn FnOnce(cl_int) + Send>;

pub struct Event {
    pub context: Ref<Context>,
    /// `None` for a user event.
    pub queue: Option<Ref<Queue>>,
    pub command_type: cl_command_type,
    is_profiled: bool,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// It only falls: queued, submitted, running, complete, or an error code.
    status: cl_int,
    /// Set once the command is in its device's stream.
    ticket: Option<Ticket>,
    /// The command is recorded, or will never run again, so that what comes after it need be held no longer.
    is_released: bool,
    dependants: Vec<Arc<Held>>,
    callbacks: Vec<(cl_int, Callback)>,
    /// Queued, submitted, started and ended.
    times: [u64; 4],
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
        Object::new(Self { context, queue, command_type, is_profiled, state, changed: Condvar::new() })
    }

    pub fn user(context: Ref<Context>) -> Ref<Self> {
        context.open_user_events.fetch_add(1, Relaxed);
        let state = Mutex::new(State { status: CL_SUBMITTED, ..State::default() });
        let command_type = CL_COMMAND_USER;
        Object::new(Self { context, queue: None, command_type, is_profiled: false, state, changed: Condvar::new() })
    }

    pub fn is_profiled(&self) -> bool {
        self.is_profiled
    }

    /// The status as last seen.
    pub(super) fn known_status(&self) -> cl_int {
        self.state.lock().status
    }

    /// The status, after a look at the device.
    pub fn status(&self) -> cl_int {
        let in_flight = self.in_flight(&self.state.lock());
        if let Some((queue, ticket)) = in_flight {
            queue.engine.poll(ticket);
        }
        self.reported()
    }

    /// Waits for the command to end, and returns its status.
    pub fn wait(&self) -> cl_int {
        self.join();
        self.reported()
    }

    pub(super) fn join(&self) {
        let mut state = self.state.lock();
        self.changed.wait_while(&mut state, |state| state.status > CL_COMPLETE && state.ticket.is_none());
        if let Some((queue, ticket)) = self.in_flight(&state) {
            drop(state);
            // If the device is lost, the event fails.
            let _ = queue.engine.wait(ticket);
        }
    }

    /// Whether the command is in its device's stream.
    pub(super) fn is_recorded(&self) -> bool {
        self.state.lock().ticket.is_some()
    }

    /// Waits until the command is in its device's stream or has failed. `gives_up` is asked every few milliseconds.
    pub(super) fn await_recording(&self, gives_up: impl Fn() -> bool) {
        let is_held = |state: &mut State| state.status > CL_COMPLETE && state.ticket.is_none();
        while self.changed.wait_while_for(&mut self.state.lock(), is_held, Duration::from_millis(5)).timed_out()
            && !gives_up()
        {}
    }

    fn in_flight(&self, state: &State) -> Option<(&Ref<Queue>, Ticket)> {
        self.queue.as_ref().zip(state.ticket).filter(|_| state.status > CL_COMPLETE)
    }

    /// The status, on its way to the application. A failure that it has seen need not be told again by the queue.
    fn reported(&self) -> cl_int {
        let status = self.known_status();
        if let Some(queue) = self.queue.as_ref().filter(|_| status < 0) {
            queue.take_fault();
        }
        status
    }

    /// The times of a complete, profiled command: queued, submitted, started and ended.
    pub fn times(&self) -> Option<[u64; 4]> {
        (self.is_profiled && self.status() == CL_COMPLETE).then(|| self.state.lock().times)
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

    /// Whether a command that is recorded on `device` now would come after this one, which has not failed.
    pub(super) fn is_ahead_on(&self, device: DeviceRef) -> bool {
        let state = self.state.lock();
        state.status == CL_COMPLETE || self.in_flight(&state).is_some_and(|(queue, _)| queue.device == device)
    }

    /// Calls `callback` once the status has fallen to `status`, or to an error.
    pub fn on_status(&self, status: cl_int, callback: impl FnOnce(cl_int) + Send + 'static) {
        let mut state = self.state.lock();
        if state.status <= status {
            let reached = if state.status < 0 { state.status } else { status };
            drop(state);
            return callback(reached);
        }
        state.callbacks.push((status, Box::new(callback)));
        self.changed_to(state, CL_QUEUED);
    }

    /// Makes `held` wait until this event is released. False if it already is.
    pub(super) fn hold_back(&self, held: &Arc<Held>) -> bool {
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

    /// Ends the command. It started no earlier than `not_before`; the result is the time at which it ended.
    pub(super) fn end(&self, status: cl_int, measured: Option<[u64; 2]>, not_before: u64) -> u64 {
        let mut state = self.state.lock();
        if self.is_profiled {
            let [start, end] = measured.unwrap_or_else(|| [state.times[2], host_time()]);
            // Two clocks never agree exactly, so the device's times are moved into order, keeping their distance.
            let moved = start.max(state.times[1]).max(not_before);
            state.times[2..].copy_from_slice(&[moved, moved + end.saturating_sub(start)]);
        }
        let ended = state.times[3];
        self.changed_to(state, status);
        ended
    }

    /// Sets a user event's status, which can be done once.
    pub fn set_by_user(&self, status: cl_int) -> Result<()> {
        let state = self.state.lock();
        ensure!(state.status > CL_COMPLETE, CL_INVALID_OPERATION, "the user event's status has already been set");
        self.context.open_user_events.fetch_sub(1, Relaxed);
        self.changed_to(state, status);
        if status < 0 {
            self.fail_dependants();
        }
        self.release();
        Ok(())
    }

    /// Fails every command that is now held behind this one. Doing it at once spares those that are enqueued next.
    pub(super) fn fail_dependants(&self) {
        let mut doomed = self.state.lock().dependants.clone();
        while let Some(held) = doomed.pop() {
            let state = held.event.state.lock();
            if state.status > CL_COMPLETE {
                doomed.extend(state.dependants.iter().cloned());
                held.event.changed_to(state, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
            }
        }
    }

    pub(super) fn release(&self) {
        let mut state = self.state.lock();
        state.is_released = true;
        let dependants = std::mem::take(&mut state.dependants);
        drop(state);
        dependants.into_iter().for_each(Held::unblock);
    }

    /// Lowers the status, and starts the callbacks that are then due.
    fn changed_to(&self, mut state: MutexGuard<State>, status: cl_int) {
        if state.status > CL_COMPLETE {
            state.status = state.status.min(status);
        }
        self.changed.notify_all();
        if state.callbacks.is_empty() {
            return;
        }
        let status = state.status;
        state.callbacks.sort_by_key(|(awaited, _)| -awaited);
        for (awaited, callback) in state.callbacks.extract_if(.., |(awaited, _)| status <= *awaited) {
            self.context.callbacks.push(move || callback(if status < 0 { status } else { awaited }));
        }
        if let Some((queue, ticket)) = self.in_flight(&state) {
            drop(state);
            queue.engine.hurry(ticket);
        }
    }
}
