//! Waits for the commands that use an allocation, for a blocking free. Its storage knows of the recorded ones, and this
//! keeps a list of those that are held.

use std::ops::Range;
use std::sync::{Arc, Weak};

use locks::Mutex;

use super::engine::Engine;
use super::event::Event;
use crate::error::Result;
use crate::object::{Object, Ref};
use crate::runtime::command::Command;
use crate::runtime::context::Context;
use crate::runtime::memory::storage::Storage;

/// A held command's event, and addresses that the command uses.
type HeldUse = (Weak<Object<Event>>, Range<u64>);

#[derive(Default)]
struct HeldUses(Mutex<Vec<HeldUse>>);

/// Notes a command that is about to be held.
pub(super) fn note(context: &Context, command: &Command, event: &Ref<Event>) {
    if context.svm().is_empty() {
        return;
    }
    let ranges = command.pointer_ranges();
    let mut uses = context.state::<HeldUses>().0.lock();
    if uses.len() + ranges.len() > uses.capacity() {
        uses.retain(|(event, _)| event.strong_count() > 0);
        let live = uses.len();
        uses.reserve(live);
    }
    uses.extend(ranges.into_iter().map(|range| (Arc::downgrade(event), range)));
}

/// Waits for every enqueued command that may use the storage at `start`.
pub fn wait(context: &Context, start: u64, storage: &Storage) -> Result<()> {
    let held: Vec<_> = {
        let uses = context.state::<HeldUses>().0.lock();
        let overlapping = uses.iter().filter(|(_, range)| range.start < start + storage.size && start < range.end);
        overlapping.filter_map(|(event, _)| event.upgrade()).collect()
    };
    held.iter().for_each(|event| event.join());
    for (device, (_, frontier)) in storage.homes().zip(storage.last_uses()) {
        if frontier.tickets().next().is_some() {
            // A lost device has finished with the memory too.
            let _ = Engine::of(device)?.wait(&frontier);
        }
    }
    Ok(())
}
