//! The names of the kernels that a device has been given and has not finished, for messages.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Device;
use super::ticket::{STREAMS, StreamId, Ticket};

/// A message names no more than this many.
const MAX_NAMED: usize = 8;

/// For each stream, a name for each run of launches of one pipeline, with its batch. The loss of a device can be
/// noticed under any lock, so these have no rank.
#[derive(Default)]
pub(crate) struct InFlight([std::sync::Mutex<Names>; STREAMS]);

type Names = VecDeque<(u64, Arc<str>)>;

impl Device {
    fn unfinished(&self, stream: StreamId) -> std::sync::MutexGuard<'_, Names> {
        let mut names = self.in_flight.0[stream.index()].lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let completed = self.completed(stream).batch;
        while names.front().is_some_and(|&(batch, _)| batch <= completed) {
            names.pop_front();
        }
        names
    }

    #[inline]
    pub(crate) fn note_kernel(&self, ticket: Ticket, name: &Arc<str>) {
        self.unfinished(ticket.stream).push_back((ticket.batch, name.clone()));
    }

    /// The kernels of the first unfinished batch of each of these streams, as a list in words.
    pub fn running_kernels(&self, streams: impl IntoIterator<Item = StreamId>) -> Option<String> {
        let mut listed: Vec<String> = Vec::new();
        for stream in streams {
            let next = self.completed(stream).batch + 1;
            for (_, name) in self.unfinished(stream).iter().take_while(|&&(batch, _)| batch == next) {
                let name = format!("`{}`", name.escape_debug());
                if listed.len() < MAX_NAMED && !listed.contains(&name) {
                    listed.push(name);
                }
            }
        }
        (!listed.is_empty()).then(|| listed.join(", "))
    }
}
