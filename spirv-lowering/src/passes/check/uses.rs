//! Finds the values that a kernel computes with. The others are at most copied, and may be anything.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::ir::*;

/// The values that are an operand of anything but the mark that keeps a load.
pub fn used(func: &Function, cfg: &Cfg) -> EntitySet<Value> {
    let users = func.insts(cfg).filter(|&value| func.op(value) != Op::Expect(Expectation::Loaded));
    let mut found = EntitySet::new();
    found.extend(users.flat_map(|value| func.args(value)).copied());
    found.extend(cfg.order.iter().flat_map(|&block| func.blocks[block].terminator.uses()));
    found
}

pub fn computed_with(func: &Function, cfg: &Cfg, insts: &[Value]) -> EntitySet<Value> {
    let mut sources: SecondaryMap<Value, Values> = SecondaryMap::new();
    let mut work = Vec::new();
    for &value in insts {
        let args = func.args(value);
        let (used, moved) = args.split_at(match func.op(value) {
            Op::Copy | Op::Pack | Op::Part(_) | Op::Cast(Cast::Bits | Cast::Trunc | Cast::ZExt | Cast::SExt) => 0,
            Op::Save(_) | Op::Expect(Expectation::Loaded) => 0,
            Op::Select | Op::Store(_) => 1,
            _ => args.len(),
        });
        work.extend(used);
        sources[value].extend_from_slice(moved);
    }
    for terminator in cfg.order.iter().map(|&block| &func.blocks[block].terminator) {
        work.extend(terminator.operands());
        for edge in terminator.edges() {
            func.blocks[edge.to].params.iter().zip(&edge.args).for_each(|(&param, &arg)| sources[param].push(arg));
        }
    }
    let mut found = EntitySet::new();
    while let Some(value) = work.pop() {
        if found.insert(value) {
            work.extend(&sources[value]);
        }
    }
    found
}
