//! PTX's operations on bits. Unlike OpenCL's, its shifts take any count.

use spirv::OpenclStd100Op as Cl;

use super::parse::Instruction;
use super::{Format, Machine, U32};
use crate::builder::Value;
use crate::llvm::Comparison;
use crate::llvm::Operator::{self, AShr, And, LShr, Or, Shl, Sub, Xor};
use crate::types::Type;

impl Machine<'_> {
    pub(super) fn bit_operation(&mut self, instruction: &Instruction) -> Option<Value> {
        let &[format] = &instruction.formats()[..] else { return None };
        if !instruction.has_only(&["l", "r", "clamp", "wrap"]) || !self.b.types.is_int(format.ty) {
            return None;
        }
        let right = if format.is_signed { AShr } else { LShr };
        Some(match instruction.opcode() {
            "and" => self.sources(instruction, [format; 2]).map(|[a, b]| self.b.binary(And, a, b))?,
            "or" => self.sources(instruction, [format; 2]).map(|[a, b]| self.b.binary(Or, a, b))?,
            "xor" => self.sources(instruction, [format; 2]).map(|[a, b]| self.b.binary(Xor, a, b))?,
            "not" => self.sources(instruction, [format]).map(|[a]| self.b.not(a))?,
            "shl" => self.sources(instruction, [format, U32]).map(|[a, count]| self.shift(Shl, a, count))?,
            "shr" => self.sources(instruction, [format, U32]).map(|[a, count]| self.shift(right, a, count))?,
            name @ ("popc" | "clz") => {
                let operands = self.sources(instruction, [format])?;
                let count = self.b.standard(if name == "clz" { Cl::clz } else { Cl::popcount }, format.ty, &operands);
                self.b.resize(count, Type::I32, false)
            }
            "shf" => self.sources(instruction, [U32; 3]).map(|operands| self.funnel_shift(instruction, operands))?,
            "lop3" => self.sources(instruction, [U32; 4]).map(|[a, b, c, table]| self.look_up(table, 0, &[a, b, c]))?,
            "prmt" => self.sources(instruction, [U32; 3]).map(|operands| self.permute(operands))?,
            "bfe" => {
                let [a, position, length] = self.sources(instruction, [format, U32, U32])?;
                let [position, length] = [position, length].map(|count| self.b.binary_with(And, count, 0xff));
                let shifted = self.shift(right, a, position);
                self.low_bits(shifted, length, format)
            }
            "szext" => {
                let [a, length] = self.sources(instruction, [format, U32])?;
                let length = if instruction.has("wrap") { self.b.binary_with(And, length, 31) } else { length };
                self.low_bits(a, length, format)
            }
            "bfi" => {
                let [field, base, position, length] = self.sources(instruction, [format, format, U32, U32])?;
                let [position, length] = [position, length].map(|count| self.b.binary_with(And, count, 0xff));
                let mask = self.mask_of(length, format.ty);
                let [mask, field] = [mask, field].map(|value| self.shift(Shl, value, position));
                self.b.standard(Cl::bitselect, format.ty, &[base, field, mask])
            }
            _ => return None,
        })
    }

    fn shift(&mut self, operator: Operator, value: Value, count: Value) -> Value {
        let last = u128::from(self.b.types.bits(value.ty) - 1);
        let is_within = self.b.compare_with(Comparison::ULe, count, last);
        let count = self.b.resize(count, value.ty, false);
        let count = self.b.binary_with(And, count, last);
        let beyond = if operator == AShr { self.b.binary_with(AShr, value, last) } else { self.b.zero(value.ty) };
        let shifted = self.b.binary(operator, value, count);
        self.b.select(is_within, shifted, beyond)
    }

    /// The lowest `length` bits set.
    fn mask_of(&mut self, length: Value, ty: Type) -> Value {
        let zero = self.b.zero(ty);
        let ones = self.b.not(zero);
        let above = self.shift(Shl, ones, length);
        self.b.not(above)
    }

    /// The lowest `length` bits of a value, as a signed or an unsigned number.
    fn low_bits(&mut self, value: Value, length: Value, format: Format) -> Value {
        let mask = self.mask_of(length, value.ty);
        let field = self.b.binary(And, value, mask);
        if !format.is_signed {
            return field;
        }
        let below_sign = self.b.binary_with(LShr, mask, 1);
        let sign = self.b.binary(Xor, mask, below_sign);
        let flipped = self.b.binary(Xor, field, sign);
        self.b.binary(Sub, flipped, sign)
    }

    /// Shifts the 64 bits `high:low`, and keeps the half that the bits move into.
    fn funnel_shift(&mut self, instruction: &Instruction, [low, high, count]: [Value; 3]) -> Value {
        let (forward, back, kept, other) =
            if instruction.has("l") { (Shl, LShr, high, low) } else { (LShr, Shl, low, high) };
        let wrapped = self.b.binary_with(And, count, 31);
        // In two steps, since a count of 0 would need a shift by 32.
        let (rest, by_one) = (self.b.binary_with(Xor, wrapped, 31), self.b.binary_with(back, other, 1));
        let (moved, incoming) = (self.b.binary(forward, kept, wrapped), self.b.binary(back, by_one, rest));
        let result = self.b.binary(Or, moved, incoming);
        if !instruction.has("clamp") {
            return result;
        }
        let is_whole = self.b.compare_with(Comparison::UGe, count, 32);
        self.b.select(is_whole, other, result)
    }

    /// The function of `inputs` whose truth table starts at bit `first` of `table`. The first input counts most.
    fn look_up(&mut self, table: Value, first: u128, inputs: &[Value]) -> Value {
        let [input, rest @ ..] = inputs else {
            let on_top = self.b.binary_with(Shl, table, 31 - first);
            return self.b.binary_with(AShr, on_top, 31);
        };
        let (if_clear, if_set) =
            (self.look_up(table, first, rest), self.look_up(table, first + (1 << rest.len()), rest));
        let difference = self.b.binary(Xor, if_clear, if_set);
        let chosen = self.b.binary(And, difference, *input);
        self.b.binary(Xor, if_clear, chosen)
    }

    /// Each nibble of the selector picks one of the eight bytes, or with its top bit, that byte's sign.
    fn permute(&mut self, [a, b, selector]: [Value; 3]) -> Value {
        let mut result = self.b.zero(Type::I32);
        for index in 0..4 {
            let nibble = self.b.binary_with(LShr, selector, 4 * index);
            let [from_b, wants_sign] = [4, 8].map(|bit| {
                let bit = self.b.binary_with(And, nibble, bit);
                self.b.compare_with(Comparison::Ne, bit, 0)
            });
            let (word, place) = (self.b.select(from_b, b, a), self.b.binary_with(And, nibble, 3));
            let shift = self.b.binary_with(Shl, place, 3);
            let lowest = self.b.binary(LShr, word, shift);
            let on_top = self.b.binary_with(Shl, lowest, 24);
            let sign = self.b.binary_with(AShr, on_top, 31);
            let chosen = self.b.select(wants_sign, sign, lowest);
            let byte = self.b.binary_with(And, chosen, 0xff);
            let placed = self.b.binary_with(Shl, byte, 8 * index);
            result = self.b.binary(Or, result, placed);
        }
        result
    }
}
