//! Finds out whether a command waits for the application itself, so that a call which should block does not deadlock.

use std::sync::{Arc, Weak};

use locks::Mutex;
use rustc_hash::FxHashSet;

use super::event::Event;
use crate::object::{Object, Ref};

/// A context's user events.
#[derive(Default)]
struct UserEvents(Mutex<Vec<Weak<Object<Event>>>>);

pub(super) fn note(event: &Ref<Event>) {
    let mut events = event.context.state::<UserEvents>().0.lock();
    if events.len() == events.capacity() {
        events.retain(|event| event.strong_count() > 0);
        let live = events.len();
        events.reserve(live);
    }
    events.push(Arc::downgrade(event));
}

/// Whether the event's command is held, directly or not, behind a user event.
pub fn holds_back(event: &Ref<Event>) -> bool {
    let mut reached: Vec<_> = event.context.state::<UserEvents>().0.lock().iter().filter_map(Weak::upgrade).collect();
    let mut seen = FxHashSet::default();
    while let Some(next) = reached.pop() {
        if next == *event {
            return true;
        }
        reached.extend(next.dependants().into_iter().filter(|later| seen.insert(Arc::as_ptr(later))));
    }
    false
}
