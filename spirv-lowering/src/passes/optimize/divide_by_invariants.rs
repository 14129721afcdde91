//! Turns 32-bit division by a value that a loop does not change into multiplication by its reciprocal.
//!
//! ```text
//! loop:                         m = 0xffffffff / d
//!     q = udiv x, d     =>      loop:
//!                                   t = the high half of x * m
//!                                   q = x - t * d >= d ? t + 1 : t
//! ```
//!
//! `m * d` is at most `d` below 2³², so `t` is at most 1 below the quotient.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::analysis::Loops;
use crate::error::Result;
use crate::ir::*;

/// How deep an expression for the divisor may be, where the loop itself computes it.
const MAX_DEPTH: usize = 3;

pub fn run(func: Function) -> Result<Function> {
    let cfg = Cfg::new(&func);
    let is_wanted = |func: &Function, value: Value| {
        divides(func.op(value)) && func.ty(value) == Ty::I32 && func.constant(func.args(value)[1]).is_none()
    };
    if !func.insts(&cfg).any(|value| is_wanted(&func, value)) {
        return Ok(func);
    }
    let mut homes = SecondaryMap::new();
    for &block in &cfg.order {
        let data = &func.blocks[block];
        data.params.iter().chain(&data.insts).for_each(|&value| homes[value] = Some(block));
    }
    let loops = Loops::new(&cfg)?;
    let mut pass = Pass { b: Builder::edit(func), cfg: &cfg, loops, homes, preheaders: FxHashMap::default() };
    for &block in &cfg.order {
        for value in pass.b.reopen(block) {
            if is_wanted(&pass.b, value) {
                pass.replace(block, value);
            }
            pass.b.keep(value);
        }
    }
    simplify(&pass.b.finish()?)
}

fn divides(op: Op) -> bool {
    matches!(op, Op::Int(IntOp::UDiv | IntOp::SDiv | IntOp::URem | IntOp::SRem, _))
}

struct Pass<'a> {
    b: Builder,
    cfg: &'a Cfg,
    loops: Loops,
    /// The block that defines each value.
    homes: SecondaryMap<Value, Option<Block>>,
    preheaders: FxHashMap<Block, Block>,
}

impl Pass<'_> {
    fn is_outside(&self, value: Value, header: Block) -> bool {
        self.b.op(value).is_leaf() || self.homes[value].is_some_and(|home| !self.loops.contains(header, home))
    }

    fn is_invariant(&self, value: Value, header: Block, depth: usize) -> bool {
        let op = self.b.op(value);
        self.is_outside(value, header)
            || depth > 0
                && matches!(op, Op::Int(..) | Op::Cast(_) | Op::Math(_) | Op::Part(_))
                && !divides(op)
                && self.b.args(value).iter().all(|&arg| self.is_invariant(arg, header, depth - 1))
    }

    /// Computes an invariant value in the current block.
    fn recompute(&mut self, value: Value, header: Block) -> Value {
        if self.is_outside(value, header) {
            return value;
        }
        let args = Values::from_slice(self.b.args(value));
        let args: Values = args.into_iter().map(|arg| self.recompute(arg, header)).collect();
        // The loop may not have got as far as this, so nothing is known of its overflow.
        let op = match self.b.op(value) {
            Op::Int(op, _) => return self.b.binary(op, args[0], args[1]),
            op => op,
        };
        self.b.ins(op, self.b.ty(value), &args)
    }

    fn replace(&mut self, block: Block, division: Value) {
        let (Op::Int(op, _), &[dividend, divisor]) = (self.b.op(division), self.b.args(division)) else { return };
        let has_one_entry = |&header: &Block| self.cfg.preds[header].len() == 1 + self.cfg.back_edges(header).count();
        let around = self.loops.around(block).take_while(|&header| self.is_invariant(divisor, header, MAX_DEPTH));
        let Some(header) = around.filter(has_one_entry).last() else { return };
        let (from, edge) = self.cfg.preds[header][0];
        let is_signed = matches!(op, IntOp::SDiv | IntOp::SRem);

        self.b.block = *self.preheaders.entry(header).or_insert_with(|| self.b.func.split_edge(from, edge));
        let divisor = self.recompute(divisor, header);
        let b = &mut self.b;
        let (divisor, divisor_sign) = magnitude_and_sign(b, divisor, is_signed);
        // The division may be guarded against a divisor of 0, and this one is not.
        let (one, largest) = (b.word(1), b.word(u32::MAX));
        let nonzero = b.math(Math::UMax, &[divisor, one]);
        let reciprocal = b.binary(IntOp::UDiv, largest, nonzero);

        b.block = block;
        let (dividend, dividend_sign) = magnitude_and_sign(b, dividend, is_signed);
        let estimate = b.math(Math::UMulHi, &[dividend, reciprocal]);
        let whole = b.binary(IntOp::Mul, estimate, divisor);
        let rest = b.binary(IntOp::Sub, dividend, whole);
        let (magnitude, sign) = if matches!(op, IntOp::UDiv | IntOp::SDiv) {
            let (is_exact, next) = (b.compare(IntCompare::ULt, rest, divisor), b.binary_imm(IntOp::Add, estimate, 1));
            (b.select(is_exact, estimate, next), b.binary(IntOp::Xor, dividend_sign, divisor_sign))
        } else {
            // Where the difference wraps, it is the larger.
            let reduced = b.binary(IntOp::Sub, rest, divisor);
            (b.math(Math::UMin, &[rest, reduced]), dividend_sign)
        };
        let result = negate_where(b, magnitude, sign);
        b.func.alias(division, result);
    }
}

/// A sign is 0 or all ones.
fn magnitude_and_sign(b: &mut Builder, value: Value, is_signed: bool) -> (Value, Value) {
    let sign = if is_signed { b.binary_imm(IntOp::AShr, value, 31) } else { b.word(0) };
    (negate_where(b, value, sign), sign)
}

fn negate_where(b: &mut Builder, value: Value, sign: Value) -> Value {
    let flipped = b.binary(IntOp::Xor, value, sign);
    b.binary(IntOp::Sub, flipped, sign)
}
