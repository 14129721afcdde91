//! Small pieces of memory, cut from slabs that each hold pieces of one size. Taking and returning one costs the same
//! however many there are, where the general allocator searches a list of its gaps.

use std::collections::{BTreeMap, BTreeSet};

/// The largest piece.
pub(super) const MAX_PIECE_BYTES: u64 = 64 << 10;
pub(super) const PIECES_PER_SLAB: u64 = u64::BITS as u64;

/// What the pieces of one slab have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Class {
    pub memory_type: u32,
    pub is_linear: bool,
    pub alignment: u64,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PieceId {
    slab: u64,
    pub(super) index: u32,
}

/// `M` is a slab's memory.
pub(super) struct Slabs<M> {
    slabs: BTreeMap<u64, Slab<M>>,
    /// The slabs that have a free piece.
    with_room: BTreeSet<(Class, u64)>,
    count: u64,
}

struct Slab<M> {
    class: Class,
    memory: M,
    /// One bit for each piece.
    free: u64,
}

impl<M> Slabs<M> {
    pub(super) fn new() -> Self {
        Self { slabs: BTreeMap::new(), with_room: BTreeSet::new(), count: 0 }
    }

    /// A piece with its slab's memory. `allocate` is called if a new slab is needed.
    pub(super) fn take<E>(
        &mut self,
        class: Class,
        allocate: impl FnOnce() -> Result<M, E>,
    ) -> Result<(PieceId, &M), E> {
        let number = match self.with_room.range((class, 0)..=(class, u64::MAX)).next() {
            Some(&(_, number)) => number,
            None => {
                self.count += 1;
                self.slabs.insert(self.count, Slab { class, memory: allocate()?, free: u64::MAX });
                self.with_room.insert((class, self.count));
                self.count
            }
        };
        let slab = self.slabs.get_mut(&number).expect("a slab with room exists");
        let index = slab.free.trailing_zeros();
        slab.free &= !(1 << index);
        if slab.free == 0 {
            self.with_room.remove(&(class, number));
        }
        Ok((PieceId { slab: number, index }, &slab.memory))
    }

    /// Returns the slab's memory if this was its last piece in use.
    pub(super) fn give_back(&mut self, piece: PieceId) -> Option<M> {
        let slab = self.slabs.get_mut(&piece.slab).expect("a piece has its slab");
        slab.free |= 1 << piece.index;
        if slab.free != u64::MAX {
            self.with_room.insert((slab.class, piece.slab));
            return None;
        }
        self.with_room.remove(&(slab.class, piece.slab));
        self.slabs.remove(&piece.slab).map(|slab| slab.memory)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_piece_is_given_out_twice_and_every_slab_comes_back() {
        let mut random = fastrand::Rng::with_seed(5);
        let (mut slabs, mut taken, mut live_slabs) = (Slabs::new(), Vec::new(), 0);
        for _ in 0..5000 {
            if taken.is_empty() || random.u8(..5) < 3 {
                let bytes = 256 << random.u8(..3);
                let class = Class { memory_type: 0, is_linear: true, alignment: 256, bytes };
                let allocate = || {
                    live_slabs += 1;
                    Ok::<_, ()>(bytes)
                };
                let (piece, &slab_bytes) = slabs.take(class, allocate).unwrap();
                assert!(slab_bytes == bytes && !taken.contains(&piece));
                taken.push(piece);
            } else {
                live_slabs -= slabs.give_back(taken.swap_remove(random.usize(..taken.len()))).iter().count();
            }
        }
        assert_eq!(taken.into_iter().filter_map(|piece| slabs.give_back(piece)).count(), live_slabs);
    }
}
