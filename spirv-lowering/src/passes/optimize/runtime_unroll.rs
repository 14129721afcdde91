//! Run-time unrolling: runs small counted loops several rounds at a time, when the count is not a constant.
//!
//! ```text
//! while i < n:              while i < n - 3:
//!     body(i); i++    =>        body(i); body(i + 1); body(i + 2); body(i + 3); i += 4
//!                           while i < n:
//!                               body(i); i++
//! ```
//!
//! The rounds' loads can then be in flight together, and share their address arithmetic. The specialised tier does the
//! same to long loops that load, whose count it knows, since that lets their loads be coalesced.

use super::peel::peel;
use crate::context::Launch;
use crate::error::Result;
use crate::ir::*;

/// The most instructions that the rounds may have together.
const BUDGET: usize = 160;
/// Below this count, drivers do better on their own when they know it.
const LONG_COUNT: u64 = 64;

/// `for (counter = ..; counter < bound; counter += step) body`, with a body of one block.
struct Counted {
    header: Block,
    body: Block,
    /// The edge into the loop.
    entry: (Block, usize),
    compare: IntCompare,
    /// Its index among the header's parameters.
    counter: usize,
    bound: Value,
    step: Value,
    /// About how many rounds it runs, if that is a constant.
    count: Option<u64>,
}

pub fn run(func: Function, launch: &Launch) -> Result<Function> {
    let (target, is_specialised) = (launch.target, !launch.variant.constants.is_empty());
    let cfg = Cfg::new(&func);
    let mut b = Builder::edit(func);

    // Later loops first: the edge into one may leave the header of the one before.
    for &header in cfg.order.iter().rev() {
        let Some(counted) = Counted::of(&b, &cfg, header) else { continue };
        let insts = &b.blocks[counted.body].insts;
        let waits_for_memory =
            insts.iter().any(|&value| matches!(b.op(value), Op::Load(Access { space: Space::Global, .. })));
        let rounds = match counted.count {
            None => (BUDGET / insts.len().max(1)).min(if waits_for_memory { 8 } else { 4 }),
            Some(LONG_COUNT..) if is_specialised && waits_for_memory => (2 * BUDGET / insts.len()).min(16),
            Some(_) => continue,
        };
        // Lanes with different counts spend more rounds in two loops than in one, and only a GPU wins that back.
        if rounds > 1 && (!target.features.is_software || b.op(counted.bound).is_leaf()) {
            counted.unroll(&mut b, 1 << rounds.ilog2());
        }
    }
    simplify(&b.finish()?)
}

impl Counted {
    fn of(func: &Function, cfg: &Cfg, header: Block) -> Option<Self> {
        let data = &func.blocks[header];
        let (&[entry, (body, _)], &[test]) = (&cfg.preds[header][..], &data.insts[..]) else { return None };
        let Terminator::Branch(condition, [onward, _]) = &data.terminator else { return None };
        let Terminator::Jump(back) = &func.blocks[body].terminator else { return None };
        let insts = &func.blocks[body].insts;
        let is_plain = |&value: &Value| {
            func.op(value).is_pure() || matches!(func.op(value), Op::Load(_) | Op::Store(_) | Op::Atomic(..))
        };
        if *condition != test
            || onward.to != body
            || matches!(data.unroll, Unroll::No | Unroll::Dispatch)
            || insts.len() > BUDGET
            || !insts.iter().all(is_plain)
        {
            return None;
        }
        let (Op::IntCompare(compare), &[param, bound]) = (func.op(test), func.args(test)) else { return None };
        let counter = data.params.iter().position(|&other| other == param)?;
        let step = match (func.op(back.args[counter]), func.args(back.args[counter])) {
            (Op::Int(IntOp::Add, _), &[first, step] | &[step, first]) if first == param => step,
            _ => return None,
        };
        let is_fixed = |value: Value| {
            ![&data.params, &data.insts, &func.blocks[body].params, insts]
                .iter()
                .any(|defined| defined.contains(&value))
        };
        let is_ordered = !matches!(compare, IntCompare::Eq | IntCompare::Ne) && func.ty(param).bytes() >= 4;
        let start = func.blocks[entry.0].terminator.edges()[entry.1].args[counter];
        let count = match [start, bound, step].map(|value| func.constant(value)) {
            [Some(start), Some(bound), Some(step)] => {
                Some((bound.wrapping_sub(start) & func.ty(param).mask()) / step.max(1))
            }
            _ => None,
        };
        let counted = Counted { header, body, entry, compare, counter, bound, step, count };
        (is_ordered && is_fixed(bound) && is_fixed(step)).then_some(counted)
    }

    /// Makes `p[row + counter]` into `(p + row)[counter]`. Folding does so in the rounds that add a constant to the
    /// counter, and the first must have the same base as those to be coalesced with them.
    fn split_indices(&self, b: &mut Builder) {
        let counter = b.blocks[self.header].params[self.counter];
        for value in b.reopen(self.body) {
            if let (Op::Offset(stride), &[pointer, index]) = (b.op(value), b.args(value))
                && let (Op::Int(IntOp::Add, wrap), &[left, right]) = (b.op(index), b.args(index))
                && (wrap == Wrap::NoSigned || b.ty(index) == Ty::I64)
                && (left == counter || right == counter)
                && b.constant(right).is_none()
            {
                let row = b.offset(pointer, if left == counter { right } else { left }, stride);
                b.func.values[value].args = Values::from_slice(&[row, counter]);
            }
            b.keep(value);
        }
    }

    fn unroll(&self, b: &mut Builder, rounds: u64) {
        if b.constant(self.step) == Some(1) {
            self.split_indices(b);
        }
        let ty = b.ty(self.bound);
        let is_signed = matches!(self.compare, IntCompare::SLt | IntCompare::SLe);
        let before = b.func.split_edge(self.entry.0, self.entry.1);
        b.block = before;

        // Below this limit all the rounds would pass their tests. Where computing it would overflow, nothing is below.
        let least = b.int(ty, if is_signed { ty.sign_bit() } else { 0 });
        let reach = b.binary_imm(IntOp::Mul, self.step, rounds - 1);
        let floor = b.binary(IntOp::Add, least, reach);
        let raised = b.math(if is_signed { Math::SMax } else { Math::UMax }, &[self.bound, floor]);
        let limit = b.binary(IntOp::Sub, raised, reach);
        let step_is_small = b.compare_imm(IntCompare::ULt, self.step, ty.sign_bit() / rounds);
        let limit = b.select(step_is_small, limit, least);

        let unrolled = b.new_block();
        let types: Vec<Ty> = b.blocks[self.header].params.iter().map(|&param| b.ty(param)).collect();
        let params: Vec<Value> = types.into_iter().map(|ty| b.func.add_param(unrolled, ty)).collect();
        let mut first = unrolled;
        for _ in 0..rounds {
            first = peel(&mut b.func, &[self.header, self.body], first);
            let terminator = &mut b.func.blocks[first].terminator;
            *terminator = Terminator::Jump(terminator.edges()[0].clone());
        }
        b.func.blocks[before].terminator.edges_mut()[0].to = unrolled;
        b.block = unrolled;
        let has_room =
            b.compare(if is_signed { IntCompare::SLt } else { IntCompare::ULt }, params[self.counter], limit);
        let mut bounded = params.clone();
        if let (Some(_), Some(bound @ ..0x4000_0000), Ty::I32, false) =
            (self.count, b.constant(self.bound), ty, is_signed)
        {
            // This changes nothing, but shows that unsigned sums with the counter do not wrap.
            bounded[self.counter] = b.binary_imm(IntOp::And, params[self.counter], bound.next_power_of_two() - 1);
        }
        let edges = [Edge { to: first, args: bounded }, Edge { to: self.header, args: params }];
        b.terminate(Terminator::Branch(has_room, edges));
        b.func.blocks[self.header].unroll = Unroll::No;
    }
}
