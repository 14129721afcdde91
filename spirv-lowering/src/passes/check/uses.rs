//! Finds the values that a kernel computes with. The others are at most copied, and may be anything.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashSet;

use crate::ir::*;

pub struct Uses {
    /// The operands of anything but the mark that keeps a load.
    pub any: EntitySet<Value>,
    /// Those that their own block computes with.
    pub at_once: EntitySet<Value>,
    /// The other loads that may be computed with, and the copies that lead there.
    pub later: EntitySet<Value>,
}

/// The operands that an instruction computes with, and those that it only moves.
pub fn operands(func: &Function, value: Value) -> (&[Value], &[Value]) {
    let args = func.args(value);
    args.split_at(match func.op(value) {
        Op::Copy | Op::Pack | Op::Part(_) | Op::Cast(Cast::Bits | Cast::Trunc | Cast::ZExt | Cast::SExt) => 0,
        Op::Save(_) | Op::Expect(Expectation::Loaded) => 0,
        Op::Select | Op::Store(_) => 1,
        _ => args.len(),
    })
}

impl Uses {
    pub fn new(func: &Function, cfg: &Cfg) -> Self {
        let (mut any, mut at_once, mut computed) = (EntitySet::new(), EntitySet::new(), Vec::new());
        let (mut sources, mut copies) = (SecondaryMap::<Value, Values>::new(), SecondaryMap::<Value, Values>::new());
        let mut link = |from: Value, to: Value| (sources[to].push(from), copies[from].push(to)).0;
        for data in cfg.order.iter().map(|&block| &func.blocks[block]) {
            any.extend(data.terminator.uses());
            for edge in data.terminator.edges() {
                edge.args.iter().zip(&func.blocks[edge.to].params).for_each(|(&arg, &param)| link(arg, param));
            }
            let mut wanted: FxHashSet<Value> = data.terminator.operands().iter().copied().collect();
            for &value in data.insts.iter().rev().filter(|&&value| func.op(value) != Op::Expect(Expectation::Loaded)) {
                let (used, moved) = operands(func, value);
                any.extend(func.args(value).iter().copied());
                wanted.extend(used);
                moved.iter().for_each(|&arg| link(arg, value));
                if wanted.contains(&value) {
                    at_once.insert(value);
                    wanted.extend(moved.iter().filter(|_| func.op(value) != Op::Select));
                }
            }
            computed.extend(wanted);
        }
        let computed = closure(computed, &sources, |_| true);
        let is_deferred = |&value: &Value| {
            matches!(func.op(value), Op::Load(access) if access.space != Space::Private) && !at_once.contains(value)
        };
        let later = closure(func.insts(cfg).filter(is_deferred).collect(), &copies, |value| computed.contains(value));
        Uses { any, at_once, later }
    }
}

fn closure(
    mut work: Vec<Value>,
    next: &SecondaryMap<Value, Values>,
    admits: impl Fn(Value) -> bool,
) -> EntitySet<Value> {
    let mut found = EntitySet::new();
    while let Some(value) = work.pop() {
        if admits(value) && found.insert(value) {
            work.extend(&next[value]);
        }
    }
    found
}
