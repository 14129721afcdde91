//! Commands that wait on the host for their turn: behind a user event, a step on the host, another device, or
//! the compiler.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::AcqRel;

use locks::Mutex;
use vk_backend::Ticket;

use super::engine::Issue;
use super::event::{Event, WaitList};
use super::failure::Position;
use super::queue::{self, Queue};
use crate::error::{Result, contain};
use crate::object::Ref;
use crate::runtime::command::{Command, Placement};
use crate::trace;

/// A command that could not be recorded when it was enqueued.
pub struct HeldCommand {
    pub(super) queue: Ref<Queue>,
    pub(super) position: Position,
    pub(super) event: Ref<Event>,
    /// Taken when it runs, so that it lets go of its objects before its event ends.
    pub(super) command: Mutex<Option<Command>>,
    pub(super) waits: WaitList,
    pub(super) blockers: AtomicUsize,
}

impl HeldCommand {
    pub(super) fn unblock(self: Arc<Self>) {
        if self.blockers.fetch_sub(1, AcqRel) == 1 {
            self.schedule();
        }
    }

    pub(super) fn schedule(self: Arc<Self>) {
        let queue = self.queue.clone();
        let jobs = if queue.is_in_order() { &queue.in_order_jobs } else { &queue.out_of_order_jobs };
        jobs.push(move || self.run());
    }

    /// Fails the command if something that it follows has failed, and says whether it did.
    pub(super) fn inherit_failure(&self) -> bool {
        self.queue.inherit_failure(self.position, &self.waits, Some(&self.event))
    }

    /// All that the command follows is recorded or has ended, so every wait here is only for a device.
    pub(super) fn run(&self) {
        let (queue, event, Position { number, is_fence, .. }) = (&self.queue, &self.event, self.position);
        let command = self.command.lock().take();
        match command.map(|command| contain(|| self.execute(&command))) {
            Some(Ok(Progress::Recorded(ticket))) => {
                queue.state.lock().note_recorded(ticket, is_fence);
                event.recorded(ticket);
            }
            Some(Ok(Progress::Ran)) => queue.conclude(self.position, &self.waits, Some(event), Ok(None)),
            Some(Err(error)) => queue.conclude(self.position, &self.waits, Some(event), Err(error)),
            Some(Ok(Progress::Dropped)) | None => {}
        }
        event.release();
        let mut state = queue.state.lock();
        state.held.remove(&number);
        if state.held.first_key_value().is_none_or(|(&next, _)| !is_fence || next != number + 1) {
            drop(state);
            // Nothing is about to join the batch. A loss of the device is reported by the events.
            let _ = queue.flush();
        }
    }

    fn execute(&self, command: &Command) -> Result<Progress> {
        let queue = &self.queue;
        if self.inherit_failure() || self.event.known_status() < 0 {
            return Ok(Progress::Dropped);
        }
        command.await_compilation()?;
        let after = queue.state.lock().after(self.position.follows_all);
        let on_device = queue.placement(command, &self.waits, || after) == Placement::Device;
        let recordable = on_device.then(|| queue.recordable_after(command, &self.waits, after)).flatten();
        if recordable.is_none() {
            self.waits.iter().for_each(|event| event.join());
            queue.engine.wait(&after)?;
            if self.inherit_failure() {
                return Ok(Progress::Dropped);
            }
            command.make_resident(queue.device)?;
        }
        if on_device {
            queue.stream.wait_for_room()?;
            let (position, waits, event, after) =
                (self.position, &self.waits, Some(&self.event), recordable.unwrap_or(after));
            return queue::record(Issue { queue, command, position, waits, event, after }).map(Progress::Recorded);
        }
        self.event.start();
        self.event.running();
        trace::span(|| command.label(), || command.run(queue.device, queue.stream))?;
        command.claim_writes(queue.device);
        Ok(Progress::Ran)
    }
}

/// How far a held command got when its turn came.
enum Progress {
    Recorded(Ticket),
    /// On the host, to its end.
    Ran,
    /// Something that it follows has failed.
    Dropped,
}
