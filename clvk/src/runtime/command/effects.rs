//! What a command reads and writes, and what follows from that.
//!
//! Each kind of command states its effects in one place, [`Action::effects`]. They decide whether the command can be
//! recorded before earlier ones have finished with the host's memory, which other streams it must wait for, which
//! device's copy of its data is current, and for a launch, the barriers around it.

use std::ops::Range;

use vk_backend::{Extent, Frontier};

use super::{Action, Command};
use crate::error::Result;
use crate::runtime::device::DeviceRef;
use crate::runtime::memory::endpoint::Endpoint;
use crate::runtime::memory::storage::{Storage, Use};

pub enum Effect<'a> {
    /// On these bytes of a buffer or an image.
    Storage(&'a Storage, Range<u64>, Use),
    /// It uses memory of the driver's own, such as a program's variables, which these commands prepare.
    Awaits(&'a Frontier),
    /// These host addresses must be up to date when the command is recorded.
    ReadsHost(Range<u64>),
    /// These host addresses are up to date only once the recorded command has been retired.
    WritesHost(Range<u64>),
}

/// The effect of reading or writing a box.
pub(super) fn on_box(at: &Endpoint, extent: Extent, writes: bool, visit: &mut dyn FnMut(Effect)) {
    if let Some((store, range, how)) = at.storage_use(extent, writes) {
        visit(Effect::Storage(store, range, how));
    }
    if let Some(addresses) = at.host_span(extent) {
        visit(if writes { Effect::WritesHost(addresses) } else { Effect::ReadsHost(addresses) });
    }
}

/// The commands that prepare the memory which `effects` names.
#[inline]
pub(super) fn ready(device: DeviceRef, effects: impl FnOnce(&mut dyn FnMut(Effect))) -> Frontier {
    let mut frontier = Frontier::default();
    effects(&mut |effect| match effect {
        Effect::Storage(storage, ..) => frontier.merge(storage.ready(device)),
        Effect::Awaits(other) => frontier.merge(other),
        Effect::ReadsHost(_) | Effect::WritesHost(_) => {}
    });
    frontier
}

impl Action {
    /// Shows each effect to `visit`. Handing them over one by one spares a launch an allocation.
    pub(super) fn effects(&self, visit: &mut dyn FnMut(Effect)) {
        match self {
            Self::Marker => {}
            Self::Touch(touch) => {
                touch.uses.iter().for_each(|(store, range, how)| visit(Effect::Storage(store, range.clone(), *how)));
                touch.host_reads.iter().for_each(|addresses| visit(Effect::ReadsHost(addresses.clone())));
                touch.host_writes.iter().for_each(|addresses| visit(Effect::WritesHost(addresses.clone())));
            }
            Self::Copy(copy) => copy.effects(visit),
            Self::Copies(all) => all.iter().for_each(|copy| copy.effects(visit)),
            Self::Fill(fill) => on_box(&fill.target, fill.extent, true, visit),
            Self::Launch(launch) => launch.effects(visit),
            Self::Step(step) => step.effects(visit),
            Self::Call(call) => call.before.iter().chain(&call.after).for_each(|action| action.effects(visit)),
        }
    }
}

/// The host addresses that a command reads, and those that it writes. Each is one span that covers them all.
#[derive(Default)]
pub struct HostEffects {
    pub reads: Option<Range<u64>>,
    pub writes: Option<Range<u64>>,
}

impl Command {
    #[inline]
    pub fn host_effects(&self) -> HostEffects {
        let mut found = HostEffects::default();
        // These reach only storage, and are too frequent to have their arguments walked for nothing.
        if matches!(self.action, Action::Launch(_) | Action::Step(_)) {
            return found;
        }
        let widen = |span: &mut Option<Range<u64>>, more: Range<u64>| {
            *span = Some(span.take().map_or(more.clone(), |old| old.start.min(more.start)..old.end.max(more.end)));
        };
        self.action.effects(&mut |effect| match effect {
            Effect::Storage(..) | Effect::Awaits(_) => {}
            Effect::ReadsHost(addresses) => widen(&mut found.reads, addresses),
            Effect::WritesHost(addresses) => widen(&mut found.writes, addresses),
        });
        found
    }

    /// The commands that this one must follow whatever its queue and its wait list say: those that prepare its memory,
    /// or that used the memory before it was released and given out again.
    #[inline]
    pub fn ready(&self, device: DeviceRef) -> Frontier {
        match &self.action {
            Action::Step(step) => step.ready(device),
            action => ready(device, |visit| action.effects(visit)),
        }
    }

    /// The pointers to memory that the command may use, by the application's addresses.
    pub fn pointer_ranges(&self) -> Vec<Range<u64>> {
        let mut ranges = Vec::new();
        let follows_any = match &self.action {
            Action::Launch(launch) => launch.unnamed != Default::default(),
            other => matches!(other, Action::Step(_)),
        };
        ranges.extend(follows_any.then_some(0..u64::MAX));
        self.action.effects(&mut |effect| match effect {
            Effect::Storage(storage, ..) => {
                ranges.extend(storage.shared_address.map(|start| start..start + storage.size))
            }
            Effect::ReadsHost(addresses) | Effect::WritesHost(addresses) => ranges.push(addresses),
            Effect::Awaits(_) => {}
        });
        ranges
    }

    pub fn each_storage(&self, mut visit: impl FnMut(&Storage, Range<u64>, Use)) {
        self.action.effects(&mut |effect| match effect {
            Effect::Storage(store, range, how) => visit(store, range, how),
            Effect::Awaits(_) | Effect::ReadsHost(_) | Effect::WritesHost(_) => {}
        });
    }

    /// Tells each storage's history what the command writes. A launch does that itself as it runs, but for images.
    pub fn note_writes(&self) {
        match &self.action {
            Action::Launch(launch) => launch.note_written_images(),
            _ => self.each_storage(|storage, bytes, how| {
                if how != Use::Read {
                    storage.history.note_written(bytes);
                }
            }),
        }
    }

    /// Whether `device` has the current contents of all that the command reads.
    pub fn is_resident(&self, device: DeviceRef) -> bool {
        let mut all = true;
        self.each_storage(|store, range, how| all &= how == Use::Replace || store.is_current(device, range));
        all
    }

    /// Brings what the command reads from the other devices of its context.
    pub fn make_resident(&self, device: DeviceRef) -> Result<()> {
        let mut outcome = Ok(());
        self.each_storage(|store, range, how| {
            if how != Use::Replace && outcome.is_ok() {
                outcome = store.bring(device, range);
            }
        });
        outcome
    }

    /// Marks the other devices' copies of what the command writes as stale.
    pub fn claim_writes(&self, device: DeviceRef) {
        self.each_storage(|store, range, how| {
            if how != Use::Read {
                store.claim(device, range);
            }
        });
    }
}
