//! Gives a loop that only loads and computes one slow path for all its rounds. Sums of products spend their time in
//! such loops, where a branch in each round would cost more than the arithmetic.
//!
//! ```text
//! for i in 0..n:                 suspect = tiny(first)
//!     s += a[i] * b[i]           for i in 0..n:
//!                         =>         s += a[i] * b[i];  suspect |= tiny(a[i]) | tiny(b[i])
//!                                if suspect: s = first, and run the original loop
//! ```
//!
//! The original then gets its tests and slow paths like any other code.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashSet;

use super::bitwise;
use super::bounds::{Bounds, Operation};
use super::guard::Guard;
use crate::analysis::short_loops;
use crate::error::Result;
use crate::ir::*;
use crate::passes::optimize::demote;
use crate::passes::optimize::peel::peel;

/// The doubles that go from round to round are kept to multiples of the last bit of 2 to this power. Sums of products
/// of tested inputs stay so, and need no test of their own.
const CARRIED_FLOOR: i32 = -848;

/// Drivers unroll constant loops up to about this many instructions. The tests must not be what stops them.
const UNROLLED_BY_DRIVER: usize = 1024;

/// Puts a fast copy in front of each such loop, and returns the blocks that still need slow paths. Values that leave a
/// loop do so through private variables, which promotion must remove.
pub fn speculate(b: &mut Builder, bounds: &mut SecondaryMap<Value, Bounds>) -> Result<Vec<Block>> {
    let cfg = Cfg::new(b);
    let mut bodies: Vec<Vec<Block>> = cfg.order.iter().filter_map(|&block| straight_loop(b, &cfg, block)).collect();
    bodies.retain(|body| can_start_again(b, bounds, body));
    if bodies.is_empty() {
        return Ok(cfg.order);
    }
    let short_loops = short_loops(b, &cfg, &bodies, UNROLLED_BY_DRIVER)?;
    let mut headers: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
    let mut entries = Vec::new();
    for body in &bodies {
        body.iter().for_each(|&block| headers[block] = Some(body[0]));
        let (from, edge) = cfg.preds[body[0]][0];
        entries.push(b.func.split_edge(from, edge));
    }
    let cfg = Cfg::new(b);
    demote::to_variables(b, &cfg, |home, user| headers[home].is_some() && headers[home] != headers[user]);
    for (body, entry) in bodies.iter().zip(entries) {
        let copy = copy_loop(b, bounds, body);
        guard_loop(b, bounds, &copy, entry);
        let wish = std::mem::replace(&mut b.func.blocks[body[0]].unroll, Unroll::No);
        if wish == Unroll::Unspecified && short_loops.contains(&body[0]) {
            b.func.blocks[copy[0]].unroll = Unroll::Yes;
        }
    }
    Ok(cfg.order)
}

/// The blocks of the loop that `header` heads, in order, if it has one way in and no branches but its exits.
fn straight_loop(func: &Function, cfg: &Cfg, header: Block) -> Option<Vec<Block>> {
    let &[_, (latch, _)] = &cfg.preds[header][..] else { return None };
    if !cfg.is_backward(latch, header) {
        return None;
    }
    let mut body = vec![latch];
    while let Some(&block) = body.last().filter(|&&block| block != header) {
        let &[(before, _)] = &cfg.preds[block][..] else { return None };
        if !func.blocks[block].params.is_empty() {
            return None;
        }
        body.push(before);
    }
    body.reverse();
    Some(body)
}

/// Whether a loop may go wrong, and does no harm if it does: it has no effect, and no doubtful result decides where it
/// loads or when it ends.
fn can_start_again(func: &Function, bounds: &SecondaryMap<Value, Bounds>, body: &[Block]) -> bool {
    let insts = || body.iter().flat_map(|&block| func.blocks[block].insts.iter().copied());
    let is_unsafe = |&value: &Value| Operation::of(func, value).is_some_and(|it| !it.is_safe_at(func, bounds, value));
    let mut doubtful: FxHashSet<Value> = insts().filter(is_unsafe).collect();
    let terminators = || body.iter().map(|&block| &func.blocks[block].terminator);
    let back_edges = || terminators().flat_map(Terminator::edges).filter(|edge| edge.to == body[0]);
    // Each pass follows the doubt through one more round. A loop that needs many is left alone.
    for _ in 0..8 {
        let count = doubtful.len();
        for (&param, arg) in back_edges().flat_map(|edge| func.blocks[edge.to].params.iter().zip(&edge.args)) {
            doubtful.extend(doubtful.contains(arg).then_some(param));
        }
        for value in insts() {
            let (op, has_doubtful_operand) =
                (func.op(value), func.args(value).iter().any(|arg| doubtful.contains(arg)));
            if op.has_effect() || has_doubtful_operand && !op.is_pure() {
                return false;
            }
            doubtful.extend(has_doubtful_operand.then_some(value));
        }
        if doubtful.len() == count {
            return count > 0 && !terminators().flat_map(Terminator::operands).any(|it| doubtful.contains(it));
        }
    }
    false
}

/// Returns the blocks of a copy that nothing leads to yet.
fn copy_loop(b: &mut Builder, bounds: &mut SecondaryMap<Value, Bounds>, body: &[Block]) -> Vec<Block> {
    let (count, header) = (b.blocks.len(), b.blocks.next_key());
    peel(&mut b.func, body, header);
    let copy: Vec<Block> = b.blocks.keys().skip(count).collect();
    for (&original, &copied) in body.iter().zip(&copy) {
        for (&original, &copied) in b.blocks[original].insts.iter().zip(&b.blocks[copied].insts) {
            bounds[copied] = bounds[original];
        }
    }
    copy
}

/// Sends `entry` to the copy, and from its exits back to where `entry` led if a test has failed.
fn guard_loop(b: &mut Builder, bounds: &SecondaryMap<Value, Bounds>, body: &[Block], entry: Block) {
    let (header, start_again) = (body[0], b.blocks[entry].terminator.edges()[0].clone());
    let carry = |b: &mut Builder, guard: &mut Guard, mut args: Vec<Value>| {
        for &arg in &args {
            if b.ty(arg) == Ty::F64 && !guard.bounds(arg).is_as_coarse_as(Bounds::above(CARRIED_FLOOR)) {
                guard.require(b, arg, CARRIED_FLOOR, Bounds::default().ceiling);
            }
        }
        args.push(guard.is_suspect);
        Edge { to: header, args }
    };
    b.block = entry;
    let mut guard = Guard::new(b.bool(false), bounds);
    let first_round = carry(b, &mut guard, start_again.args.clone());
    b.terminate(Terminator::Jump(first_round));

    let mut guard = Guard::new(b.func.add_param(header, Ty::Bool), bounds);
    for &param in &b.blocks[header].params {
        guard.assume(param, Bounds::above(CARRIED_FLOOR).after_sums());
    }
    let mut inside = EntitySet::new();
    inside.extend(body.iter().copied());
    for &block in body {
        for value in b.reopen(block) {
            if let Some(operation) = Operation::of(b, value) {
                let operands = Values::from_slice(b.args(value));
                let result = guard.cover(b, operation, &operands);
                guard.assume(value, result);
            }
            bitwise::keep_corrected(b, bounds, value);
        }
        let mut terminator = b.blocks[block].terminator.clone();
        for edge in terminator.edges_mut() {
            if edge.to == header {
                *edge = carry(b, &mut guard, std::mem::take(&mut edge.args));
            } else if !inside.contains(edge.to) {
                let verdict = b.new_block();
                let onward = std::mem::replace(edge, Edge::to(verdict));
                b.func.blocks[verdict].terminator = Terminator::Branch(guard.is_suspect, [start_again.clone(), onward]);
            }
        }
        b.terminate(terminator);
    }
}
