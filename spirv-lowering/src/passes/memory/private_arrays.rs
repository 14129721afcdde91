//! Decides where the private arrays that did not become values are stored, and which of them share their storage.
//!
//! | Arrays | Storage |
//! |---|---|
//! | up to the target's limit together, smallest first | the driver's own private memory |
//! | the others, and those that trouble the driver | the scratch buffer, as one array of words |
//!
//! Arrays that share storage keep addresses of their own, so pointers to them still compare as unequal.

use std::ops::RangeInclusive;

use cranelift_entity::PrimaryMap;

use super::overlay::overlay;
use crate::Target;
use crate::ir::*;

/// The bytes that are left to a GPU's driver, and to one that runs shaders on the processor.
const GPU_BYTES: u32 = 4 << 10;
const SOFTWARE_BYTES: u32 = 2 << 10;
/// A smaller array keeps a variable of its own while there is room, since the driver may yet put it in registers.
const SHARED_FROM_BYTES: u64 = 1 << 10;

pub struct PrivateArray {
    pub array: Array,
    pub lifetime: Lifetime,
    /// The places in the order of blocks between which its contents matter.
    pub accessed: RangeInclusive<u32>,
    pub needs_scratch: bool,
}

impl PrivateArray {
    fn conflicts_with(&self, other: &Self) -> bool {
        self.lifetime.overlaps(other.lifetime)
            && self.accessed.start() <= other.accessed.end()
            && other.accessed.start() <= self.accessed.end()
    }
}

/// Arrays, by their indices, that lie in one region at these byte offsets.
struct Group {
    storage: Array,
    members: Vec<(usize, u64)>,
}

impl Group {
    fn of(arrays: &[PrivateArray], members: &[usize], element: Ty) -> Self {
        let layout = |&index: &usize| Layout { size: arrays[index].array.bytes(), align: element.bytes() };
        let layouts: Vec<Layout> = members.iter().map(layout).collect();
        let (offsets, bytes) = overlay(&layouts, |a, b| arrays[members[a]].conflicts_with(&arrays[members[b]]));
        let storage = Array { element, length: bytes.div_ceil(element.bytes()), ..arrays[members[0]].array };
        Group { storage, members: members.iter().copied().zip(offsets).collect() }
    }
}

/// How many bytes of arrays a work-item may have in the driver's private memory.
pub fn driver_limit(target: &Target) -> u64 {
    target.budgets.private_bytes.unwrap_or(if target.features.is_software { SOFTWARE_BYTES } else { GPU_BYTES }).into()
}

/// Adds regions for `arrays`. Returns each array's region, and that region as it looks from the array's addresses.
pub fn place(arrays: &[PrivateArray], limit: u64, regions: &mut PrimaryMap<Region, Array>) -> Vec<(Region, Array)> {
    let bytes = |index: usize| arrays[index].array.bytes();
    let mut kept: Vec<usize> = (0..arrays.len()).filter(|&index| !arrays[index].needs_scratch).collect();
    let mut groups = loop {
        let fits = |groups: &Vec<Group>| groups.iter().map(|group| group.storage.bytes()).sum::<u64>() <= limit;
        let mut attempts = [SHARED_FROM_BYTES, 0].into_iter().map(|least| driver_groups(arrays, &kept, least));
        if let Some(groups) = attempts.find(fits) {
            break groups;
        }
        // Arrays of about the same size go together, so that this takes few rounds.
        let largest = kept.iter().map(|&index| bytes(index)).max().unwrap_or(0);
        kept.retain(|&index| bytes(index) < largest - largest / 8);
    };
    let moved: Vec<usize> = (0..arrays.len()).filter(|index| kept.binary_search(index).is_err()).collect();
    if !moved.is_empty() {
        // Work-items are interleaved word by word, so the arrays that overlap there must all be made of words.
        let group = Group::of(arrays, &moved, Ty::I32);
        groups.push(Group { storage: Array { in_scratch: true, ..group.storage }, ..group });
    }
    groups.sort_by_key(|group| group.members[0].0);
    let mut placed = Vec::new();
    for Group { storage, members } in groups {
        let region = regions.push(storage);
        for (index, offset) in members {
            placed.push((index, (region, Array { start: arrays[index].array.start - offset, ..storage })));
        }
    }
    placed.sort_by_key(|&(index, _)| index);
    placed.into_iter().map(|(_, place)| place).collect()
}

/// One group for each type of element, of the arrays that have `least` bytes or more, if that saves room. Every other
/// array is a group by itself.
fn driver_groups(arrays: &[PrivateArray], kept: &[usize], least: u64) -> Vec<Group> {
    let array = |index: usize| arrays[index].array;
    let (mut large, mut single): (Vec<usize>, Vec<usize>) = kept.iter().partition(|&&at| array(at).bytes() >= least);
    large.sort_by_key(|&index| array(index).element);
    let mut groups = Vec::new();
    for members in large.chunk_by(|&a, &b| array(a).element == array(b).element) {
        let group = Group::of(arrays, members, array(members[0]).element);
        if group.storage.bytes() < members.iter().map(|&index| array(index).bytes()).sum() {
            groups.push(group);
        } else {
            single.extend(members);
        }
    }
    groups.extend(single.into_iter().map(|index| Group { storage: array(index), members: vec![(index, 0)] }));
    groups
}
