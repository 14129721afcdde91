//! The sub-groups that a kernel sees, which may be narrower or wider than Vulkan's.

use spirv::BuiltIn;

use crate::context::Launch;
use crate::ir::{Builder, Input, IntOp, Ty, Value};

/// How a variant's sub-groups lie on the device's.
#[derive(Clone, Copy)]
pub struct Subgroups {
    /// The size that the kernel sees.
    pub size: u32,
    /// The size of Vulkan's, or 0 if it has none.
    pub width: u32,
    /// The work-items of a work-group.
    pub items: u32,
}

impl Subgroups {
    /// Whether a sub-group has work-items that no Vulkan operation connects.
    pub fn are_emulated(self) -> bool {
        self.size.min(self.items) > self.width
    }

    /// The work-item's place in its Vulkan sub-group.
    pub fn vulkan_lane(self, b: &mut Builder) -> Value {
        bounded(b, BuiltIn::SubgroupLocalInvocationId, self.width)
    }

    /// The work-item's place in its work-group, which sub-groups fill in this order.
    pub fn place(self, b: &mut Builder) -> Value {
        if self.width == 0 {
            return bounded(b, BuiltIn::LocalInvocationId, self.items);
        }
        let (id, lane) = (bounded(b, BuiltIn::SubgroupId, self.items.div_ceil(self.width)), self.vulkan_lane(b));
        let first = b.binary_imm(IntOp::Mul, id, self.width.into());
        b.binary(IntOp::Add, first, lane)
    }

    /// `get_sub_group_id`.
    pub fn id(self, b: &mut Builder) -> Value {
        if self.size == self.width || self.items <= self.size {
            return bounded(b, BuiltIn::SubgroupId, self.items.div_ceil(self.size));
        }
        let place = self.place(b);
        b.binary_imm(IntOp::LShr, place, self.size.ilog2().into())
    }

    /// `get_sub_group_local_id`.
    pub fn lane(self, b: &mut Builder) -> Value {
        let place = if self.size <= self.width { self.vulkan_lane(b) } else { self.place(b) };
        if self.size == self.width { place } else { b.binary_imm(IntOp::And, place, u64::from(self.size - 1)) }
    }

    /// How many values each work-item can publish in one half of [`Object::Exchange`](crate::ir::Object::Exchange).
    pub fn exchange_rows(self) -> u32 {
        (512 / self.row_words()).clamp(if self.width <= 1 { 2 } else { 1 }, 16)
    }

    /// The work-items, counted up to whole sub-groups.
    pub fn row_words(self) -> u32 {
        self.items.next_multiple_of(self.size)
    }

    /// The rows of one half, and a word for votes.
    pub fn exchange_half_words(self) -> u32 {
        self.exchange_rows() * self.row_words() + 1
    }
}

/// A built-in that is below `count`.
fn bounded(b: &mut Builder, builtin: BuiltIn, count: u32) -> Value {
    if count == 1 { b.word(0) } else { b.input(Input::Builtin(builtin, 0, count - 1), Ty::I32) }
}

impl Launch<'_> {
    pub fn subgroups(&self) -> Subgroups {
        let features = &self.target.features;
        let size = features.subgroup_size_for(self.kernel.required_subgroup_size);
        let items = self.variant.local_size.iter().fold(1u32, |product, &side| product.saturating_mul(side));
        let width = match features.subgroup_size_control {
            Some(control) if size != features.subgroup_size => {
                let needed = items.div_ceil(control.most_in_work_group.max(1)).min(control.most).next_power_of_two();
                size.max(needed).max(control.least).min(control.most)
            }
            _ => features.subgroup_size,
        };
        Subgroups { size, width, items }
    }
}
