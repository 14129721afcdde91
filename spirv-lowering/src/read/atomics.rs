//! Atomic operations, barriers and fences.

use smallvec::smallvec;
use spirv::{MemorySemantics, Op as Spv};

use super::function::{Expression, Reader};
use super::module::Instruction;
use crate::error::Result;
use crate::ir::*;

impl Reader<'_, '_> {
    /// The operation on the pointer, scope and semantics that are `inst`'s first operands. Floats move as their bits.
    fn atomic_op(&mut self, atomic: Atomic, inst: Instruction, ty: Ty, operands: &[Value]) -> Result<Value> {
        let (pointer, access) = self.pointer(inst, 0, ty.bytes())?;
        let mut args: Values = smallvec![pointer, self.scalar(inst, 1)?, self.scalar(inst, 2)?];
        args.extend(operands.iter().map(|&operand| self.b.bits_of(operand)));
        // Vulkan has no sequential consistency, but operations that all read and write, and all acquire and release,
        // have it between them.
        let strongest = u64::from(MemorySemantics::SEQUENTIALLY_CONSISTENT.bits());
        let is_sequential = self.b.constant(args[2]).is_none_or(|semantics| semantics & strongest != 0);
        let atomic = match atomic {
            Atomic::Store if is_sequential => Atomic::Exchange,
            Atomic::Store => return Ok(self.b.ins(Op::Atomic(atomic, access), Ty::Void, &args)),
            Atomic::Load if is_sequential => {
                args.push(self.b.int(ty.as_int(), 0));
                Atomic::Or
            }
            other => other,
        };
        let old = self.b.ins(Op::Atomic(atomic, access), ty.as_int(), &args);
        Ok(self.b.bitcast(old, ty))
    }

    pub fn atomic(&mut self, e: Expression) -> Result<Option<Values>> {
        let inst = e.inst;
        let atomic = match inst.op {
            Spv::AtomicLoad => Atomic::Load,
            Spv::AtomicExchange | Spv::AtomicFlagTestAndSet => Atomic::Exchange,
            Spv::AtomicCompareExchange | Spv::AtomicCompareExchangeWeak => Atomic::CompareExchange,
            Spv::AtomicIAdd | Spv::AtomicISub | Spv::AtomicIIncrement | Spv::AtomicIDecrement => Atomic::Add,
            Spv::AtomicSMin => Atomic::SMin,
            Spv::AtomicSMax => Atomic::SMax,
            Spv::AtomicUMin => Atomic::UMin,
            Spv::AtomicUMax => Atomic::UMax,
            Spv::AtomicAnd => Atomic::And,
            Spv::AtomicOr => Atomic::Or,
            Spv::AtomicXor => Atomic::Xor,
            Spv::AtomicFAddEXT => Atomic::FloatAdd,
            Spv::AtomicFMinEXT => Atomic::FloatMin,
            Spv::AtomicFMaxEXT => Atomic::FloatMax,
            _ => return Ok(None),
        };
        let is_flag = inst.op == Spv::AtomicFlagTestAndSet;
        let ty = if is_flag { Ty::I32 } else { e.ty.lane()? };
        let operands: Values = match inst.op {
            Spv::AtomicLoad => smallvec![],
            Spv::AtomicIIncrement | Spv::AtomicFlagTestAndSet => smallvec![self.b.int(ty, 1)],
            Spv::AtomicIDecrement => smallvec![self.b.int(ty, u64::MAX)],
            Spv::AtomicISub => {
                let (zero, value) = (self.b.int(ty, 0), self.scalar(inst, 3)?);
                smallvec![self.b.binary(IntOp::Sub, zero, value)]
            }
            _ if atomic == Atomic::CompareExchange => smallvec![self.scalar(inst, 4)?, self.scalar(inst, 5)?],
            _ => smallvec![self.scalar(inst, 3)?],
        };
        let old = self.atomic_op(atomic, inst, ty, &operands)?;
        Ok(Some(smallvec![if is_flag { self.b.compare_imm(IntCompare::Ne, old, 0) } else { old }]))
    }

    pub fn sync_statement(&mut self, inst: Instruction) -> Result<()> {
        match inst.op {
            Spv::AtomicStore | Spv::AtomicFlagClear => {
                let value = if inst.op == Spv::AtomicStore { self.scalar(inst, 3)? } else { self.b.word(0) };
                self.atomic_op(Atomic::Store, inst, self.b.ty(value), &[value])?
            }
            Spv::GroupWaitEvents => {
                let scope = self.b.word(spirv::Scope::Workgroup as u32);
                let memory = MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::CROSS_WORKGROUP_MEMORY;
                let semantics = self.b.word((memory | MemorySemantics::ACQUIRE_RELEASE).bits());
                self.b.ins(Op::Barrier, Ty::Void, &[scope, scope, semantics])
            }
            op => {
                let args = self.all_lanes(inst.operands)?;
                self.b.ins(if op == Spv::ControlBarrier { Op::Barrier } else { Op::Fence }, Ty::Void, &args)
            }
        };
        Ok(())
    }
}
