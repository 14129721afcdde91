//! For `CLVK_CHECK`: finds commands in different queues that use the same bytes with no order between them.
//!
//! Each command has a vector clock, which gives for each queue the last command that it is known to follow. It follows
//! its own queue's earlier commands, its wait list, and all that the host had seen complete when it was enqueued.

use std::sync::atomic::Ordering::Relaxed;

use locks::Mutex;
use opencl_sys::CL_COMMAND_SEMAPHORE_WAIT_KHR;

use super::event::Event;
use super::queue::Queue;
use crate::check::{self, Finding, Kind};
use crate::object::Ref;
use crate::runtime::command::{Action, Command};
use crate::runtime::context::Context;
use crate::runtime::memory::history::Visit;
use crate::runtime::memory::storage::{Storage, Use};

/// A storage remembers at most this many commands.
const MAX_VISITS: usize = 256;

#[derive(Clone, Default)]
pub struct Clock(Vec<u64>);

impl Clock {
    fn join(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(own, &other)| *own = other.max(*own));
    }

    fn follows(&self, visit: &Visit) -> bool {
        self.0.get(visit.queue).is_some_and(|&number| number >= visit.number)
    }
}

#[derive(Default)]
struct Clocks(Mutex<State>);

#[derive(Default)]
struct State {
    host: Clock,
    /// Each queue's address and the clock of its last command, in the order of their first commands.
    queues: Vec<(usize, Clock)>,
}

fn address_of(queue: &Queue) -> usize {
    std::ptr::from_ref(queue).addr()
}

/// Notes that the host has seen a command complete.
pub fn note_seen(context: &Context, clock: &Clock) {
    context.state::<Clocks>().0.lock().host.join(clock);
}

pub fn note_finished(queue: &Queue) {
    let State { host, queues } = &mut *queue.context.state::<Clocks>().0.lock();
    queues.iter().filter(|(address, _)| *address == address_of(queue)).for_each(|(_, clock)| host.join(clock));
}

/// Checks a command as it is enqueued, and returns its clock.
pub fn check(queue: &Queue, command: &Command, waits: &[Ref<Event>]) -> Clock {
    let (index, clock) = tick(queue, command, waits);
    // Whatever the host does before it sets a user event may come before this command.
    if queue.context.open_user_events.load(Relaxed) > 0 {
        return clock;
    }
    let is_launch = matches!(command.action, Action::Launch(_) | Action::Step(_));
    command.each_storage(|storage, bytes, how| {
        // Kernels commonly share one allocation out among themselves, and which bytes each uses is not known.
        if !(is_launch && storage.shared_address.is_some()) {
            let (writes, command) = (how != Use::Read, command.description());
            visit(storage, Visit { queue: index, number: clock.0[index], bytes, writes, command }, &clock);
        }
    });
    clock
}

/// The queue's number, and the command's clock.
fn tick(queue: &Queue, command: &Command, waits: &[Ref<Event>]) -> (usize, Clock) {
    let State { host, queues } = &mut *queue.context.state::<Clocks>().0.lock();
    let index = queues.iter().position(|(address, _)| *address == address_of(queue)).unwrap_or(queues.len());
    queues.resize(queues.len().max(index + 1), (address_of(queue), Clock(vec![0; index + 1])));
    let mut clock = queues[index].1.clone();
    clock.join(host);
    waits.iter().filter_map(|event| event.clock.get()).for_each(|waited| clock.join(waited));
    // Any queue may have signalled the semaphore.
    if command.kind == CL_COMMAND_SEMAPHORE_WAIT_KHR {
        queues.iter().for_each(|(_, other)| clock.join(other));
    }
    clock.0[index] += 1;
    queues[index].1 = clock.clone();
    if command.is_blocking {
        host.join(&clock);
    }
    (index, clock)
}

fn visit(storage: &Storage, new: Visit, clock: &Clock) {
    let mut visits = storage.history.visits.lock();
    let overlaps = |old: &Visit| old.bytes.start < new.bytes.end && new.bytes.start < old.bytes.end;
    let conflict =
        visits.iter().find(|old| (old.writes || new.writes) && overlaps(old) && !clock.follows(old)).cloned();
    let is_covered = |old: &Visit| new.bytes.start <= old.bytes.start && old.bytes.end <= new.bytes.end;
    visits.retain(|old| !(clock.follows(old) && is_covered(old) && (new.writes || !old.writes)));
    if visits.len() == MAX_VISITS {
        visits.remove(0);
    }
    visits.push(new.clone());
    drop(visits);
    let Some(old) = conflict else { return };
    let start = old.bytes.start.max(new.bytes.start);
    let [first, second] = [&old, &new].map(|visit| {
        format!("{} in queue {} {} it", visit.command, visit.queue + 1, if visit.writes { "writes" } else { "reads" })
    });
    let message = format!("nothing orders two uses of a memory object, from byte {start}: {first}, and {second}");
    let (object, offset, size) =
        (Some(format!("{} and {}", old.command, new.command)), Some(start as i64), Some(storage.size));
    check::report(&Finding { object, offset, size, ..Finding::new(Kind::Unordered, message) }, 1);
}
