//! Arithmetic on integers of any width up to 128 bits.
//!
//! SPIR-V has 8, 16, 32 and 64 bits, and `wide` adds 128. One bit is a boolean. Any other width, which Clang uses for
//! bit fields, `_BitInt` and checked arithmetic, is *carried* in the next wider of those, with its spare bits zero.

use spirv::Op;

use super::{Builder, Value};
use crate::llvm::{Comparison, Operator};
use crate::types::Type;

impl Builder {
    /// Whether SPIR-V has this integer type, or vector of integers, as it is.
    pub fn is_native(&self, ty: Type) -> bool {
        self.types.is_int(ty) && matches!(self.types.bits(ty), 8 | 16 | 32 | 64)
    }

    fn carrier(&mut self, ty: Type) -> Type {
        let lane = self.types.int(self.types.bits(ty).next_power_of_two().max(8));
        self.types.shaped_like(ty, lane)
    }

    /// The same number as a value of its carrier type.
    pub fn carried(&mut self, value: Value, signed: bool) -> Value {
        let carrier = self.carrier(value.ty);
        let width = self.types.bits(value.ty);
        if width == 1 {
            let (one, zero) = (self.int(carrier, if signed { u128::MAX } else { 1 }), self.int(carrier, 0));
            return self.select(value, one, zero);
        }
        let carried = Value { ty: carrier, ..value };
        let spare = self.types.bits(carrier).saturating_sub(width);
        if !signed || spare == 0 {
            return carried;
        }
        let raised = self.binary_with(Operator::Shl, carried, spare.into());
        self.binary_with(Operator::AShr, raised, spare.into())
    }

    /// The low bits of a value of the carrier type of `ty`, as a `ty`.
    fn uncarried(&mut self, value: Value, ty: Type) -> Value {
        if value.ty == ty {
            return value;
        }
        let width = self.types.bits(ty).clamp(1, 128);
        let masked = self.binary_with(Operator::And, value, u128::MAX >> (128 - width));
        if width == 1 { self.compare_with(Comparison::Ne, masked, 0) } else { Value { ty, ..masked } }
    }

    pub fn binary(&mut self, operator: Operator, left: Value, right: Value) -> Value {
        let ty = left.ty;
        if !self.types.is_int(ty) || right.ty != ty {
            return self.refuse("arithmetic on operands of these types", ty);
        }
        if ty == Type::I128 {
            return self.wide_binary(operator, left, right);
        }
        let (op, logical_op) = match operator {
            Operator::Add => (Op::IAdd, None),
            Operator::Sub => (Op::ISub, None),
            Operator::Mul => (Op::IMul, None),
            Operator::UDiv => (Op::UDiv, None),
            Operator::SDiv => (Op::SDiv, None),
            Operator::URem => (Op::UMod, None),
            Operator::SRem => (Op::SRem, None),
            Operator::Shl => (Op::ShiftLeftLogical, None),
            Operator::LShr => (Op::ShiftRightLogical, None),
            Operator::AShr => (Op::ShiftRightArithmetic, None),
            Operator::And => (Op::BitwiseAnd, Some(Op::LogicalAnd)),
            Operator::Or => (Op::BitwiseOr, Some(Op::LogicalOr)),
            Operator::Xor => (Op::BitwiseXor, Some(Op::LogicalNotEqual)),
        };
        if self.is_native(ty) {
            return self.op(op, ty, &[left, right]);
        }
        if let (Some(op), 1) = (logical_op, self.types.bits(ty)) {
            return self.op(op, ty, &[left, right]);
        }
        let divides_signed = matches!(operator, Operator::SDiv | Operator::SRem);
        let left = self.carried(left, divides_signed || operator == Operator::AShr);
        let right = self.carried(right, divides_signed);
        let result = self.binary(operator, left, right);
        self.uncarried(result, ty)
    }

    pub fn binary_with(&mut self, operator: Operator, left: Value, constant: u128) -> Value {
        let right = self.int(left.ty, constant);
        self.binary(operator, left, right)
    }

    pub fn negate(&mut self, value: Value) -> Value {
        let zero = self.zero(value.ty);
        self.binary(Operator::Sub, zero, value)
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.binary_with(Operator::Xor, value, u128::MAX)
    }

    /// Negates `value` where `condition` holds.
    pub fn negate_if(&mut self, condition: Value, value: Value) -> Value {
        let negated = self.negate(value);
        self.select(condition, negated, value)
    }

    pub fn is_negative(&mut self, value: Value) -> Value {
        self.compare_with(Comparison::SLt, value, 0)
    }

    pub fn compare(&mut self, comparison: Comparison, left: Value, right: Value) -> Value {
        let result = self.types.shaped_like(left.ty, Type::BOOL);
        if !self.types.is_int(left.ty) || right.ty != left.ty {
            return self.refuse("a comparison of operands of these types", result);
        }
        if left.ty == Type::I128 {
            return self.wide_compare(comparison, left, right);
        }
        let (op, signed) = match comparison {
            Comparison::Eq => (Op::IEqual, false),
            Comparison::Ne => (Op::INotEqual, false),
            Comparison::UGt => (Op::UGreaterThan, false),
            Comparison::UGe => (Op::UGreaterThanEqual, false),
            Comparison::ULt => (Op::ULessThan, false),
            Comparison::ULe => (Op::ULessThanEqual, false),
            Comparison::SGt => (Op::SGreaterThan, true),
            Comparison::SGe => (Op::SGreaterThanEqual, true),
            Comparison::SLt => (Op::SLessThan, true),
            Comparison::SLe => (Op::SLessThanEqual, true),
        };
        if self.is_native(left.ty) {
            return self.op(op, result, &[left, right]);
        }
        let (left, right) = (self.carried(left, signed), self.carried(right, signed));
        self.compare(comparison, left, right)
    }

    pub fn compare_with(&mut self, comparison: Comparison, left: Value, constant: u128) -> Value {
        let right = self.int(left.ty, constant);
        self.compare(comparison, left, right)
    }

    /// Truncates or extends an integer.
    pub fn resize(&mut self, value: Value, ty: Type, signed: bool) -> Value {
        if !self.types.is_int(value.ty) || !self.types.is_int(ty) {
            return self.refuse("a conversion between these types", ty);
        }
        if value.ty == ty {
            return value;
        }
        if self.types.bits(value.ty) == 1 {
            let (one, zero) = (self.int(ty, if signed { u128::MAX } else { 1 }), self.int(ty, 0));
            return self.select(value, one, zero);
        }
        let (value, carrier) = (self.carried(value, signed), self.carrier(ty));
        let resized = if value.ty == carrier {
            value
        } else if value.ty == Type::I128 {
            let [low, _] = self.halves(value);
            self.resize(low, carrier, signed)
        } else if carrier == Type::I128 {
            let low = self.resize(value, Type::I64, signed);
            let high = if signed { self.binary_with(Operator::AShr, low, 63) } else { self.zero(Type::I64) };
            self.join_halves(low, high)
        } else {
            self.op(if signed { Op::SConvert } else { Op::UConvert }, carrier, &[value])
        };
        self.uncarried(resized, ty)
    }

    /// Looks `key` up among pairs of a key and its result, at run time if it is not a constant. The last pair's result
    /// also stands for every key that is not listed.
    pub fn look_up(&mut self, key: Value, table: &[(u32, u32)]) -> Value {
        let otherwise = table.last().map_or(0, |&(_, result)| result);
        if let Some(key) = self.as_constant(key) {
            let found = table.iter().find(|&&(listed, _)| u64::from(listed) == key);
            return self.word(found.map_or(otherwise, |&(_, result)| result));
        }
        let mut chosen = self.word(otherwise);
        for &(listed, result) in table {
            let (matches, result) = (self.compare_with(Comparison::Eq, key, listed.into()), self.word(result));
            chosen = self.select(matches, result, chosen);
        }
        chosen
    }
}
