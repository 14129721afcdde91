//! Private variables, pointer arithmetic, loads, stores and copies.

use smallvec::smallvec;
use spirv::{MemoryAccess, MemorySemantics, Op as Spv, StorageClass};

use super::function::{Expression, Reader, Typed};
use super::marks::Path;
use super::module::{Instruction, invalid};
use super::types::{Kind, Type, space_of, storage_class};
use crate::error::Result;
use crate::ir::*;

/// A copy of up to this many pieces is written out, which lets its ends stay in registers. A longer one is a loop.
const MAX_UNROLLED_COPY: u64 = 160;

/// How memory is reached through a pointer of this type.
pub fn access_through(pointer: &Type, align: u64) -> Result<Access> {
    let invariant = matches!(pointer.kind, Kind::Pointer(StorageClass::UniformConstant, _));
    Ok(Access { invariant, ..Access::new(pointer.space()?, align) })
}

/// Applies the memory operands at the start of `operands`, and returns what follows them.
fn with_operands(access: Access, operands: &[u32]) -> (Access, &[u32]) {
    let Some((&mask, rest)) = operands.split_first() else { return (access, operands) };
    let mask = MemoryAccess::from_bits_retain(mask);
    let access = Access { volatile: mask.contains(MemoryAccess::VOLATILE), ..access };
    match rest.split_first() {
        Some((&align, rest)) if mask.contains(MemoryAccess::ALIGNED) && align != 0 => {
            (access.aligned(align.into()), rest)
        }
        _ => (access, rest),
    }
}

/// Copies `size` bytes between two pointers that do not overlap.
pub fn copy(b: &mut Builder, (to, to_access): (Value, Access), (from, from_access): (Value, Access), size: Value) {
    let align = |pointer: Value, access: Access| u64::from(access.align).max(b.values[pointer].known.align());
    let (to_access, from_access) =
        (to_access.aligned(align(to, to_access)), from_access.aligned(align(from, from_access)));
    // Eight bytes keep a pointer in one piece.
    let widest = u64::from(to_access.align.min(from_access.align)).min(8);
    let Some(bytes) = b.constant(size).filter(|bytes| bytes / widest <= MAX_UNROLLED_COPY) else {
        let step = widest.min(b.values[size].known.align());
        let count = b.binary_imm(IntOp::UDiv, size, step);
        let count =
            if b.values[count].known.max <= i32::MAX as u64 { b.zext(count, Ty::I32) } else { b.zext(count, Ty::I64) };
        return b.repeat(count, |b, index| {
            let (to, from) = (b.offset(to, index, step as i64), b.offset(from, index, step as i64));
            let value = b.load(from_access.at(step), from, 0, Ty::int(step));
            b.store(to_access.at(step), to, 0, value);
        });
    };
    let mut pieces = Vec::new();
    let mut offset = 0;
    while offset < bytes {
        let step = widest.min(1 << (bytes - offset).ilog2());
        pieces.push((offset, Ty::int(step)));
        offset += step;
    }
    // Loads ahead of stores, so that neighbours can be merged.
    for group in pieces.chunks(16) {
        let values: Vec<_> = group.iter().map(|&(offset, ty)| b.load(from_access, from, offset, ty)).collect();
        for (&(offset, _), value) in group.iter().zip(values) {
            b.store(to_access, to, offset, value);
        }
    }
}

impl Reader<'_, '_> {
    pub fn load(&mut self, access: Access, pointer: Value, ty: &Type) -> Result<Values> {
        Ok(ty.fields()?.iter().map(|&(ty, offset)| self.b.load(access, pointer, offset, ty)).collect())
    }

    pub fn store(&mut self, access: Access, pointer: Value, value: &Typed) -> Result<()> {
        for (&(_, offset), &lane) in value.ty.fields()?.iter().zip(&value.lanes) {
            self.b.store(access, pointer, offset, lane);
        }
        Ok(())
    }

    /// A pointer operand, and how to reach memory of this alignment through it.
    pub fn pointer(&mut self, inst: Instruction, index: usize, align: u64) -> Result<(Value, Access)> {
        let pointer = self.operand(inst, index)?;
        let access = access_through(&pointer.ty, align)?;
        self.expect_element(inst.word(index)?);
        Ok((pointer.lanes[0], access))
    }

    fn pointee_layout(&mut self, inst: Instruction, index: usize) -> Result<Layout> {
        let pointer = self.operand(inst, index)?;
        Ok(self.pointee(&pointer.ty)?.layout)
    }

    pub fn memory_statement(&mut self, inst: Instruction) -> Result<()> {
        if inst.op == Spv::Store {
            let value = self.operand(inst, 1)?;
            let (pointer, access) = self.pointer(inst, 0, value.ty.layout.align)?;
            let access = with_operands(access, inst.rest(2)).0;
            return match value.ty.kind {
                Kind::Vector(..) => self.store_changed(access, pointer, &value),
                _ => self.store(access, pointer, &value),
            };
        }
        let (size, align, operands) = if inst.op == Spv::CopyMemory {
            let layout = self.pointee_layout(inst, 0)?;
            (self.b.int(Ty::I64, layout.size), layout.align, inst.rest(2))
        } else {
            (self.scalar(inst, 2)?, 1, inst.rest(3))
        };
        let ((to, to_access), (from, from_access)) = (self.pointer(inst, 0, align)?, self.pointer(inst, 1, align)?);
        let (to_access, rest) = with_operands(to_access, operands);
        let (from_access, _) = with_operands(from_access, if rest.is_empty() { operands } else { rest });
        copy(&mut self.b, (to, to_access), (from, from_access), size);
        Ok(())
    }

    pub fn memory(&mut self, e: Expression) -> Result<Option<Values>> {
        let inst = e.inst;
        let value = match inst.op {
            Spv::Load => {
                if let Some(lanes) = self.built_in(inst.word(0)?, e.ty)? {
                    return Ok(Some(lanes));
                }
                let (pointer, access) = self.pointer(inst, 0, e.ty.layout.align)?;
                let access = with_operands(access, inst.rest(1)).0;
                let lanes = self.load(access, pointer, e.ty)?;
                self.keep_loads(&lanes);
                if matches!(e.ty.kind, Kind::Vector(..)) {
                    self.note_components(access, &lanes);
                }
                return Ok(Some(lanes));
            }
            Spv::Variable => {
                let natural = self.pointee(e.ty)?.layout;
                let layout = self.decorated_layout(e.id, natural);
                let address = self.b.slot(layout);
                if let Ok(initializer) = inst.word(1) {
                    let value = self.value(initializer)?;
                    self.store(Access::new(Space::Private, layout.align), address, &value)?;
                }
                address
            }
            Spv::AccessChain | Spv::InBoundsAccessChain => self.access_chain(e, false)?,
            Spv::PtrAccessChain | Spv::InBoundsPtrAccessChain => self.access_chain(e, true)?,
            Spv::PtrCastToGeneric | Spv::GenericCastToPtr => self.scalar(inst, 0)?,
            Spv::GenericCastToPtrExplicit => {
                let (pointer, null) = (self.scalar(inst, 0)?, self.b.int(Ty::POINTER, 0));
                let fits = self.b.points_into(pointer, space_of(storage_class(inst.word(1)?)?)?);
                self.b.select(fits, pointer, null)
            }
            Spv::GenericPtrMemSemantics => {
                let pointer = self.scalar(inst, 0)?;
                let is_local = self.b.points_into(pointer, Space::Local);
                let local = self.b.word(MemorySemantics::WORKGROUP_MEMORY.bits());
                let global = self.b.word(MemorySemantics::CROSS_WORKGROUP_MEMORY.bits());
                self.b.select(is_local, local, global)
            }
            Spv::PtrDiff => {
                let size = self.pointee_layout(inst, 0)?.size;
                let (left, right) = (self.scalar(inst, 0)?, self.scalar(inst, 1)?);
                let bytes = self.b.binary(IntOp::Sub, left, right);
                let elements = self.b.binary_imm(IntOp::SDiv, bytes, size);
                self.b.sext(elements, e.ty.lane()?)
            }
            Spv::SizeOf => {
                let size = self.pointee_layout(inst, 0)?.size;
                self.b.int(e.ty.lane()?, size)
            }
            Spv::GroupAsyncCopy => self.async_copy(inst)?,
            _ => return Ok(None),
        };
        Ok(Some(smallvec![value]))
    }

    fn access_chain(&mut self, e: Expression, steps_over_elements: bool) -> Result<Value> {
        let (inst, base) = (e.inst, self.operand(e.inst, 0)?);
        // With a lone element index the two types should agree. In initialisers some translators step in bytes
        // and leave out the cast of the base.
        let mut ty = self.pointee(if steps_over_elements && inst.operands.len() == 2 { e.ty } else { &base.ty })?;
        let mut pointer = self.scalar(inst, 0)?;
        let mut path = self.paths.get(&inst.word(0)?).copied().unwrap_or_default();
        for position in 1..inst.operands.len() {
            let index = self.scalar(inst, position)?;
            match (&ty.kind, self.b.constant(index)) {
                (_, Some(0)) if position == 1 && steps_over_elements => {}
                _ if position == 1 && steps_over_elements => path = Path::default(),
                (&Kind::Array(ref element, length) | &Kind::Vector(ref element, length), constant) => {
                    // Clang folds `((int *)&variable)[6]` into one long chain, which need not stay within a member.
                    path.is_member &= constant.is_none() || position <= 2;
                    (path, ty) = (self.index_into(path, index, length), element.clone());
                }
                (Kind::Struct(members), Some(index)) => {
                    let member = ty.member(index)?;
                    // A struct's last array often stands for the rest of a buffer.
                    path.is_member = index + 1 < members.len() as u64 || base.ty.space()? == Space::Private;
                    (pointer, ty) = (self.b.offset_imm(pointer, member.offset as i64), member.ty);
                    continue;
                }
                _ => return invalid("an access chain does not fit its type"),
            }
            pointer = self.b.offset(pointer, index, ty.layout.size as i64);
        }
        if self.is_checked() {
            self.paths.insert(e.id, path);
        }
        Ok(pointer)
    }

    /// The work-items share the copy out and do it at once. Waiting for its event is then a barrier.
    fn async_copy(&mut self, inst: Instruction) -> Result<Value> {
        let layout = self.pointee_layout(inst, 1)?;
        let ((to, to_access), (from, from_access)) =
            (self.pointer(inst, 1, layout.align)?, self.pointer(inst, 2, layout.align)?);
        let (count, stride) = (self.scalar(inst, 3)?, self.scalar(inst, 4)?);
        let (is_checked, b) = (self.is_checked(), &mut self.b);
        // One side is local memory, so the count is small.
        let (count, stride) = (b.zext(count, Ty::I32), b.zext(stride, Ty::I64));
        let item = b.input(Input::Query(Query::LocalLinearId, 0), Ty::I32);
        let [x, y, z] = [0, 1, 2].map(|dimension| b.input(Input::Query(Query::LocalSize, dimension), Ty::I32));
        let plane = b.binary(IntOp::Mul, x, y);
        let items = b.binary(IntOp::Mul, plane, z);
        // A work-item that copied its own elements would hide a missing barrier from the checks.
        let next = b.binary_imm(IntOp::Add, item, 1);
        let item = if is_checked { b.binary(IntOp::URem, next, items) } else { item };
        let padded = b.binary(IntOp::Add, count, items);
        let padded = b.binary_imm(IntOp::Sub, padded, 1);
        let rounds = b.binary(IntOp::UDiv, padded, items);
        b.repeat(rounds, |b, round| {
            let first = b.binary(IntOp::Mul, round, items);
            let index = b.binary(IntOp::Add, first, item);
            let inside = b.compare(IntCompare::ULt, index, count);
            b.when(inside, |b| {
                let wide = b.zext(index, Ty::I64);
                let strided = b.binary(IntOp::Mul, wide, stride);
                let (to_index, from_index) =
                    if to_access.space == Space::Local { (index, strided) } else { (strided, index) };
                let (to, from) =
                    (b.offset(to, to_index, layout.size as i64), b.offset(from, from_index, layout.size as i64));
                let size = b.int(Ty::I64, layout.size);
                copy(b, (to, to_access), (from, from_access), size);
            });
        });
        Ok(b.int(Ty::I64, 1))
    }
}
