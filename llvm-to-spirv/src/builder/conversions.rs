//! Conversions between numbers, pointers and handles.

use spirv::{Op, OpenclStd100Op, StorageClass};

use super::{Builder, Value};
use crate::llvm::Access;
use crate::types::{Kind, Type};

impl Builder {
    /// Gives `value` the type `ty`, where LLVM sees no difference between the two and SPIR-V does.
    pub fn coerce(&mut self, value: Value, ty: Type) -> Value {
        if value.ty == ty || self.type_id(value.ty) == self.type_id(ty) {
            return Value { ty, ..value };
        }
        match (self.types.kind(value.ty), self.types.kind(ty)) {
            (Kind::Pointer(from, _), Kind::Pointer(to, _)) if from == to => self.op(Op::Bitcast, ty, &[value]),
            // With opaque pointers, Clang 15 and 16 pass handles as pointers. No instruction converts between the two.
            (Kind::Pointer(..), Kind::Image(_) | Kind::Sampler | Kind::Event)
            | (Kind::Image(_) | Kind::Sampler | Kind::Event, Kind::Pointer(..)) => {
                let variable = self.local_variable(value.ty);
                self.store(variable, value, Access::default());
                self.load(ty, variable, Access::default())
            }
            _ => self.refuse("a value that is passed as another type than it has", ty),
        }
    }

    /// The same address as a pointer to `pointee`.
    pub fn pointer_to(&mut self, pointee: Type, pointer: Value) -> Value {
        let Some(class) = self.types.storage_class(pointer.ty) else {
            return self.refuse("an access through something that is not a pointer", pointer.ty);
        };
        let ty = self.types.pointer(class, pointee);
        self.coerce(pointer, ty)
    }

    /// The value as LLVM types it, which for a pointer is as one to bytes. Values have this form in memory and in calls.
    pub fn canonical(&mut self, value: Value) -> Value {
        if self.types.storage_class(value.ty).is_some() { self.pointer_to(Type::I8, value) } else { value }
    }

    pub fn address_of(&mut self, pointer: Value) -> Value {
        self.op(Op::ConvertPtrToU, Type::I64, &[pointer])
    }

    pub fn change_address_space(&mut self, pointer: Value, ty: Type) -> Value {
        use StorageClass::{CrossWorkgroup, Function, Generic, Workgroup};
        let pointer = self.canonical(pointer);
        match (self.types.storage_class(pointer.ty), self.types.storage_class(ty)) {
            (from, to) if from == to => pointer,
            (Some(Function | Workgroup | CrossWorkgroup), Some(Generic)) => {
                self.op(Op::PtrCastToGeneric, ty, &[pointer])
            }
            (Some(Generic), Some(Function | Workgroup | CrossWorkgroup)) => {
                self.op(Op::GenericCastToPtr, ty, &[pointer])
            }
            _ => {
                let address = self.address_of(pointer);
                self.op(Op::ConvertUToPtr, ty, &[address])
            }
        }
    }

    /// The same bits as another type of the same size.
    pub fn reinterpret(&mut self, value: Value, ty: Type) -> Value {
        if value.ty == ty || self.types.storage_class(ty).is_some() {
            return value;
        }
        let total_bits = |ty| self.types.bits(ty) * self.types.lanes(ty);
        let is_plain = |ty| self.is_native(ty) || self.types.is_float(ty);
        if total_bits(value.ty) != total_bits(ty) {
            return self.refuse("reinterpreting a value as a type of another size, such as `long double`", ty);
        }
        if is_plain(value.ty) && is_plain(ty) {
            return self.op(Op::Bitcast, ty, &[value]);
        }
        let two_halves = self.types.vector(Type::I64, 2);
        if value.ty == Type::I128 {
            let halves = self.halves(value);
            let vector = self.vector(&halves);
            return self.reinterpret(vector, ty);
        }
        if ty == Type::I128 {
            let vector = self.reinterpret(value, two_halves);
            let (low, high) = (self.extract(vector, 0), self.extract(vector, 1));
            return self.join_halves(low, high);
        }
        self.refuse("reinterpreting a vector of booleans, or an integer of an unusual width", ty)
    }

    /// The integer that has the bits of a float.
    pub fn bits_of(&mut self, value: Value) -> Value {
        let lane = self.types.int(self.types.bits(value.ty));
        let ty = self.types.shaped_like(value.ty, lane);
        self.reinterpret(value, ty)
    }

    pub fn resize_float(&mut self, value: Value, ty: Type) -> Value {
        if value.ty == ty { value } else { self.op(Op::FConvert, ty, &[value]) }
    }

    pub fn int_to_float(&mut self, value: Value, ty: Type, signed: bool) -> Value {
        let value = self.carried(value, signed);
        if value.ty != Type::I128 {
            return self.op(if signed { Op::ConvertSToF } else { Op::ConvertUToF }, ty, &[value]);
        }
        // A float holds exactly each integer that does not overflow a half, so this rounds only once.
        let working = if ty == Type::F16 { Type::F32 } else { ty };
        let is_negative = if signed { self.is_negative(value) } else { self.zero(Type::BOOL) };
        let magnitude = self.negate_if(is_negative, value);
        let magnitude = self.wide_to_float(magnitude, working);
        let negated = self.op(Op::FNegate, working, &[magnitude]);
        let result = self.select(is_negative, negated, magnitude);
        self.resize_float(result, ty)
    }

    pub fn float_to_int(&mut self, value: Value, ty: Type, signed: bool) -> Value {
        let op = if signed { Op::ConvertFToS } else { Op::ConvertFToU };
        if self.is_native(ty) {
            return self.op(op, ty, &[value]);
        }
        if self.types.bits(ty) <= 64 {
            let working = self.types.shaped_like(ty, Type::I64);
            let result = self.op(op, working, &[value]);
            return self.resize(result, ty, signed);
        }
        let value = if value.ty == Type::F16 { self.resize_float(value, Type::F32) } else { value };
        let magnitude = self.standard(OpenclStd100Op::fabs, value.ty, &[value]);
        let (magnitude, is_negative) = (self.float_to_wide(magnitude), self.op(Op::SignBitSet, Type::BOOL, &[value]));
        let result = self.negate_if(is_negative, magnitude);
        self.resize(result, ty, signed)
    }
}
