//! Atomic operations, which both OpenCL's builtins and LLVM's instructions come to.

use spirv::{Capability, MemorySemantics, Op};

use super::{Builder, Value};
use crate::llvm::{Order, Update};
use crate::types::Type;

/// SPIR-V's bits for an order, without any for the kinds of memory that it applies to.
pub fn semantics(order: Order) -> u32 {
    let semantics = match order {
        Order::Relaxed => MemorySemantics::empty(),
        Order::Acquire => MemorySemantics::ACQUIRE,
        Order::Release => MemorySemantics::RELEASE,
        Order::AcquireRelease => MemorySemantics::ACQUIRE_RELEASE,
        Order::Sequential => MemorySemantics::SEQUENTIALLY_CONSISTENT,
    };
    semantics.bits()
}

impl Builder {
    /// `pointer` as one to an atomic object of type `ty`.
    fn atomic_pointer(&mut self, ty: Type, pointer: Value) -> Value {
        match ty {
            Type::I32 | Type::F32 => {}
            Type::I64 | Type::F64 => self.require(Capability::Int64Atomics),
            _ => return self.refuse("atomic operations on other types than numbers of 32 or 64 bits", pointer.ty),
        }
        self.pointer_to(ty, pointer)
    }

    pub fn atomic_load(&mut self, ty: Type, pointer: Value, scope: Value, semantics: Value) -> Value {
        let pointer = self.atomic_pointer(ty, pointer);
        self.op(Op::AtomicLoad, ty, &[pointer, scope, semantics])
    }

    pub fn atomic_store(&mut self, pointer: Value, value: Value, scope: Value, semantics: Value) -> Value {
        let pointer = self.atomic_pointer(value.ty, pointer);
        self.statement(Op::AtomicStore, &[pointer.id, scope.id, semantics.id, value.id])
    }

    /// Gives the old value.
    pub fn atomic_update(
        &mut self,
        update: Update,
        pointer: Value,
        value: Value,
        scope: Value,
        semantics: Value,
    ) -> Value {
        let ty = value.ty;
        let pointer = self.atomic_pointer(ty, pointer);
        let is_float = self.types.is_float(ty);
        let op = match (update, is_float) {
            (Update::Exchange, _) => Op::AtomicExchange,
            (Update::Add, false) => Op::AtomicIAdd,
            (Update::Sub, false) => Op::AtomicISub,
            (Update::And, _) => Op::AtomicAnd,
            (Update::Or, _) => Op::AtomicOr,
            (Update::Xor, _) => Op::AtomicXor,
            (Update::SMin, false) => Op::AtomicSMin,
            (Update::SMax, false) => Op::AtomicSMax,
            (Update::UMin, _) => Op::AtomicUMin,
            (Update::UMax, _) => Op::AtomicUMax,
            (Update::Nand, _) => return self.refuse("an atomic NAND", ty),
            (Update::Add | Update::Sub, true) => {
                let capability =
                    if ty == Type::F32 { Capability::AtomicFloat32AddEXT } else { Capability::AtomicFloat64AddEXT };
                self.require_extension("SPV_EXT_shader_atomic_float_add", capability);
                Op::AtomicFAddEXT
            }
            (Update::SMin | Update::SMax, true) => {
                let capability = match ty {
                    Type::F32 => Capability::AtomicFloat32MinMaxEXT,
                    _ => Capability::AtomicFloat64MinMaxEXT,
                };
                self.require_extension("SPV_EXT_shader_atomic_float_min_max", capability);
                if update == Update::SMin { Op::AtomicFMinEXT } else { Op::AtomicFMaxEXT }
            }
        };
        let value = if is_float && update == Update::Sub { self.op(Op::FNegate, ty, &[value]) } else { value };
        self.op(op, ty, &[pointer, scope, semantics, value])
    }

    /// Gives the old value. `expected` and `desired` are integers, and `semantics` are for success and for failure.
    pub fn atomic_compare_exchange(
        &mut self,
        pointer: Value,
        [expected, desired]: [Value; 2],
        scope: Value,
        semantics: [Value; 2],
    ) -> Value {
        let pointer = self.atomic_pointer(desired.ty, pointer);
        self.op(Op::AtomicCompareExchange, desired.ty, &[pointer, scope, semantics[0], semantics[1], desired, expected])
    }
}
