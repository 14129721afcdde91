//! Makes booleans of the bytes in which Clang keeps `bool` variables, so that they can stay in predicate registers.
//!
//! ```text
//! if c { ..; jump merge(1:i8) } else { jump merge(0:i8) }          if c { .. }
//! merge(flag):                                               =>    merge:
//!     branch flag != 0                                                 branch c
//! ```
//!
//! A flag that only records which way a branch went, as here, is that branch's condition.

use cranelift_entity::EntitySet;

use crate::analysis::Flow;
use crate::error::Result;
use crate::ir::*;

pub fn run(func: Function) -> Result<Function> {
    if !func.values.values().any(|inst| inst.op == Op::Param && inst.ty == Ty::I8) {
        return Ok(func);
    }
    let cfg = Cfg::new(&func);
    let (flags, dominators) = (flags(&func, &cfg), Dominators::new(&cfg));
    let mut b = Builder::edit(func);
    for &block in &cfg.order[1..] {
        let mut widened = Vec::new();
        for (index, flag) in b.blocks[block].params.clone().into_iter().enumerate().filter(|p| flags.contains(p.1)) {
            let recorded = recorded_branch(&b, &cfg, &dominators, block, index);
            for &(from, edge) in &cfg.preds[block] {
                b.block = from;
                let passed = b.blocks[from].terminator.edges()[edge].args[index];
                b.func.blocks[from].terminator.edges_mut()[edge].args[index] = b.compare_imm(IntCompare::Ne, passed, 0);
            }
            let narrow = b.func.add_param(block, Ty::Bool);
            b.func.blocks[block].params.swap_remove(index);
            widened.push((flag, recorded.unwrap_or((narrow, true))));
        }
        let insts = b.reopen(block);
        for (flag, (condition, holds)) in widened {
            let is_set = b.binary_imm(IntOp::Xor, condition, (!holds).into());
            let byte = b.bool_to_int(is_set, Ty::I8);
            b.func.alias(flag, byte);
            b.keep(flag);
        }
        insts.into_iter().for_each(|value| b.keep(value));
    }
    simplify(&b.finish()?)
}

/// The byte parameters that are always 0 or 1.
fn flags(func: &Function, cfg: &Cfg) -> EntitySet<Value> {
    let flow = Flow::new(func, cfg);
    let params = cfg.order[1..].iter().flat_map(|&block| func.blocks[block].params.iter().copied());
    let mut flags = EntitySet::new();
    flags.extend(params.filter(|&param| func.ty(param) == Ty::I8));
    flow.settle(|value| {
        let is_bit = |&passed: &Value| flags.contains(passed) || func.values[passed].known.max <= 1;
        !flow.incoming[value].iter().all(is_bit) && flags.remove(value)
    });
    flags
}

/// The condition of the branch above `block`, if its parameter is 1 just when that holds, or just when it does not.
fn recorded_branch(
    func: &Function,
    cfg: &Cfg,
    dominators: &Dominators,
    block: Block,
    index: usize,
) -> Option<(Value, bool)> {
    let above = dominators.parent(block).filter(|_| !cfg.is_header(block))?;
    let Terminator::Branch(condition, arms) = &func.blocks[above].terminator else { return None };
    let is_set_if_holds = |&(from, edge): &(Block, usize)| {
        let leads_here = |arm: &Edge| cfg.preds[arm.to].len() == 1 && dominators.dominates(arm.to, from);
        let arm = if from == above { edge } else { arms.iter().position(leads_here)? };
        Some((func.constant(func.blocks[from].terminator.edges()[edge].args[index])? == 1) == (arm == 0))
    };
    let holds = cfg.preds[block].iter().map(is_set_if_holds).reduce(|a, b| a.filter(|_| a == b))??;
    Some((*condition, holds))
}
