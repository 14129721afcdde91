//! Command queues.
//!
//! A command is recorded at once if all that it must follow is already in its device's stream. Otherwise it is held on
//! the host, so that it stalls no other queue, and a worker thread takes it up when its turn comes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use opencl_sys::*;
use parking_lot::Mutex;
use vk_backend::Ticket;

use super::command::{Command, Placement};
use super::context::Context;
use super::device::DeviceRef;
use super::engine::Engine;
use super::event::{Event, WaitList};
use super::workers::Lane;
use crate::error::{Error, Result, contain, ensure};
use crate::object::{ApiObject, Object, Ref};

/// How many of an out-of-order queue's commands may run on the host at once.
const HOST_OVERLAP: usize = 8;

pub struct Queue {
    pub context: Ref<Context>,
    pub device: DeviceRef,
    pub engine: &'static Engine,
    /// The list that the application gave, with its closing 0.
    pub property_list: Vec<cl_queue_properties>,
    properties: AtomicU64,
    state: Mutex<State>,
    /// The failure of a command, until the application has been told of it.
    fault: Mutex<Option<Error>>,
    /// When the latest profiled command ended.
    last_end: AtomicU64,
    in_order_lane: Arc<Lane>,
    out_of_order_lane: Arc<Lane>,
}

#[derive(Default)]
struct State {
    /// The latest of this queue's commands in the device's stream.
    ticket: Ticket,
    /// The latest of those that every later command must follow.
    fence_ticket: Ticket,
    /// The held commands, by their number.
    held: BTreeMap<u64, Ref<Event>>,
    /// The number of the latest held command that every later one must follow.
    fence: u64,
    count: u64,
}

/// A command that could not be recorded when it was enqueued.
pub struct Held {
    queue: Ref<Queue>,
    number: u64,
    pub(super) event: Ref<Event>,
    /// Taken when it runs, so that it lets go of its objects before its event ends.
    command: Mutex<Option<Command>>,
    waits: WaitList,
    /// It must follow every earlier command of its queue.
    follows_all: bool,
    is_fence: bool,
    blockers: AtomicUsize,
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
        Ok(Object::new(Self {
            context,
            device,
            engine: device.engine()?,
            property_list,
            properties: AtomicU64::new(properties),
            state: Mutex::default(),
            fault: Mutex::default(),
            last_end: AtomicU64::new(0),
            in_order_lane: Lane::new(1),
            out_of_order_lane: Lane::new(HOST_OVERLAP),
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
        let ticket = self.state.lock().ticket;
        Ok(self.engine.gpu.flush(ticket)?)
    }

    pub fn finish(&self) -> Result<()> {
        let held: Vec<_> = self.state.lock().held.values().cloned().collect();
        held.iter().rev().for_each(|event| event.join());
        let ticket = self.state.lock().ticket;
        self.wait(ticket)
    }

    fn wait(&self, ticket: Ticket) -> Result<()> {
        let finished = self.engine.wait(ticket).and(self.engine.gpu.check().map_err(Error::from));
        self.take_fault().map_or(finished, Err)
    }

    pub(super) fn take_fault(&self) -> Option<Error> {
        self.fault.lock().take()
    }

    /// Ends a command that ran, with the device's times for it if there are any.
    ///
    /// What follows a failure in an in-order queue has worked on wrong data. So it fails too, until the application
    /// has heard of the failure.
    pub(super) fn conclude(&self, event: Option<&Ref<Event>>, outcome: Result<Option<[u64; 2]>>) {
        let mut fault = self.fault.lock();
        let status = match &outcome {
            Ok(_) if fault.is_some() && self.is_in_order() => CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            Ok(_) => CL_COMPLETE,
            Err(error) => {
                if fault.is_none() {
                    *fault = Some(error.clone());
                    log::warn!("a command failed: {error}");
                    let (context, message) = (self.context.clone(), error.message.clone());
                    self.context.callbacks.push(move || context.notify(&message));
                }
                error.code
            }
        };
        drop(fault);
        if let Some(event) = event {
            let not_before = if self.is_in_order() { self.last_end.load(Relaxed) } else { 0 };
            self.last_end.fetch_max(event.end(status, outcome.ok().flatten(), not_before), Relaxed);
        }
    }

    /// Where a command goes if it is taken up now. `after` is the latest recorded command that it must follow.
    fn placement(&self, command: &Command, waits: &[Ref<Event>], after: impl Fn() -> Ticket) -> Placement {
        let is_clear = || self.engine.poll(after()) && waits.iter().all(|event| event.known_status() == CL_COMPLETE);
        command.placement(self.device, is_clear)
    }

    /// Whether the stream's order is all that a command for the device needs.
    fn can_record(&self, command: &Command, waits: &[Ref<Event>]) -> bool {
        waits.iter().all(|event| event.is_ahead_on(self.device))
            && command.host_reads().is_none_or(|addresses| !self.engine.will_write(&addresses))
            && (self.context.devices.len() == 1 || command.is_resident(self.device))
    }
}

impl State {
    fn recorded(&mut self, ticket: Ticket, is_fence: bool) {
        self.ticket = self.ticket.max(ticket);
        if is_fence {
            self.fence_ticket = self.fence_ticket.max(ticket);
        }
    }

    fn after(&self, follows_all: bool) -> Ticket {
        if follows_all { self.ticket } else { self.fence_ticket }
    }
}

/// Enqueues a command, and waits for it if it is blocking. There is an event if one is wanted.
pub fn enqueue(queue: &Ref<Queue>, command: Command, waits: WaitList, wants_event: bool) -> Result<Option<Ref<Event>>> {
    let in_order = queue.is_in_order();
    let follows_all = in_order || (command.is_marker() && waits.is_empty());
    let is_fence = in_order || command.kind == CL_COMMAND_BARRIER;
    let is_profiled = wants_event && queue.properties() & CL_QUEUE_PROFILING_ENABLE != 0;
    let event = wants_event.then(|| Event::new(queue, command.kind, is_profiled));

    // Deciding can land other commands and so run the application's callbacks, which is why no lock is held for it.
    // The answer is only a preference: either placement is correct.
    let placement = queue.placement(&command, &waits, || queue.state.lock().after(follows_all));
    let mut state = queue.state.lock();
    // In order, the latest held command stands for all before it.
    let first_blocker = if follows_all && !in_order { 0 } else { state.fence };
    let last_blocker = if follows_all { u64::MAX } else { state.fence };
    let is_free = state.held.is_empty() || state.held.range(first_blocker..=last_blocker).next().is_none();
    if is_free && placement == Placement::Device && queue.can_record(&command, &waits) {
        let ticket = record(queue, &command, &waits, event.as_ref())?;
        state.recorded(ticket, is_fence);
        drop(state);
        if let Some(event) = &event {
            event.recorded(ticket);
            event.release();
        }
        if command.is_blocking {
            queue.wait(ticket)?;
        }
        return Ok(event);
    }

    queue.engine.gpu.check()?;
    let event = event.unwrap_or_else(|| Event::new(queue, command.kind, false));
    let (is_blocking, runs_here) = (command.is_blocking, command.is_blocking || placement == Placement::Here);
    state.count += 1;
    let held = Arc::new(Held {
        queue: queue.clone(),
        number: state.count,
        event: event.clone(),
        command: Mutex::new(Some(command)),
        waits,
        follows_all,
        is_fence,
        // Each `hold_back` takes one of these over, and the rest are given up below.
        blockers: AtomicUsize::new(usize::MAX),
    });
    let earlier = state.held.range(first_blocker..=last_blocker).map(|(_, event)| event);
    let blockers = earlier.chain(&held.waits).filter(|event| event.hold_back(&held)).count();
    state.held.insert(held.number, event.clone());
    if is_fence {
        state.fence = held.number;
    }
    drop(state);

    let unused = usize::MAX - blockers;
    if held.blockers.fetch_sub(unused, AcqRel) == unused {
        if runs_here { held.run() } else { held.schedule() }
    }
    if is_blocking {
        event.join();
        let status = event.known_status();
        queue.take_fault().map_or(Ok(()), Err)?;
        ensure!(status == CL_COMPLETE, status, "a command or an event that this one follows has failed");
    }
    Ok(wants_event.then_some(event))
}

fn record(queue: &Ref<Queue>, command: &Command, waits: &[Ref<Event>], event: Option<&Ref<Event>>) -> Result<Ticket> {
    if let Some(event) = event {
        event.start();
    }
    let ticket = queue.engine.issue(queue, command, waits, event)?;
    if queue.context.devices.len() > 1 {
        command.claim_writes(queue.device);
    }
    Ok(ticket)
}

impl Held {
    pub(super) fn unblock(self: Arc<Self>) {
        if self.blockers.fetch_sub(1, AcqRel) == 1 {
            self.schedule();
        }
    }

    fn schedule(self: Arc<Self>) {
        let queue = self.queue.clone();
        let lane = if queue.is_in_order() { &queue.in_order_lane } else { &queue.out_of_order_lane };
        lane.push(move || self.run());
    }

    /// All that the command follows is recorded or has ended, so every wait here is only for a device.
    fn run(&self) {
        let (queue, event) = (&self.queue, &self.event);
        let command = self.command.lock().take().filter(|_| event.known_status() > CL_COMPLETE);
        match command.map(|command| contain(|| self.execute(&command))) {
            Some(Ok(Some(ticket))) => {
                queue.state.lock().recorded(ticket, self.is_fence);
                event.recorded(ticket);
            }
            Some(Ok(None)) => queue.conclude(Some(event), Ok(None)),
            // The application learns of this from the event that failed first.
            Some(Err(error)) if error.code == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => {
                event.fail_dependants();
                event.end(error.code, None, 0);
            }
            Some(Err(error)) => queue.conclude(Some(event), Err(error)),
            None => {}
        }
        event.release();
        let mut state = queue.state.lock();
        state.held.remove(&self.number);
        if state.held.first_key_value().is_none_or(|(&next, _)| !self.is_fence || next != self.number + 1) {
            drop(state);
            // Nothing is about to join the batch. A loss of the device is reported by the events.
            let _ = queue.flush();
        }
    }

    /// Returns a ticket if the command was recorded, and none if it is complete.
    fn execute(&self, command: &Command) -> Result<Option<Ticket>> {
        let queue = &self.queue;
        Event::check_none_failed(&self.waits)?;
        let after = queue.state.lock().after(self.follows_all);
        let on_device = queue.placement(command, &self.waits, || after) == Placement::Device;
        if !on_device || !queue.can_record(command, &self.waits) {
            self.waits.iter().for_each(|event| event.join());
            queue.engine.wait(after)?;
            Event::check_none_failed(&self.waits)?;
            command.make_resident(queue.device)?;
        }
        if on_device {
            return record(queue, command, &self.waits, Some(&self.event)).map(Some);
        }
        self.event.start();
        self.event.running();
        command.run(queue.device)?;
        command.claim_writes(queue.device);
        Ok(None)
    }
}
