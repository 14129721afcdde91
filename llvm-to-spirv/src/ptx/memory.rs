//! PTX's loads, stores, atomic operations and barriers.

use spirv::{MemorySemantics, Op, Scope, StorageClass};

use super::parse::{Instruction, Operand};
use super::{Format, Machine};
use crate::builder::{Builder, Value};
use crate::llvm::{Access, Update};
use crate::types::Type;

/// With these, an access must reach the memory that other work-groups see.
const UNCACHED: [&str; 4] = ["volatile", "cg", "cv", "wt"];
const CACHE_HINTS: [&str; 5] = ["ca", "cs", "lu", "nc", "wb"];

impl Machine<'_> {
    pub(super) fn access(&mut self, instruction: &Instruction) -> Option<()> {
        let &[format] = &instruction.formats()[..] else { return None };
        match (instruction.opcode(), &instruction.operands[..]) {
            ("ld" | "ldu", [registers, address]) | ("st", [address, registers]) => {
                self.load_or_store(instruction, format, registers, address)
            }
            ("red", [address, value]) => self.update(instruction, format, address, value).map(drop),
            ("atom", [old, address, value]) => {
                self.update(instruction, format, address, value).and_then(|found| self.write(old, found))
            }
            _ => None,
        }
    }

    /// An address that is a number, and not one of the program's pointers, can only be a global one.
    fn pointer(&mut self, instruction: &Instruction, address: &Operand) -> Option<Value> {
        let Operand::Address(register, offset) = *address else { return None };
        let mut base = *self.registers.get(register)?;
        if self.b.types.storage_class(base.ty).is_none() {
            let ty = instruction.has("global").then(|| self.b.types.pointer(StorageClass::CrossWorkgroup, Type::I8))?;
            base = self.convert(base, Format { ty, is_signed: false });
        }
        Some(self.b.offset_by(base, offset as u64))
    }

    /// Does what `body` writes only where the guard holds. The result is 0 elsewhere.
    fn guarded(&mut self, ty: Type, mut body: impl FnMut(&mut Builder) -> Value) -> Value {
        match self.guard {
            None => body(self.b),
            Some(guard) => {
                self.b.choose(guard, ty, |builder, holds| if holds { body(builder) } else { builder.zero(ty) })
            }
        }
    }

    fn load_or_store(
        &mut self,
        instruction: &Instruction,
        format: Format,
        registers: &Operand,
        address: &Operand,
    ) -> Option<()> {
        let known = [&["global", "shared", "const", "v2", "v4"][..], &UNCACHED, &CACHE_HINTS].concat();
        let pointer = self.pointer(instruction, address).filter(|_| instruction.has_only(&known))?;
        let registers = if let Operand::Vector(parts) = registers { parts } else { std::slice::from_ref(registers) };
        let ty = match registers.len() {
            1 => format.ty,
            lanes @ (2 | 4) => self.b.types.vector(format.ty, lanes as u32),
            _ => return None,
        };
        let is_volatile = UNCACHED.iter().any(|suffix| instruction.has(suffix));
        let access = Access { is_volatile, ..Access::aligned(self.b.types.size(ty)) };
        if instruction.opcode() == "st" {
            let lanes = registers.iter().map(|register| self.read(register, format)).collect::<Option<Vec<_>>>()?;
            let value = self.b.vector(&lanes);
            self.guarded(ty, |builder| {
                builder.store(pointer, value, access);
                value
            });
            return Some(());
        }
        let loaded = self.guarded(ty, |builder| builder.load(ty, pointer, access));
        registers.iter().zip(self.b.lanes_of(loaded)).try_for_each(|(register, lane)| {
            let value = self.extended(lane, format);
            self.write(register, value)
        })
    }

    /// Gives the old value.
    fn update(
        &mut self,
        instruction: &Instruction,
        format: Format,
        address: &Operand,
        value: &Operand,
    ) -> Option<Value> {
        let (min, max) = if format.is_signed { (Update::SMin, Update::SMax) } else { (Update::UMin, Update::UMax) };
        let updates = [
            ("add", Update::Add),
            ("and", Update::And),
            ("or", Update::Or),
            ("xor", Update::Xor),
            ("exch", Update::Exchange),
            ("min", min),
            ("max", max),
        ];
        let (name, update) = updates.into_iter().find(|(name, _)| instruction.has(name))?;
        let is_known = instruction.has_only(&[name, "global", "shared", "relaxed", "cta", "gpu"]);
        let (pointer, value) = (self.pointer(instruction, address).filter(|_| is_known)?, self.read(value, format)?);
        let (scope, relaxed) = (self.b.word(Scope::Device as u32), self.b.word(0));
        Some(self.guarded(format.ty, |builder| builder.atomic_update(update, pointer, value, scope, relaxed)))
    }

    pub(super) fn synchronize(&mut self, instruction: &Instruction) -> Option<()> {
        let memory = MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::CROSS_WORKGROUP_MEMORY;
        let semantics = self.b.word((memory | MemorySemantics::SEQUENTIALLY_CONSISTENT).bits()).id;
        let is_fence = matches!(instruction.opcode(), "membar" | "fence");
        let known: &[&str] =
            if is_fence { &["cta", "gl", "gpu", "sys", "sc", "acq_rel"] } else { &["sync", "warp", "cta", "aligned"] };
        if self.guard.is_some() || !instruction.has_only(known) {
            return None;
        }
        let scope = match is_fence {
            true if !instruction.has("cta") => Scope::Device,
            false if instruction.has("warp") => Scope::Subgroup,
            // A barrier for some of the warps becomes one for all, so each must reach as many as the others.
            _ => Scope::Workgroup,
        };
        let scope = self.b.word(scope as u32).id;
        match is_fence {
            true => self.b.statement(Op::MemoryBarrier, &[scope, semantics]),
            false => self.b.statement(Op::ControlBarrier, &[scope, scope, semantics]),
        };
        Some(())
    }
}
