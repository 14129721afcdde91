//! Legalises 64-bit integers, and so pointers, on devices that lack them: all arithmetic is done on two 32-bit halves.
//!
//! ```text
//!                            low = add x.low, y.low
//! z: i64 = add x, y    =>    high = add x.high, y.high, (low < y.low)
//!                            z = pack low, high
//! ```
//!
//! What remains of the type is only moved, joined and taken apart, and the writer makes it a vector of two words.

use crate::Target;
use crate::error::{Error, Result};
use crate::ir::*;
use crate::passes::optimize::value_numbering;

pub fn run(func: Function, target: &Target) -> Result<Function> {
    if target.features.int64 {
        return Ok(func);
    }
    let split = rewrite(&func, |b, value, args| {
        let (op, ty) = (func.op(value), func.ty(value));
        if ty != Ty::I64 && args.first().is_none_or(|&arg| b.ty(arg) != Ty::I64) {
            return Ok(None);
        }
        let mut w = PairBuilder(b);
        let pairs: Vec<Pair> = args.iter().filter_map(|&arg| w.split(arg)).collect();
        let pair = match op {
            Op::Int(op, _) => w.binary(op, pairs[0], pairs[1]),
            Op::IntCompare(compare) => return Ok(Some(w.compare(compare, pairs[0], pairs[1]))),
            Op::Select => w.select(args[0], pairs[0], pairs[1]),
            Op::Cast(Cast::SExt) => w.sign_extend(args[0]),
            Op::Cast(Cast::ZExt) => [w.0.zext(args[0], Ty::I32), w.0.word(0)],
            Op::Cast(Cast::Trunc) => return Ok(Some(w.0.zext(pairs[0][0], ty))),
            Op::Part(byte) => {
                let count = w.0.word(8 * u32::from(byte));
                let [low, _] = w.shift(IntOp::LShr, pairs[0], count);
                return Ok(Some(w.0.zext(low, ty)));
            }
            Op::Math(math) => {
                let less = if matches!(math, Math::SMin | Math::SMax) { IntCompare::SLt } else { IntCompare::ULt };
                let (less, first) =
                    (w.compare(less, pairs[0], pairs[1]), usize::from(matches!(math, Math::SMax | Math::UMax)));
                w.select(less, pairs[first], pairs[1 - first])
            }
            Op::Offset(stride) => {
                let index = pairs.get(1).copied().unwrap_or_else(|| w.sign_extend(args[1]));
                let bytes = match stride {
                    1.. if stride.count_ones() == 1 => {
                        let count = w.0.word(stride.ilog2());
                        w.shift(IntOp::Shl, index, count)
                    }
                    _ => {
                        let stride = [w.0.word(stride as u32), w.0.word((stride >> 32) as u32)];
                        w.binary(IntOp::Mul, index, stride)
                    }
                };
                w.binary(IntOp::Add, pairs[0], bytes)
            }
            Op::Cast(Cast::SToF | Cast::UToF | Cast::FToS | Cast::FToU) => {
                return Err(Error::Unsupported(
                    "this conversion of a long, on a device without 64-bit integers".into(),
                ));
            }
            _ => return Ok(None),
        };
        Ok(Some(b.pack(pair[0], pair[1])))
    })?;
    // Most pairs are joined only to be taken apart again.
    value_numbering::run(split)
}

/// The low half, then the high one.
type Pair = [Value; 2];

/// Builds arithmetic on pairs.
struct PairBuilder<'a>(&'a mut Builder);

impl PairBuilder<'_> {
    fn split(&mut self, value: Value) -> Option<Pair> {
        (self.0.ty(value) == Ty::I64).then(|| [0, 4].map(|byte| self.0.part(value, byte, Ty::I32)))
    }

    fn sign_extend(&mut self, value: Value) -> Pair {
        let low = self.0.sext(value, Ty::I32);
        [low, self.0.binary_imm(IntOp::AShr, low, 31)]
    }

    fn select(&mut self, condition: Value, if_true: Pair, if_false: Pair) -> Pair {
        [0, 1].map(|half| self.0.select(condition, if_true[half], if_false[half]))
    }

    fn compare(&mut self, compare: IntCompare, x: Pair, y: Pair) -> Value {
        use IntCompare::*;
        let b = &mut *self.0;
        let (on_high, on_low) = match compare {
            Eq | Ne => {
                let [low, high] = [0, 1].map(|half| b.compare(compare, x[half], y[half]));
                return b.binary(if compare == Eq { IntOp::And } else { IntOp::Or }, low, high);
            }
            ULt | ULe => (ULt, compare),
            SLt => (SLt, ULt),
            SLe => (SLt, ULe),
        };
        let (tie, low, high) =
            (b.compare(Eq, x[1], y[1]), b.compare(on_low, x[0], y[0]), b.compare(on_high, x[1], y[1]));
        b.select(tie, low, high)
    }

    fn binary(&mut self, op: IntOp, x: Pair, y: Pair) -> Pair {
        use IntOp::*;
        let b = &mut *self.0;
        match op {
            And | Or | Xor => [0, 1].map(|half| b.binary(op, x[half], y[half])),
            Add | Sub => {
                let [low, high] = [0, 1].map(|half| b.binary(op, x[half], y[half]));
                let carry = if op == Add {
                    b.compare(IntCompare::ULt, low, y[0])
                } else {
                    b.compare(IntCompare::ULt, x[0], y[0])
                };
                let carry = b.bool_to_int(carry, Ty::I32);
                [low, b.binary(op, high, carry)]
            }
            Mul => {
                let (first, second) = (b.binary(Mul, x[0], y[1]), b.binary(Mul, x[1], y[0]));
                let (crossed, carried) = (b.binary(Add, first, second), b.math(Math::UMulHi, &[x[0], y[0]]));
                [b.binary(Mul, x[0], y[0]), b.binary(Add, crossed, carried)]
            }
            Shl | LShr | AShr => self.shift(op, x, y[0]),
            UDiv | URem => self.divide(x, y)[usize::from(op == URem)],
            SDiv | SRem => {
                let [x_sign, y_sign] = [x, y].map(|[_, high]| b.binary_imm(AShr, high, 31));
                let sign = if op == SDiv { b.binary(Xor, x_sign, y_sign) } else { x_sign };
                let (x, y) = (self.apply_sign(x, x_sign), self.apply_sign(y, y_sign));
                let size = self.divide(x, y)[usize::from(op == SRem)];
                self.apply_sign(size, sign)
            }
        }
    }

    /// Negates `x` if `sign` is all ones.
    fn apply_sign(&mut self, x: Pair, sign: Value) -> Pair {
        let flipped = self.binary(IntOp::Xor, x, [sign; 2]);
        self.binary(IntOp::Sub, flipped, [sign; 2])
    }

    fn shift(&mut self, op: IntOp, [low, high]: Pair, count: Value) -> Pair {
        use IntOp::*;
        let b = &mut *self.0;
        // Bits leave `source` and enter `sink`.
        let (source, sink, within, back) = if op == Shl { (low, high, Shl, LShr) } else { (high, low, LShr, Shl) };
        let (small, word) = (b.binary_imm(And, count, 31), b.binary_imm(And, count, 32));
        let crossing = match b.constant(small) {
            Some(0) => small,
            Some(small) => b.binary_imm(back, source, 32 - small),
            // In two steps, since a shift by 32 is undefined.
            None => {
                let (once, rest) = (b.binary_imm(back, source, 1), b.binary_imm(Xor, small, 31));
                b.binary(back, once, rest)
            }
        };
        let (moved_source, moved_sink) = (b.binary(op, source, small), b.binary(within, sink, small));
        let moved_sink = b.binary(Or, moved_sink, crossing);
        let fill = if op == AShr { b.binary_imm(AShr, source, 31) } else { b.word(0) };
        let is_far = b.compare_imm(IntCompare::Ne, word, 0);
        let [source, sink] = self.select(is_far, [fill, moved_source], [moved_source, moved_sink]);
        if op == Shl { [source, sink] } else { [sink, source] }
    }

    /// The quotient and the remainder: by one instruction each if both operands fit a word, else a bit at a time.
    fn divide(&mut self, x: Pair, y: Pair) -> [Pair; 2] {
        let b = &mut *self.0;
        let [short, long, step, done] = [(); 4].map(|()| b.new_block());
        let (zero, one, high_bits) = (b.word(0), b.word(1), b.binary(IntOp::Or, x[1], y[1]));
        let fits = b.compare_imm(IntCompare::Eq, high_bits, 0);
        b.branch(fits, short, long);
        b.block = short;
        let (quotient, remainder) = (b.binary(IntOp::UDiv, x[0], y[0]), b.binary(IntOp::URem, x[0], y[0]));
        b.jump(done, &[quotient, zero, remainder, zero]);
        b.block = long;
        b.jump(step, &[x[0], x[1], zero, zero, zero]);

        // The dividend is shifted out of one pair and into the other, and the quotient's bits take its place.
        b.block = step;
        let [q_low, q_high, r_low, r_high, round] = [(); 5].map(|()| b.func.add_param(step, Ty::I32));
        let (top, overflows) = (b.binary_imm(IntOp::LShr, q_high, 31), b.compare_imm(IntCompare::SLt, r_high, 0));
        let (mut quotient, mut remainder) =
            (self.shift(IntOp::Shl, [q_low, q_high], one), self.shift(IntOp::Shl, [r_low, r_high], one));
        remainder[0] = self.0.binary(IntOp::Or, remainder[0], top);
        let (reaches, reduced) = (self.compare(IntCompare::ULe, y, remainder), self.binary(IntOp::Sub, remainder, y));
        let subtracts = self.0.binary(IntOp::Or, reaches, overflows);
        let remainder = self.select(subtracts, reduced, remainder);
        let b = &mut *self.0;
        let bit = b.bool_to_int(subtracts, Ty::I32);
        quotient[0] = b.binary(IntOp::Or, quotient[0], bit);
        let (state, next) = ([quotient, remainder].concat(), b.binary_imm(IntOp::Add, round, 1));
        let again = b.compare_imm(IntCompare::ULt, next, 64);
        b.terminate(Terminator::Branch(
            again,
            [Edge { to: step, args: [&state[..], &[next]].concat() }, Edge { to: done, args: state }],
        ));
        b.block = done;
        [(); 2].map(|()| [(); 2].map(|()| b.func.add_param(done, Ty::I32)))
    }
}
