//! Narrows an access to a vector in memory to the components that the source names.
//!
//! ```text
//! p->y = 1;        v = load p;  v.y = 1;  store p, v    =>    store &p->y, 1
//! ```
//!
//! Clang writes the form in the middle. It would undo another work-item's store to `p->x`, and a volatile vector would
//! have each of its components read and written.

use cranelift_entity::EntitySet;

use super::function::{Reader, Typed};
use crate::error::Result;
use crate::ir::*;

/// How many instructions before a store are searched for its load. Clang puts the two side by side.
const REACH: usize = 128;

impl Reader<'_, '_> {
    /// Stores the components of a vector, but for those that have just been loaded from the same place.
    pub fn store_changed(&mut self, access: Access, pointer: Value, vector: &Typed) -> Result<()> {
        let loads = self.latest_loads();
        let (base, start) = self.b.base_and_offset(pointer);
        for (position, (&(_, offset), &lane)) in vector.ty.fields()?.iter().zip(&vector.lanes).enumerate() {
            let place = (base, start.wrapping_add(offset as i64));
            let is_old =
                |value: Value| loads.contains(&value) && self.b.base_and_offset(self.b.args(value)[0]) == place;
            match (self.b.op(lane), self.b.args(lane)) {
                _ if is_old(lane) => {}
                (Op::Select, &[is_chosen, new, old])
                    if access.space != Space::Private && is_old(old) && self.is_index_test(is_chosen, position) =>
                {
                    self.b.when(is_chosen, |b| _ = b.store(access, pointer, offset, new));
                }
                _ => _ = self.b.store(access, pointer, offset, lane),
            }
        }
        Ok(())
    }

    /// The loads since the last instruction that may have changed memory, or learnt of a change.
    fn latest_loads(&self) -> Vec<Value> {
        let is_load = |&value: &Value| matches!(self.b.op(value), Op::Load(_));
        let is_quiet = |value: &Value| {
            is_load(value) || matches!(self.b.op(*value), Op::At(_) | Op::Expect(_)) || !self.b.op(*value).has_effect()
        };
        let latest = self.b.blocks[self.b.block].insts.iter().rev().take(REACH).copied();
        latest.take_while(is_quiet).filter(is_load).collect()
    }

    /// Whether the condition is the one by which `vector[index] = value` chooses this component.
    fn is_index_test(&self, condition: Value, position: usize) -> bool {
        self.b.op(condition) == Op::IntCompare(IntCompare::Eq)
            && self.b.constant(self.b.args(condition)[1]) == Some(position as u64)
    }

    /// Notes the components of a loaded vector that would be kept even if nothing used them.
    pub fn note_components(&mut self, access: Access, lanes: &[Value]) {
        if access.volatile || self.is_checked() {
            self.components.extend(lanes.iter().filter(|&&lane| matches!(self.b.op(lane), Op::Load(_))));
        }
    }

    /// Call this when the whole function has been read.
    pub fn drop_unused_components(&mut self) {
        if self.components.is_empty() {
            return;
        }
        let func = &mut self.b.func;
        let mut unused: EntitySet<Value> = EntitySet::new();
        unused.extend(self.components.drain(..));
        let keeps_load = |inst: &Inst| inst.op == Op::Expect(Expectation::Loaded);
        for block in func.blocks.values() {
            let users = block.insts.iter().map(|&value| &func.values[value]).filter(|inst| !keeps_load(inst));
            let uses = users.flat_map(|inst| inst.args.iter().copied()).chain(block.terminator.uses());
            uses.for_each(|value| _ = unused.remove(value));
        }
        for block in func.blocks.values_mut() {
            block.insts.retain(|&value| {
                let inst = &func.values[value];
                !unused.contains(if keeps_load(inst) { inst.args[0] } else { value })
            });
        }
    }
}
