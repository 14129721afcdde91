//! Gives objects offsets in one block of memory, such that those that are never live together overlap.

use crate::ir::Layout;

/// An object is compared with this many of those before it, and goes above all earlier ones. That keeps the time linear.
const WINDOW: usize = 1024;
/// Past this the kernel is refused anyway.
const HIGHEST: u64 = 1 << 48;

/// The offset of each object, and the size of the block. Each goes above the earlier ones that it `conflicts` with, so
/// variables that are listed as their functions are entered form a stack.
pub fn overlay(layouts: &[Layout], conflicts: impl Fn(usize, usize) -> bool) -> (Vec<u64>, u64) {
    let (mut offsets, mut ends, mut floor) = (Vec::new(), Vec::<u64>::new(), 0);
    for (index, layout) in layouts.iter().enumerate() {
        let first = index.saturating_sub(WINDOW);
        floor = floor.max(first.checked_sub(1).map_or(0, |passed| ends[passed]));
        let below = (first..index).filter(|&earlier| conflicts(earlier, index)).map(|earlier| ends[earlier]);
        let offset = below.fold(floor, u64::max).next_multiple_of(layout.align.max(8));
        offsets.push(offset);
        ends.push(offset.saturating_add(layout.size.max(1)).min(HIGHEST));
    }
    (offsets, ends.into_iter().max().unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn objects_that_conflict_never_overlap() {
        let mut random = fastrand::Rng::with_seed(19);
        for count in [1, 2, 5, 40, WINDOW + 50] {
            let layouts: Vec<_> =
                (0..count).map(|_| Layout { size: random.u64(1..100), align: 1 << random.u32(0..6) }).collect();
            let groups: Vec<u8> = (0..count).map(|_| random.u8(..4)).collect();
            let (offsets, size) = overlay(&layouts, |a, b| groups[a] == groups[b]);
            let end = |index: usize| offsets[index] + layouts[index].size;
            for b in 0..count {
                assert!(end(b) <= size && offsets[b].is_multiple_of(layouts[b].align));
                assert!((0..b).all(|a| groups[a] != groups[b] || end(a) <= offsets[b]));
            }
        }
    }

    #[test]
    fn objects_without_conflicts_take_the_room_of_the_largest() {
        let layouts = [16, 400, 24].map(|size| Layout { size, align: 4 });
        assert_eq!(overlay(&layouts, |_, _| false), (vec![0; 3], 400));
    }
}
