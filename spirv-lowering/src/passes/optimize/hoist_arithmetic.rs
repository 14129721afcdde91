//! Loop-invariant code motion, for long stretches of floating-point arithmetic, such as the logarithm inside `pow`.
//!
//! ```text
//! for k in 0..n:                            l = log(x)
//!     s += exp(y[k] * log(x))       =>      for k in 0..n:
//!                                               s += exp(y[k] * l)
//! ```
//!
//! Each result takes a register for the whole loop, so only much work with few results is moved. The rest is left to the
//! driver, which knows how many registers there are.

use rustc_hash::FxHashSet;

use crate::analysis::Loops;
use crate::error::Result;
use crate::ir::*;

const FEWEST_INSTRUCTIONS: usize = 12;
const INSTRUCTIONS_PER_RESULT: usize = 3;
const MAX_RESULTS: usize = 12;

pub fn run(mut func: Function) -> Result<Function> {
    let cfg = Cfg::new(&func);
    if !cfg.order.iter().any(|&block| cfg.is_header(block)) || !func.values.values().any(|inst| inst.ty.is_float()) {
        return Ok(func);
    }
    let (loops, dominators) = (Loops::new(&cfg)?, Dominators::new(&cfg));
    let bodies = loops.bodies(&cfg);
    for &header in cfg.order.iter().filter(|&&block| loops.is_header(block)) {
        let (body, &[(from, edge), (latch, _)]) = (&bodies[header], &cfg.preds[header][..]) else { continue };
        if body[1..].iter().any(|&block| loops.is_header(block)) {
            continue;
        }
        let hoisted = invariant_arithmetic(&func, body, |block| dominators.dominates(block, latch));
        let moved: FxHashSet<Value> = hoisted.iter().copied().collect();
        let uses = |&block: &Block| {
            let staying = func.blocks[block].insts.iter().filter(|value| !moved.contains(value));
            staying.flat_map(|&value| func.args(value)).copied().chain(func.blocks[block].terminator.uses())
        };
        let results = body.iter().flat_map(uses).filter(|used| moved.contains(used)).collect::<FxHashSet<_>>().len();
        if results <= MAX_RESULTS && hoisted.len() >= FEWEST_INSTRUCTIONS.max(INSTRUCTIONS_PER_RESULT * results) {
            body.iter().for_each(|&block| func.blocks[block].insts.retain(|value| !moved.contains(value)));
            let before = func.split_edge(from, edge);
            func.blocks[before].insts = hoisted;
        }
    }
    Ok(func)
}

/// The floats that every round computes alike, and what the loop makes them from, in order.
fn invariant_arithmetic(func: &Function, body: &[Block], always_runs: impl Fn(Block) -> bool) -> Vec<Value> {
    let (mut varying, mut invariant) = (FxHashSet::default(), Vec::new());
    for &block in body {
        varying.extend(func.blocks[block].params.iter().copied());
        for &value in &func.blocks[block].insts {
            // The loop may run no rounds, and a division by zero can trap.
            let may_trap = matches!(func.op(value), Op::Int(IntOp::UDiv | IntOp::SDiv | IntOp::URem | IntOp::SRem, _));
            let is_movable = func.op(value).is_pure() && !may_trap && always_runs(block);
            if is_movable && !func.args(value).iter().any(|arg| varying.contains(arg)) {
                invariant.push(value);
            } else {
                varying.insert(value);
            }
        }
    }
    let mut needed = FxHashSet::default();
    for &value in invariant.iter().rev() {
        if func.ty(value).is_float() || needed.contains(&value) {
            needed.insert(value);
            needed.extend(func.args(value).iter().copied());
        }
    }
    invariant.retain(|value| needed.contains(value));
    invariant
}
