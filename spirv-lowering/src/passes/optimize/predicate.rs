//! Predication: turns a tangle of branches with one entry and one exit into straight code, in which stores to private
//! variables are conditional.
//!
//! ```text
//! if p {                           a[1] = p ? x : a[1]
//!     a[1] = x                =>   a[0] = p && q ? y : a[0]
//!     if q { a[0] = y }
//! }
//! ```

use std::collections::BTreeMap;

use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

use crate::ir::*;

/// The most instructions in one tangle, and in one of its blocks.
const MAX_TANGLE: usize = 1024;
const MAX_BLOCK: usize = 12;

/// For values that became a choice between constants: each constant, after the condition under which it is chosen. Just
/// one of the conditions holds.
pub type Cases = FxHashMap<Value, Vec<(Value, Value)>>;

/// Predicates the tangles that hold a store. `is_fixed` picks the loads and stores that are safe to do at any time.
pub fn branches(b: &mut Builder, cfg: &Cfg, is_fixed: impl Fn(&Function, Value) -> bool) -> Cases {
    let (mut cases, mut absorbed) = (Cases::default(), EntitySet::new());
    for &entry in &cfg.order {
        if let Some((inside, exit)) = (!absorbed.contains(entry)).then(|| tangle(b, cfg, entry, &is_fixed)).flatten() {
            absorbed.extend(inside.iter().copied());
            flatten(b, cfg, (entry, &inside, exit), &mut cases);
        }
    }
    cases
}

/// The blocks between `entry` and the first at which all its paths meet, in order, and that block.
fn tangle(
    func: &Function,
    cfg: &Cfg,
    entry: Block,
    is_fixed: &impl Fn(&Function, Value) -> bool,
) -> Option<(Vec<Block>, Block)> {
    let is_harmless = |&value: &Value| match func.op(value) {
        Op::Int(IntOp::UDiv | IntOp::SDiv | IntOp::URem | IntOp::SRem, _) | Op::Lane(_) | Op::PureCall(_) => false,
        op => op.is_pure() || is_fixed(func, value),
    };
    // By their places in the order, the blocks that edges have reached, and how many edges.
    let mut reached: BTreeMap<u32, usize> = BTreeMap::new();
    let (mut inside, mut block, mut size, mut has_store) = (Vec::new(), entry, 0, false);
    loop {
        let edges = func.blocks[block].terminator.edges();
        if edges.is_empty() || edges.iter().any(|edge| cfg.is_backward(block, edge.to)) {
            return None;
        }
        edges.iter().for_each(|edge| *reached.entry(cfg.position(edge.to)).or_default() += 1);
        let (position, arrivals) = reached.pop_first()?;
        block = cfg.order[position as usize];
        if reached.is_empty() {
            return has_store.then_some((inside, block));
        }
        let insts = &func.blocks[block].insts;
        size += insts.len() + 1;
        let is_small = insts.len() <= MAX_BLOCK && size <= MAX_TANGLE;
        if arrivals != cfg.preds[block].len() || !is_small || !insts.iter().all(is_harmless) {
            return None;
        }
        has_store |= insts.iter().any(|&value| matches!(func.op(value), Op::Store(_)));
        inside.push(block);
    }
}

/// The edges to one block, each with the condition under which it is taken.
type Arrivals = Vec<(Value, Vec<Value>)>;

fn flatten(b: &mut Builder, cfg: &Cfg, (entry, inside, exit): (Block, &[Block], Block), cases: &mut Cases) {
    b.block = entry;
    let mut arrivals: FxHashMap<Block, Arrivals> = FxHashMap::default();
    let always = b.bool(true);
    leave(b, entry, always, &mut arrivals);
    for &block in inside {
        let arrived = arrivals.remove(&block).unwrap_or_default();
        let never = b.bool(false);
        let is_active = arrived.iter().fold(never, |any, &(condition, _)| b.binary(IntOp::Or, any, condition));
        for (index, param) in std::mem::take(&mut b.func.blocks[block].params).into_iter().enumerate() {
            let chosen = choice(b, &arrived, index);
            b.func.alias(param, chosen);
            b.keep(param);
        }
        for value in std::mem::take(&mut b.func.blocks[block].insts) {
            if let (Op::Store(access), &[pointer, stored]) = (b.op(value), b.args(value)) {
                let old = b.load(access, pointer, 0, b.ty(stored));
                b.func.values[value].args[1] = b.select(is_active, stored, old);
            }
            b.keep(value);
        }
        leave(b, block, is_active, &mut arrivals);
    }
    let (arrived, params) = (&arrivals[&exit], b.blocks[exit].params.clone());
    let args: Vec<Value> = (0..params.len()).map(|index| choice(b, arrived, index)).collect();
    b.jump(exit, &args);
    for (index, param) in params.into_iter().enumerate().filter(|_| arrived.len() == cfg.preds[exit].len()) {
        if arrived.iter().all(|(_, args)| b.constant(args[index]).is_some()) {
            cases.insert(param, arrived.iter().map(|(condition, args)| (*condition, args[index])).collect());
        }
    }
}

fn leave(b: &mut Builder, block: Block, is_active: Value, arrivals: &mut FxHashMap<Block, Arrivals>) {
    let terminator = std::mem::take(&mut b.func.blocks[block].terminator);
    for (index, edge) in terminator.edges().iter().enumerate() {
        let condition = match terminator {
            Terminator::Branch(condition, _) => {
                let is_taken = b.binary_imm(IntOp::Xor, condition, index as u64);
                b.binary(IntOp::And, is_active, is_taken)
            }
            _ => is_active,
        };
        arrivals.entry(edge.to).or_default().push((condition, edge.args.clone()));
    }
}

fn choice(b: &mut Builder, arrived: &Arrivals, index: usize) -> Value {
    arrived[1..].iter().fold(arrived[0].1[index], |other, (condition, args)| b.select(*condition, args[index], other))
}
