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
use crate::analysis::PlainLoop;
use crate::context::Launch;
use crate::error::Result;
use crate::ir::*;

/// The most instructions that the rounds may have together.
const BUDGET: usize = 160;
/// Below this count, drivers do better on their own when they know it.
const LONG_COUNT: u64 = 64;
/// The most terms that are split off an index.
const MAX_TERMS: usize = 3;

/// `for (counter = ..; counter < bound; counter += step) body`.
struct Counted {
    plain: PlainLoop,
    compare: IntCompare,
    /// Its index among the header's parameters.
    counter: usize,
    bound: Value,
    step: Value,
    /// About how many rounds it runs, if that is a constant.
    count: Option<u64>,
}

pub fn run(func: Function, launch: &Launch) -> Result<Function> {
    let (is_gpu, is_specialised) = (!launch.target.features.is_software, !launch.variant.constants.is_empty());
    let loops = PlainLoop::all(&func, &Cfg::new(&func))?;
    let mut b = Builder::edit(func);

    // Later loops first: the edge into one may leave the header of the one before.
    for plain in loops.into_iter().rev() {
        let size = plain.insts(&b).count().max(1);
        let Some(counted) = (size <= BUDGET).then(|| Counted::of(&b, plain)).flatten() else { continue };
        let mut first = b.blocks[counted.plain.body[0]].insts.iter();
        let waits_for_memory = first.any(|&value| matches!(b.op(value), Op::Load(Access { space: Space::Global, .. })));
        let is_long = counted.count.is_none_or(|count| count >= LONG_COUNT);
        let rounds = match counted.count {
            // This pays only if `hoist-loads` can then move the loads past the branches.
            _ if counted.plain.has_branches() => {
                let pays = is_gpu && is_long && waits_for_memory && !counted.plain.writes_buffers(&b);
                if pays { (2 * BUDGET / size).min(4) } else { 1 }
            }
            None => (BUDGET / size).min(if waits_for_memory { 8 } else { 4 }),
            Some(_) if is_long && is_specialised && waits_for_memory => (2 * BUDGET / size).min(16),
            Some(_) => continue,
        };
        // Lanes with different counts spend more rounds in two loops than in one, and only a GPU wins that back.
        if rounds > 1 && (is_gpu || b.op(counted.bound).is_leaf()) {
            counted.unroll(&mut b, 1 << rounds.ilog2());
        }
    }
    simplify(&b.finish()?)
}

impl Counted {
    fn of(func: &Function, plain: PlainLoop) -> Option<Self> {
        let (data, entry) = (&func.blocks[plain.header], plain.entry);
        let (&[test], Terminator::Branch(condition, _)) = (&data.insts[..], &data.terminator) else { return None };
        let Terminator::Jump(back) = &func.blocks[plain.latch()].terminator else { return None };
        if *condition != test || matches!(data.unroll, Unroll::No | Unroll::Dispatch) {
            return None;
        }
        let (Op::IntCompare(compare), &[param, bound]) = (func.op(test), func.args(test)) else { return None };
        let counter = data.params.iter().position(|&other| other == param)?;
        let step = match (func.op(back.args[counter]), func.args(back.args[counter])) {
            (Op::Int(IntOp::Add, _), &[first, step] | &[step, first]) if first == param => step,
            _ => return None,
        };
        let is_fixed = |value: Value| {
            let mut blocks = plain.body.iter().map(|&block| &func.blocks[block]).chain([data]);
            !blocks.any(|block| block.params.contains(&value) || block.insts.contains(&value))
        };
        let is_ordered = !matches!(compare, IntCompare::Eq | IntCompare::Ne) && func.ty(param).bytes() >= 4;
        let start = func.blocks[entry.0].terminator.edges()[entry.1].args[counter];
        let count = match [start, bound, step].map(|value| func.constant(value)) {
            [Some(start), Some(bound), Some(step)] => {
                Some((bound.wrapping_sub(start) & func.ty(param).mask()) / step.max(1))
            }
            _ => None,
        };
        (is_ordered && is_fixed(bound) && is_fixed(step)).then_some(Counted {
            plain,
            compare,
            counter,
            bound,
            step,
            count,
        })
    }

    /// Makes `p[row + counter]` into `(p + row)[counter]`, and likewise for a longer sum or a counter that is
    /// subtracted. Folding then gives all the rounds one base and constant offsets, so they can also be coalesced.
    fn split_indices(&self, b: &mut Builder) {
        let counter = b.blocks[self.plain.header].params[self.counter];
        for value in b.reopen(self.plain.body[0]) {
            if let (Op::Offset(stride), &[pointer, index]) = (b.op(value), b.args(value))
                && let Some((others, sign)) = terms_beside(b, counter, index, MAX_TERMS)
            {
                let row = others
                    .into_iter()
                    .fold(pointer, |row, (term, sign)| b.offset(row, term, stride.wrapping_mul(sign)));
                let inst = &mut b.func.values[value];
                (inst.op, inst.args) = (Op::Offset(stride.wrapping_mul(sign)), Values::from_slice(&[row, counter]));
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
        let before = b.func.split_edge(self.plain.entry.0, self.plain.entry.1);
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
        let types: Vec<Ty> = b.blocks[self.plain.header].params.iter().map(|&param| b.ty(param)).collect();
        let params: Vec<Value> = types.into_iter().map(|ty| b.func.add_param(unrolled, ty)).collect();
        let (mut first, blocks) = (unrolled, [&[self.plain.header], &self.plain.body[..]].concat());
        for _ in 0..rounds {
            first = peel(&mut b.func, &blocks, first);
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
        let edges = [Edge { to: first, args: bounded }, Edge { to: self.plain.header, args: params }];
        b.terminate(Terminator::Branch(has_room, edges));
        b.func.blocks[self.plain.header].unroll = Unroll::No;
    }
}

/// If `sum` adds or subtracts `counter` and does not overflow: at most so many other terms, and the sign of each and of
/// the counter.
fn terms_beside(func: &Function, counter: Value, sum: Value, most: usize) -> Option<(Vec<(Value, i64)>, i64)> {
    if sum == counter {
        return Some((Vec::new(), 1));
    }
    let (Op::Int(op @ (IntOp::Add | IntOp::Sub), wrap), &[left, right]) = (func.op(sum), func.args(sum)) else {
        return None;
    };
    if most == 0 || (wrap != Wrap::NoSigned && func.ty(sum) != Ty::I64) {
        return None;
    }
    let (left, right) = ((left, 1), (right, if op == IntOp::Sub { -1 } else { 1 }));
    [(left, right), (right, left)].into_iter().find_map(|((part, factor), other)| {
        let (terms, sign) = terms_beside(func, counter, part, most - 1)?;
        let terms = terms.into_iter().map(|(term, sign)| (term, sign * factor));
        Some((std::iter::once(other).chain(terms).collect(), sign * factor))
    })
}
