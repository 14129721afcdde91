//! Puts a variable's address in place of a restore that can give nothing else.
//!
//! ```text
//! save.0 &slot0
//! ..                    =>    ..
//! p = restore.0               p = &slot0
//! ```
//!
//! A shared function that is always given the same variable then reaches it at constant places.

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::ir::*;

/// A variable may then be promoted, which passes each of its words along each edge of the dispatch loop. This bounds
/// its bytes times the loop's states.
const MAX_BYTES_TIMES_STATES: u64 = 1 << 18;

/// A variable's address, and an offset from it.
type Address = (Value, i64);

pub fn propagate(func: &Function, states: u64) -> Result<Function> {
    let cfg = Cfg::new(func);
    let mut unseen: FxHashMap<Channel, usize> = FxHashMap::default();
    for value in func.insts(&cfg) {
        if let Op::Save(channel) = func.op(value) {
            *unseen.entry(channel).or_default() += 1;
        }
    }
    // Callers come before callees, so an argument's saves are all seen before anything is made of it.
    let mut saved: FxHashMap<Channel, Option<Address>> = FxHashMap::default();
    for value in func.insts(&cfg) {
        let Op::Save(channel) = func.op(value) else { continue };
        let (base, offset) = func.base_and_offset(func.args(value)[0]);
        let address = match func.op(base) {
            Op::Address(Object::Slot(slot), _) => {
                (func.slots[slot].size.saturating_mul(states) <= MAX_BYTES_TIMES_STATES).then_some((base, offset))
            }
            Op::Restore(source) if unseen.get(&source) == Some(&0) => {
                saved[&source].map(|(start, before)| (start, before.wrapping_add(offset)))
            }
            _ => None,
        };
        saved.entry(channel).and_modify(|known| *known = known.filter(|_| *known == address)).or_insert(address);
        unseen.entry(channel).and_modify(|count| *count -= 1);
    }
    let mut b = Builder::edit(func.clone());
    for &block in &cfg.order {
        for value in b.reopen(block) {
            if let Op::Restore(channel) = b.op(value)
                && let Some(&Some((start, offset))) = saved.get(&channel)
            {
                let pointer = b.offset_imm(start, offset);
                b.func.alias(value, pointer);
            }
            b.keep(value);
        }
    }
    simplify(&b.finish()?)
}
