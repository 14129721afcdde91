//! Places private and local objects: each class of them becomes one Vulkan array, whose element type suits the accesses
//! that it gets.

use super::overlay::overlay;
use crate::context::Launch;
use crate::ir::*;
use crate::{ArgFacts, Quantity, Target};

/// The low word of the first tagged address. Pointers a little before an object then keep their tag.
const FIRST_ADDRESS: u64 = 0x4000_0000;

/// The accesses that a class gets. Sizes are sets, with a bit for each of 1, 2, 4 and 8 bytes.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    sizes: u64,
    stored_sizes: u64,
    atomic_sizes: u64,
    /// The type of the first access, and whether any other differed.
    first: Option<Ty>,
    is_mixed: bool,
    /// An access may start at any byte of an element.
    may_straddle: bool,
}

impl Usage {
    pub fn note(&mut self, op: Op, ty: Ty) {
        self.sizes |= ty.bytes();
        match op {
            Op::Store(_) => self.stored_sizes |= ty.bytes(),
            Op::Atomic(..) => self.atomic_sizes |= ty.bytes(),
            _ => {}
        }
        self.is_mixed |= *self.first.get_or_insert(ty) != ty;
    }

    pub fn note_doubtful_alignment(&mut self) {
        (self.may_straddle, self.is_mixed) = (true, true);
    }

    fn element(&self, is_local: bool, target: &Target) -> Option<Ty> {
        let first = self.first?;
        let bytes = if is_local && self.atomic_sizes != 0 {
            1 << self.atomic_sizes.ilog2()
        } else if self.sizes.is_power_of_two() {
            self.sizes
        } else if is_local {
            // Neighbouring bytes belong to other work-items, so no store may be narrower than an element.
            1 << (self.stored_sizes | 4).trailing_zeros()
        } else {
            4
        };
        // A store across two local elements takes atomic operations, which every device has for words.
        let bytes = match bytes {
            2 if is_local && self.may_straddle => 1,
            8 if is_local && self.may_straddle && self.atomic_sizes < 8 => 4,
            _ => bytes,
        };
        let element = if self.is_mixed { Ty::int(bytes) } else { first };
        let is_missing = element == Ty::I8 && !target.features.int8
            || element == Ty::I16 && !target.features.int16
            || element == Ty::I64 && !target.features.int64;
        Some(if is_missing { Ty::I32 } else { element })
    }
}

/// Hands out the addresses of one space.
pub struct Allocator {
    space: Space,
    next: u64,
}

impl Allocator {
    pub fn new(space: Space) -> Self {
        Allocator { space, next: FIRST_ADDRESS }
    }

    /// How many addresses have been handed out.
    pub fn used(&self) -> u64 {
        self.next - FIRST_ADDRESS
    }

    /// Places the objects of a class, and returns their addresses, and their array if anything accesses it.
    pub fn place(
        &mut self,
        objects: &[(Layout, Lifetime)],
        usage: Usage,
        target: &Target,
    ) -> (Vec<u64>, Option<Array>) {
        let layouts: Vec<Layout> = objects.iter().map(|&(layout, _)| layout).collect();
        let start = self.next.next_multiple_of(layouts.iter().map(|layout| layout.align).fold(16, u64::max));
        let (offsets, bytes) = overlay(&layouts, |a, b| objects[a].1.overlaps(objects[b].1));
        self.next = start.saturating_add(bytes).min(1 << 62);
        let tag = self.space.tag().unwrap_or(0) << 32;
        let addresses = offsets.into_iter().map(|offset| tag | (start + offset) & u64::from(u32::MAX)).collect();
        let is_local = self.space == Space::Local;
        let array = |element: Ty| Array {
            is_local,
            in_scratch: false,
            element,
            length: bytes.div_ceil(element.bytes()).max(1),
            start,
        };
        (addresses, usage.element(is_local, target).map(array))
    }
}

pub fn describe(object: Object, align: u64, func: &Function, launch: &Launch) -> (Layout, Lifetime) {
    let layout = match object {
        Object::Slot(slot) => return (func.slots[slot], func.lifetimes[slot]),
        Object::Local(variable) => launch.variables[variable].layout,
        Object::Exchange => Layout { size: 2 * 4 * u64::from(launch.subgroups().exchange_half_words()), align },
        Object::Arrivals => Layout { size: 8, align },
        Object::LocalArg(arg) => match launch.variant.args[arg as usize] {
            ArgFacts::Local { bytes } => {
                Layout { size: launch.variant.constant(Quantity::LocalBytes(arg)).unwrap_or(bytes).into(), align }
            }
            _ => Layout { size: 0, align },
        },
        _ => Layout { size: 0, align },
    };
    (layout, Lifetime::default())
}
