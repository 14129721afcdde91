//! Destroys Vulkan objects once the commands that use them have finished.

use std::collections::VecDeque;

use locks::Mutex;

use super::ticket::{Frontier, STREAMS};
use super::{Device, exit};

type Destroy = Box<dyn FnOnce(&Device) + Send>;

/// Each object waits in the line of one stream that has not finished with it, so that a slow stream holds up only its
/// own, and nothing is searched.
#[derive(Default)]
pub(super) struct Graveyard(Mutex<[VecDeque<Grave>; STREAMS]>);

struct Grave {
    last_uses: Frontier,
    destroy: Destroy,
}

impl Device {
    /// Runs `destroy` once the commands up to `last_uses` have finished.
    pub fn destroy_after(&self, last_uses: Frontier, destroy: impl FnOnce(&Device) + Send + 'static) {
        let is_exiting = exit::hold_back();
        match last_uses.tickets().find(|&ticket| !self.is_completed(ticket)) {
            _ if *is_exiting => std::mem::forget(destroy),
            None => destroy(self),
            Some(ticket) => {
                self.graveyard.0.lock()[ticket.stream.index()]
                    .push_back(Grave { last_uses, destroy: Box::new(destroy) });
            }
        }
    }

    /// Destroys what was waiting for commands that have now finished.
    pub(crate) fn empty_graveyard(&self) {
        let mut due = Vec::new();
        for (index, line) in self.graveyard.0.lock().iter_mut().enumerate() {
            let is_due = |grave: &&Grave| {
                grave.last_uses.tickets().all(|ticket| ticket.stream.index() != index || self.is_completed(ticket))
            };
            let count = line.iter().take_while(is_due).count();
            due.extend(line.drain(..count));
        }
        for Grave { last_uses, destroy } in due {
            self.destroy_after(last_uses, destroy);
        }
    }

    /// The commands that the objects in the graveyard wait for.
    pub(crate) fn graveyard_frontier(&self) -> Frontier {
        self.graveyard.0.lock().iter().flatten().flat_map(|grave| grave.last_uses.tickets()).collect()
    }
}
