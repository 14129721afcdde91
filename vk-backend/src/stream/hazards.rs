//! Decides where barriers go: between commands that touch the same memory, where one of them writes. There is also one
//! when many accesses have gone without, and before the first transfer after a barrier that was only for kernels.

use ash::vk::{self, Handle};

use crate::device::ticket::LastUse;
use crate::resource::buffer::Buffer;
use crate::resource::image::Image;
use crate::resource::layout::Extent;
use crate::resource::region::DeviceRegion;

/// Past this many accesses a barrier is cheaper than the search.
const MAX_TRACKED: usize = 64;

/// Memory that a command reads or writes.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub(crate) range: Range,
    /// `None` for memory that the command does not name.
    pub(crate) last_use: Option<&'a LastUse>,
    /// It writes memory that the host may read.
    pub(crate) reaches_host: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Range {
    /// The Vulkan handle, or `None` for any memory at all.
    object: Option<u64>,
    start: u64,
    end: u64,
    writes: bool,
}

impl<'a> Access<'a> {
    pub fn buffer(buffer: &'a Buffer, bytes: std::ops::Range<u64>, writes: bool) -> Self {
        let range = Range { object: Some(buffer.raw().as_raw()), start: bytes.start, end: bytes.end, writes };
        Self { range, last_use: Some(&buffer.last_use), reaches_host: writes && buffer.is_mapped() }
    }

    pub fn image(image: &'a Image, writes: bool) -> Self {
        let range = Range { object: Some(image.raw.as_raw()), start: 0, end: u64::MAX, writes };
        Self { range, last_use: Some(&image.last_use), reaches_host: writes && image.on_host([0; 3]).is_some() }
    }

    pub fn region(region: DeviceRegion<'a>, extent: Extent, writes: bool) -> Self {
        match region {
            DeviceRegion::Buffer(buffer, layout) => Self::buffer(buffer, layout.span(extent), writes),
            DeviceRegion::Image(image, _) => Self::image(image, writes),
        }
    }

    /// Memory that is reached through pointers, and so could be any.
    pub fn anything(writes: bool) -> Self {
        Self { range: Range { object: None, start: 0, end: u64::MAX, writes }, last_use: None, reaches_host: writes }
    }
}

impl Range {
    fn conflicts_with(&self, other: &Self) -> bool {
        let same_object = self.object.zip(other.object).is_none_or(|(a, b)| a == b);
        (self.writes || other.writes) && same_object && self.start < other.end && other.start < self.end
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Compute,
    Transfer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Barrier {
    /// From dispatches to dispatches, which is all that a chain of kernels needs.
    Compute,
    Full,
    /// Also makes the results visible to the host.
    ToHost,
}

impl Barrier {
    /// The stages before and after, and the accesses that it orders.
    pub(crate) fn scope(self) -> (vk::PipelineStageFlags, vk::PipelineStageFlags, vk::MemoryBarrier<'static>) {
        use vk::{AccessFlags as A, PipelineStageFlags as S};
        let (mut before, mut written, mut used) =
            (S::COMPUTE_SHADER, A::SHADER_WRITE, A::SHADER_READ | A::SHADER_WRITE);
        if self != Self::Compute {
            before |= S::TRANSFER;
            written |= A::TRANSFER_WRITE;
            used |= A::TRANSFER_READ | A::TRANSFER_WRITE;
        }
        let mut after = before;
        if self == Self::ToHost {
            after |= S::HOST;
            used |= A::HOST_READ | A::HOST_WRITE;
        }
        (before, after, vk::MemoryBarrier::default().src_access_mask(written).dst_access_mask(used))
    }
}

/// What has been touched since the last barrier.
#[derive(Default)]
pub(crate) struct Hazards {
    pending: Vec<Range>,
    has_transfers: bool,
    /// A [`Barrier::Compute`] cleared accesses that transfers are not yet ordered after.
    transfers_unordered: bool,
}

impl Hazards {
    /// Notes a command, and says which barrier must come before it.
    #[inline]
    pub(crate) fn admit(&mut self, stage: Stage, accesses: &[Access]) -> Option<Barrier> {
        let conflict = self.pending.len() >= MAX_TRACKED
            || accesses.iter().any(|access| self.pending.iter().any(|old| old.conflicts_with(&access.range)));
        let barrier = match stage {
            Stage::Compute if conflict && !self.has_transfers => Some(Barrier::Compute),
            Stage::Transfer if self.transfers_unordered => Some(Barrier::Full),
            _ => conflict.then_some(Barrier::Full),
        };
        if let Some(barrier) = barrier {
            self.passed(barrier);
        }
        self.has_transfers |= stage == Stage::Transfer;
        self.pending.extend(accesses.iter().map(|access| access.range));
        barrier
    }

    pub(crate) fn is_clear(&self) -> bool {
        self.pending.is_empty()
    }

    pub(crate) fn passed(&mut self, barrier: Barrier) {
        self.pending.clear();
        self.has_transfers = false;
        self.transfers_unordered = barrier == Barrier::Compute;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn access(object: u64, start: u64, end: u64, writes: bool) -> Access<'static> {
        Access { range: Range { object: Some(object), start, end, writes }, last_use: None, reaches_host: false }
    }

    #[test]
    fn independent_commands_get_no_barrier() {
        let mut hazards = Hazards::default();
        assert_eq!(hazards.admit(Stage::Compute, &[access(1, 0, 8, false), access(2, 0, 8, true)]), None);
        assert_eq!(hazards.admit(Stage::Compute, &[access(1, 0, 8, false), access(2, 8, 16, true)]), None);
        assert_eq!(hazards.admit(Stage::Transfer, &[access(1, 0, 8, false), access(3, 0, 8, true)]), None);
        assert_eq!(hazards.admit(Stage::Compute, &[Access::anything(false)]), Some(Barrier::Full));
    }

    /// Replays random commands, and checks that a barrier of enough scope lies between every two that conflict.
    #[test]
    fn every_conflict_is_separated() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut hazards = Hazards::default();
        let mut history: Vec<(Option<Barrier>, Stage, Range)> = Vec::new();
        for _ in 0..3000 {
            let stage = if random.u8(..4) == 0 { Stage::Transfer } else { Stage::Compute };
            let start = random.u64(..8);
            let named = access(random.u64(..6), start, start + random.u64(1..4), random.bool());
            let new = if random.u8(..20) == 0 { Access::anything(random.bool()) } else { named };
            let barrier = hazards.admit(stage, &[new]);
            let mut between = barrier;
            for (earlier_barrier, earlier_stage, earlier) in history.iter().rev() {
                if between == Some(Barrier::Full) {
                    break;
                }
                let both_compute = stage == Stage::Compute && *earlier_stage == Stage::Compute;
                assert!(!earlier.conflicts_with(&new.range) || (both_compute && between.is_some()));
                between = earlier_barrier.or(between);
            }
            history.push((barrier, stage, new.range));
        }
    }
}
