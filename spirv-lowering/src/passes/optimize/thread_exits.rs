//! Jump threading, for a loop's test: an edge that already decides the test goes straight out of the loop.
//!
//! ```text
//! loop:  branch k < n, second, test(false)          loop:    branch k < n, second, exit
//! second:  jump test(a[k] == b[k])             =>   second:  branch a[k] == b[k], body, exit
//! test(both):  branch both, body, exit
//! ```
//!
//! Clang writes `while (p && q)` in the first way. In the second, the loop's count can be seen.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::analysis::Loops;
use crate::error::Result;
use crate::ir::*;

pub fn run(mut func: Function) -> Result<Function> {
    let cfg = Cfg::new(&func);
    let threads: Vec<_> = cfg.order.iter().flat_map(|&block| decided_edges(&func, &cfg, block)).collect();
    if threads.is_empty() {
        return Ok(func);
    }
    let (loops, shared) = (Loops::new(&cfg)?, blocks_with_outside_uses(&func, &cfg));
    for (block, (from, edge), taken) in threads {
        let exit = func.blocks[block].terminator.edges()[taken].clone();
        let leaves = loops.innermost(block).is_some_and(|header| !loops.contains(header, exit.to));
        let is_same_loop = loops.innermost(from) == loops.innermost(block);
        if leaves && is_same_loop && !cfg.is_header(exit.to) && !shared.contains(block) {
            func.blocks[from].terminator.edges_mut()[edge] = exit;
        }
    }
    simplify(&func)
}

/// If `block` only branches on its one parameter: the edges to it that pass a constant, and the way that each goes on.
fn decided_edges(func: &Function, cfg: &Cfg, block: Block) -> Vec<(Block, (Block, usize), usize)> {
    let data = &func.blocks[block];
    let (&[param], &Terminator::Branch(condition, _)) = (&data.params[..], &data.terminator) else { return Vec::new() };
    let outcome = |passed: u64| match (&data.insts[..], func.op(condition), func.args(condition)) {
        ([], ..) if condition == param => Some(passed),
        (&[only], op @ Op::IntCompare(_), &[left, right]) if only == condition && left == param => {
            evaluate(op, Ty::Bool, func.ty(param), &[passed, func.constant(right)?])
        }
        _ => None,
    };
    let decided = |&(from, edge): &(Block, usize)| {
        let passed = func.constant(func.blocks[from].terminator.edges()[edge].args[0])?;
        Some((block, (from, edge), usize::from(outcome(passed)? == 0)))
    };
    cfg.preds[block].iter().filter(|_| !cfg.is_header(block)).filter_map(decided).collect()
}

/// The blocks that define a value which another block uses, or which an edge passes.
fn blocks_with_outside_uses(func: &Function, cfg: &Cfg) -> EntitySet<Block> {
    let (mut homes, mut shared) = (SecondaryMap::<Value, Option<Block>>::new(), EntitySet::new());
    for &block in &cfg.order {
        let data = &func.blocks[block];
        data.params.iter().chain(&data.insts).for_each(|&value| homes[value] = Some(block));
        let uses = data.insts.iter().flat_map(|&value| func.args(value)).chain(data.terminator.operands());
        shared.extend(uses.filter_map(|&used| homes[used]).filter(|&home| home != block));
        shared.extend(data.terminator.edges().iter().flat_map(|edge| &edge.args).filter_map(|&arg| homes[arg]));
    }
    shared
}
