//! 128-bit integers, as arrays of two 64-bit halves with the low one first.
//!
//! Clang gives `long long` this width in OpenCL, so any expression with a literal such as `1ULL` has it. The high half
//! is then rarely used, and lowering drops it.

use spirv::{Op, OpenclStd100Op};

use super::{Builder, Value};
use crate::llvm::{Access, Comparison, Operator};
use crate::types::Type;

impl Builder {
    pub fn halves(&mut self, value: Value) -> [Value; 2] {
        [0, 1].map(|index| self.op_with_literals(Op::CompositeExtract, Type::I64, &[value.id, index]))
    }

    pub fn join_halves(&mut self, low: Value, high: Value) -> Value {
        self.op(Op::CompositeConstruct, Type::I128, &[low, high])
    }

    pub(super) fn wide_binary(&mut self, operator: Operator, left: Value, right: Value) -> Value {
        match operator {
            Operator::Add | Operator::Sub | Operator::And | Operator::Or | Operator::Xor => {
                self.wide_by_halves(operator, left, right)
            }
            Operator::Mul => self.wide_multiply(left, right),
            Operator::Shl | Operator::LShr | Operator::AShr => self.wide_shift(operator, left, right),
            Operator::UDiv | Operator::URem => self.wide_divide(operator, left, right),
            Operator::SDiv | Operator::SRem => {
                let (left_is_negative, right_is_negative) = (self.is_negative(left), self.is_negative(right));
                let (left, right) = (self.negate_if(left_is_negative, left), self.negate_if(right_is_negative, right));
                let (unsigned, result_is_negative) = match operator {
                    Operator::SDiv => (Operator::UDiv, self.binary(Operator::Xor, left_is_negative, right_is_negative)),
                    _ => (Operator::URem, left_is_negative),
                };
                let magnitude = self.wide_divide(unsigned, left, right);
                self.negate_if(result_is_negative, magnitude)
            }
        }
    }

    fn wide_by_halves(&mut self, operator: Operator, left: Value, right: Value) -> Value {
        let ([left_low, left_high], [right_low, right_high]) = (self.halves(left), self.halves(right));
        let low = self.binary(operator, left_low, right_low);
        let high = self.binary(operator, left_high, right_high);
        let carries = match operator {
            Operator::Add => self.compare(Comparison::ULt, low, left_low),
            Operator::Sub => self.compare(Comparison::ULt, left_low, right_low),
            _ => return self.join_halves(low, high),
        };
        let carry = self.resize(carries, Type::I64, false);
        let high = self.binary(operator, high, carry);
        self.join_halves(low, high)
    }

    fn wide_multiply(&mut self, left: Value, right: Value) -> Value {
        let ([left_low, left_high], [right_low, right_high]) = (self.halves(left), self.halves(right));
        let low = self.binary(Operator::Mul, left_low, right_low);
        let mut high = self.standard(OpenclStd100Op::u_mul_hi, Type::I64, &[left_low, right_low]);
        for (first, second) in [(left_low, right_high), (left_high, right_low)] {
            let product = self.binary(Operator::Mul, first, second);
            high = self.binary(Operator::Add, high, product);
        }
        self.join_halves(low, high)
    }

    fn wide_shift(&mut self, operator: Operator, value: Value, count: Value) -> Value {
        let ([low, high], [count, _]) = (self.halves(value), self.halves(count));
        // Bits leave the `source` half and enter the `target` half.
        let (source, target, forward, backward) = match operator {
            Operator::Shl => (low, high, Operator::Shl, Operator::LShr),
            _ => (high, low, Operator::LShr, Operator::Shl),
        };
        let within_half = self.binary_with(Operator::And, count, 63);
        let shifted_source = self.binary(operator, source, within_half);
        let shifted_target = self.binary(forward, target, within_half);

        // The bits that cross are shifted back by 64 - n. That takes two steps, because n may be 0.
        let remaining = self.binary_with(Operator::Xor, within_half, 63);
        let crossing = self.binary_with(backward, source, 1);
        let crossing = self.binary(backward, crossing, remaining);
        let shifted_target = self.binary(Operator::Or, shifted_target, crossing);

        let is_long = self.compare_with(Comparison::UGe, count, 64);
        let fill = if operator == Operator::AShr { self.binary_with(operator, high, 63) } else { self.zero(Type::I64) };
        let target = self.select(is_long, shifted_source, shifted_target);
        let source = self.select(is_long, fill, shifted_source);
        if operator == Operator::Shl { self.join_halves(source, target) } else { self.join_halves(target, source) }
    }

    /// The unsigned quotient or remainder. Operands that fit in 64 bits, as nearly all do, take one instruction.
    fn wide_divide(&mut self, operator: Operator, left: Value, right: Value) -> Value {
        let ([left_low, left_high], [right_low, right_high]) = (self.halves(left), self.halves(right));
        let high_bits = self.binary(Operator::Or, left_high, right_high);
        let both_fit = self.compare_with(Comparison::Eq, high_bits, 0);
        self.choose(both_fit, Type::I128, |builder, both_fit| {
            if both_fit {
                let result = builder.binary(operator, left_low, right_low);
                return builder.resize(result, Type::I128, false);
            }
            let (quotient, remainder) = builder.long_division(left, right);
            if operator == Operator::UDiv { quotient } else { remainder }
        })
    }

    /// One bit a round. The dividend leaves `quotient` at the top as the result enters at the bottom.
    fn long_division(&mut self, dividend: Value, divisor: Value) -> (Value, Value) {
        let plain = Access::default();
        let (quotient, remainder) = (self.local_variable(Type::I128), self.local_variable(Type::I128));
        let (zero, rounds) = (self.zero(Type::I128), self.word(128));
        self.store(quotient, dividend, plain);
        self.store(remainder, zero, plain);
        self.repeat(rounds, |builder, _| {
            let (bits, rest) = (builder.load(Type::I128, quotient, plain), builder.load(Type::I128, remainder, plain));
            let next_bit = builder.binary_with(Operator::LShr, bits, 127);
            let rest = builder.binary_with(Operator::Shl, rest, 1);
            let rest = builder.binary(Operator::Or, rest, next_bit);

            let fits = builder.compare(Comparison::UGe, rest, divisor);
            let reduced = builder.binary(Operator::Sub, rest, divisor);
            let rest = builder.select(fits, reduced, rest);
            builder.store(remainder, rest, plain);

            let result_bit = builder.resize(fits, Type::I128, false);
            let bits = builder.binary_with(Operator::Shl, bits, 1);
            let bits = builder.binary(Operator::Or, bits, result_bit);
            builder.store(quotient, bits, plain);
        });
        (self.load(Type::I128, quotient, plain), self.load(Type::I128, remainder, plain))
    }

    /// The high halves decide, unless they are equal. The low halves have no sign.
    pub(super) fn wide_compare(&mut self, comparison: Comparison, left: Value, right: Value) -> Value {
        let ([left_low, left_high], [right_low, right_high]) = (self.halves(left), self.halves(right));
        let unsigned = match comparison {
            Comparison::SGt => Comparison::UGt,
            Comparison::SGe => Comparison::UGe,
            Comparison::SLt => Comparison::ULt,
            Comparison::SLe => Comparison::ULe,
            unsigned => unsigned,
        };
        let by_low = self.compare(unsigned, left_low, right_low);
        let by_high = self.compare(comparison, left_high, right_high);
        let is_tied = self.compare(Comparison::Eq, left_high, right_high);
        self.select(is_tied, by_low, by_high)
    }

    /// Converts an unsigned 128-bit integer to `float` or `double`, rounding once.
    pub(super) fn wide_to_float(&mut self, value: Value, ty: Type) -> Value {
        let [_, high] = self.halves(value);
        let (leading_zeros, all) = (self.standard(OpenclStd100Op::clz, Type::I64, &[high]), self.int(Type::I64, 64));
        let excess = self.binary(Operator::Sub, all, leading_zeros);
        let count = self.resize(excess, Type::I128, false);

        // Keep the top 64 bits, and set the lowest if any of those dropped was set.
        let top = self.binary(Operator::LShr, value, count);
        let restored = self.binary(Operator::Shl, top, count);
        let is_inexact = self.compare(Comparison::Ne, restored, value);
        let (top, sticky) = (self.resize(top, Type::I64, false), self.resize(is_inexact, Type::I64, false));
        let top = self.binary(Operator::Or, top, sticky);

        let (rounded, exponent) = (self.op(Op::ConvertUToF, ty, &[top]), self.resize(excess, Type::I32, false));
        self.standard(OpenclStd100Op::ldexp, ty, &[rounded, exponent])
    }

    /// Converts a `float` or a `double` that is not negative. Each step is exact.
    pub(super) fn float_to_wide(&mut self, value: Value) -> Value {
        let (up, down) = (self.float(value.ty, 2f64.powi(64)), self.float(value.ty, 2f64.powi(-64)));
        let scaled = self.op(Op::FMul, value.ty, &[value, down]);
        let high = self.standard(OpenclStd100Op::trunc, value.ty, &[scaled]);
        let taken = self.op(Op::FMul, value.ty, &[high, up]);
        let low = self.op(Op::FSub, value.ty, &[value, taken]);
        let [low, high] = [low, high].map(|half| self.op(Op::ConvertFToU, Type::I64, &[half]));
        self.join_halves(low, high)
    }
}
