//! An NDRange: the choice of its work-group size, and its division into parts that each have one group size.

use smallvec::SmallVec;
use vk_backend::Capabilities;

/// The size that is aimed for when the application gives none, and the least that keeps a GPU's lanes busy.
const BEST_GROUP: u64 = 256;
const SMALL_GROUP: u64 = 64;
/// Below this many work-items, a test of the range's bounds costs less than compiling a shader without one does.
const WORTH_FITTING: u64 = 1 << 14;
/// Shorter sides are rounded up to this, so that small ranges share few shaders.
const SHORTEST_SIDE: u64 = 8;
/// Up to this many work-items, one shape for each number of dimensions serves every range.
const TINY_RANGE: u64 = 1 << 10;
const TINY_SHAPES: [[u32; 3]; 3] = [[64, 1, 1], [8, 8, 1], [8, 4, 2]];
/// A Vulkan driver takes many seconds over each shader of a kernel that has so many instructions before optimisation.
const SLOW_TO_COMPILE: u64 = 250_000;

/// Which work-group sizes a kernel may be run with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    /// It can see its groups, so they are as the application has them.
    Seen,
    /// It cannot, so they need not divide the range if the application gives no size.
    Unseen,
    /// It cannot, and a shader for the application's size would cost more than that size gains.
    Fixed,
}

impl Grouping {
    pub fn of(kernel: &spirv_lowering::Kernel) -> Self {
        match kernel {
            _ if kernel.uses_work_group => Self::Seen,
            _ if kernel.inlined_size >= SLOW_TO_COMPILE && kernel.required_local_size.is_none() => Self::Fixed,
            _ => Self::Unseen,
        }
    }
}

/// Past the range's dimensions, offsets are 0 and sizes are 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: Option<[u32; 3]>,
}

/// A box of equal work-groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    pub local: [u32; 3],
    /// The size that the application asked for, in which `first_group` counts.
    pub enqueued: [u32; 3],
    /// The last groups may reach past the range.
    pub overhangs: bool,
    pub first_group: [u64; 3],
    pub groups: [u64; 3],
}

impl NdRange {
    pub const SINGLE: Self = Self { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };

    pub fn is_empty(&self) -> bool {
        self.global.contains(&0)
    }

    /// A size that divides the range. Powers of two come first, since each size is a shader of its own.
    pub fn suggested_size(&self, device: &Capabilities) -> [u32; 3] {
        let best = self.fit(device, |global, limit| 1 << global.trailing_zeros().min(limit.ilog2()));
        if volume(best) >= SMALL_GROUP {
            return best;
        }
        self.fit(device, |global, limit| (1..=limit.min(global)).rfind(|size| global % size == 0).unwrap_or(1))
    }

    /// Shares a group's work-items out among the dimensions. `pick` gives a side for a global size and a limit.
    fn fit(&self, device: &Capabilities, pick: impl Fn(u64, u64) -> u64) -> [u32; 3] {
        // A small range gets smaller groups, so that it spreads over more compute units.
        let share = (self.items() / u64::from(device.compute_units)).clamp(SMALL_GROUP, BEST_GROUP);
        let total = (1 << share.ilog2()).min(u64::from(device.limits.max_compute_work_group_invocations));
        let mut size = [1; 3];
        // The first dimension gets enough for full memory transactions at once, and whatever is left at the end.
        for (axis, most) in [(0, 32), (1, total), (2, total), (0, total)] {
            size[axis] = 1;
            let limit = most.min(total / volume(size)).min(device.limits.max_compute_work_group_size[axis].into());
            size[axis] = pick(self.global[axis].max(1), limit) as u32;
        }
        size
    }

    fn items(&self) -> u64 {
        self.global.iter().fold(1, |items, &size| items.saturating_mul(size))
    }

    pub fn parts(&self, device: &Capabilities, grouping: Grouping) -> SmallVec<[Part; 1]> {
        match grouping {
            Grouping::Fixed if self.global[1..] == [1; 2] => {
                return SmallVec::from_buf([self.in_groups(TINY_SHAPES[0], true)]);
            }
            Grouping::Unseen | Grouping::Fixed if self.local.is_none() => {
                return SmallVec::from_buf([self.covered(device)]);
            }
            Grouping::Seen | Grouping::Unseen | Grouping::Fixed => {}
        }
        let size = self.local.unwrap_or_else(|| self.suggested_size(device));
        let groups = [0, 1, 2].map(|axis| self.global[axis] / u64::from(size[axis]));
        let whole = Part { local: size, enqueued: size, overhangs: false, first_group: [0; 3], groups };
        let mut parts = SmallVec::from_buf([whole]);
        for axis in 0..3 {
            let rest = self.global[axis] % u64::from(size[axis]);
            for index in 0..if rest == 0 { 0 } else { parts.len() } {
                let mut part = parts[index];
                (part.local[axis], part.first_group[axis], part.groups[axis]) = (rest as u32, groups[axis], 1);
                parts.push(part);
            }
        }
        parts.retain(|part| !part.groups.contains(&0));
        parts
    }

    /// The range in full groups of one of a few shapes, so that ranges of every size share those shaders.
    fn covered(&self, device: &Capabilities) -> Part {
        let side = |global: u64, limit: u64| global.min(limit).next_power_of_two().max(SHORTEST_SIDE);
        let size = match (self.dimensions, self.items()) {
            (1, 1) => [1; 3],
            (dimensions, ..=TINY_RANGE) => TINY_SHAPES[dimensions as usize - 1],
            _ => self
                .fit(device, |global, limit| if global == 1 { 1 } else { side(global, limit).min(1 << limit.ilog2()) }),
        };
        let divides = (0..3).all(|axis| self.global[axis].is_multiple_of(size[axis].into()));
        self.in_groups(size, volume(size) > 1 && !(divides && self.items() >= WORTH_FITTING))
    }

    fn in_groups(&self, size: [u32; 3], overhangs: bool) -> Part {
        let groups = [0, 1, 2].map(|axis| self.global[axis].div_ceil(size[axis].into()));
        Part { local: size, enqueued: size, overhangs, first_group: [0; 3], groups }
    }
}

impl Part {
    /// Cuts the part into dispatches within the device's limits: the first group and the count of each.
    #[inline]
    pub fn dispatches(self, limits: [u32; 3]) -> impl Iterator<Item = ([u64; 3], [u32; 3])> {
        let next = move |&(mut start): &[u64; 3]| {
            for axis in 0..3 {
                start[axis] += u64::from(limits[axis]);
                if start[axis] < self.groups[axis] {
                    return Some(start);
                }
                start[axis] = 0;
            }
            None
        };
        let starts = std::iter::successors(Some([0; 3]), next);
        starts.map(move |start| {
            let count = |axis: usize| (self.groups[axis] - start[axis]).min(limits[axis].into()) as u32;
            ([0, 1, 2].map(|axis| self.first_group[axis] + start[axis]), [0, 1, 2].map(count))
        })
    }
}

pub fn volume(size: [u32; 3]) -> u64 {
    size.iter().fold(1, |items: u64, &side| items.saturating_mul(side.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn device() -> Capabilities {
        let mut device = Capabilities { compute_units: 4, ..Capabilities::default() };
        device.limits.max_compute_work_group_invocations = 1024;
        device.limits.max_compute_work_group_size = [1024, 1024, 64];
        device
    }

    fn range(global: [u64; 3], local: Option<[u32; 3]>) -> NdRange {
        NdRange { dimensions: 3, offset: [0; 3], global, local }
    }

    #[test]
    fn usual_ranges_get_full_groups() {
        let suggested = |global| range(global, None).suggested_size(&device());
        assert_eq!(suggested([1 << 20, 1, 1]), [256, 1, 1]);
        assert_eq!(suggested([1920, 1080, 1]), [32, 8, 1]);
        assert_eq!(suggested([1000, 1, 1]), [125, 1, 1]);
        assert_eq!(suggested([1, 1, 4096]), [1, 1, 64]);
        assert_eq!(range([1_000_003, 1, 1], None).parts(&device(), Grouping::Unseen)[0].local, [256, 1, 1]);
    }

    #[test]
    fn ranges_of_every_size_share_a_few_shaders() {
        let sizes = (1..300).flat_map(|x| (1..300).map(move |y| [x, y, 1]));
        let shaders: std::collections::BTreeSet<_> = sizes
            .flat_map(|global| range(global, None).parts(&device(), Grouping::Unseen))
            .map(|part| (part.local, part.overhangs))
            .collect();
        assert!(shaders.len() <= 24, "{shaders:?}");
    }

    #[test]
    fn a_kernel_that_is_slow_to_compile_has_one_shader_for_every_line() {
        for (items, local) in [(1, Some([1; 3])), (1 << 20, Some([256, 1, 1])), (1000, None)] {
            let parts = range([items, 1, 1], local).parts(&device(), Grouping::Fixed);
            assert_eq!((parts.len(), parts[0].local, parts[0].overhangs), (1, [64, 1, 1], true));
        }
    }

    #[test]
    fn every_work_item_is_in_one_dispatch() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..100 {
            let global = [random.u64(1..200), random.u64(1..40), random.u64(1..8)];
            let local = random.bool().then(|| [(); 3].map(|()| random.u32(1..9)));
            let mut seen = vec![0; global.iter().product::<u64>() as usize];
            for part in range(global, local)
                .parts(&device(), [Grouping::Seen, Grouping::Unseen, Grouping::Fixed][random.usize(..3)])
            {
                for (first, count) in part.dispatches([random.u32(1..50); 3]) {
                    let ids = |axis: usize| {
                        let start = first[axis] * u64::from(part.enqueued[axis]);
                        let end = start + u64::from(count[axis] * part.local[axis]);
                        start..if part.overhangs { end.min(global[axis]) } else { end }
                    };
                    let rows = ids(2).flat_map(|z| ids(1).map(move |y| (z * global[1] + y) * global[0]));
                    rows.for_each(|row| ids(0).for_each(|x| seen[(row + x) as usize] += 1));
                }
            }
            assert!(seen.iter().all(|&times| times == 1), "{global:?} {local:?}");
        }
    }
}
