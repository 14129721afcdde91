//! Loads, stores, copies and fills.

use smallvec::{SmallVec, smallvec};
use spirv::{Decoration, MemoryAccess, Op};

use super::{Builder, Value};
use crate::llvm::{Access, Comparison, Operator};
use crate::types::{Kind, Type};

/// A fill of up to this many stores is written out, so that a small array or struct can stay in registers.
const MAX_UNROLLED_FILL: u64 = 160;
/// A move of up to this many bytes goes through a private variable.
const MAX_BUFFERED_MOVE: u64 = 1024;

fn memory_operands(access: Access) -> SmallVec<[u32; 2]> {
    let volatile = if access.is_volatile { MemoryAccess::VOLATILE } else { MemoryAccess::NONE };
    match access.align {
        Some(align) => smallvec![(volatile | MemoryAccess::ALIGNED).bits(), align],
        None if access.is_volatile => smallvec![volatile.bits()],
        None => smallvec![],
    }
}

impl Builder {
    /// How many bytes an integer occupies, if that is fewer than its carrier does. It is then accessed byte by byte.
    fn partial_size(&self, ty: Type) -> Option<u32> {
        let Kind::Int(bits) = *self.types.kind(ty) else { return None };
        Some(bits.div_ceil(8)).filter(|bytes| !bytes.is_power_of_two())
    }

    pub fn load(&mut self, ty: Type, pointer: Value, access: Access) -> Value {
        if let Some(bytes) = self.partial_size(ty) {
            let mut value = self.zero(ty);
            for offset in 0..bytes {
                let address = self.offset_by(pointer, offset.into());
                let byte = self.load(Type::I8, address, Access { align: None, ..access });
                let byte = self.resize(byte, ty, false);
                let byte = self.binary_with(Operator::Shl, byte, (8 * offset).into());
                value = self.binary(Operator::Or, value, byte);
            }
            return value;
        }
        let pointer = self.pointer_to(ty, pointer);
        self.op_with_literals(Op::Load, ty, &[&[pointer.id], &memory_operands(access)[..]].concat())
    }

    pub fn store(&mut self, pointer: Value, value: Value, access: Access) {
        if let Some(bytes) = self.partial_size(value.ty) {
            for offset in 0..bytes {
                let byte = self.binary_with(Operator::LShr, value, (8 * offset).into());
                let (byte, address) = (self.resize(byte, Type::I8, false), self.offset_by(pointer, offset.into()));
                self.store(address, byte, Access { align: None, ..access });
            }
            return;
        }
        let pointer = self.pointer_to(value.ty, pointer);
        self.statement(Op::Store, &[&[pointer.id, value.id], &memory_operands(access)[..]].concat());
    }

    /// The address of element `index` of an array of `element`s that starts at `pointer`.
    pub fn element(&mut self, element: Type, pointer: Value, index: Value) -> Value {
        let pointer = self.pointer_to(element, pointer);
        self.op(Op::PtrAccessChain, pointer.ty, &[pointer, index])
    }

    pub fn offset_by(&mut self, pointer: Value, bytes: u64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.int(Type::I64, bytes.into());
        self.element(Type::I8, pointer, bytes)
    }

    /// `memcpy`. The alignment in `access` holds for both pointers.
    pub fn copy_bytes(&mut self, target: Value, source: Value, size: Value, access: Access) {
        if self.as_constant(size) != Some(0) {
            let operands = [&[target.id, source.id, size.id], &memory_operands(access)[..]].concat();
            self.statement(Op::CopyMemorySized, &operands);
        }
    }

    /// `memmove`.
    pub fn move_bytes(&mut self, target: Value, source: Value, size: Value, access: Access) {
        if let Some(bytes) = self.as_constant(size).filter(|&bytes| bytes <= MAX_BUFFERED_MOVE) {
            let ty = self.types.bytes(bytes);
            let buffer = self.local_variable(ty);
            self.decorate(buffer.id, Decoration::Alignment, &[access.align.unwrap_or(1)]);
            self.copy_bytes(buffer, source, size, access);
            return self.copy_bytes(target, buffer, size, access);
        }
        let (target_address, source_address) = (self.address_of(target), self.address_of(source));
        let goes_backward = self.compare(Comparison::UGt, target_address, source_address);
        let last = self.binary_with(Operator::Sub, size, 1);
        let access = Access { align: None, ..access };
        self.repeat(size, |builder, step| {
            let from_end = builder.binary(Operator::Sub, last, step);
            let index = builder.select(goes_backward, from_end, step);
            let (target, source) = (builder.element(Type::I8, target, index), builder.element(Type::I8, source, index));
            let byte = builder.load(Type::I8, source, access);
            builder.store(target, byte, access);
        });
    }

    /// `memset`.
    pub fn fill_bytes(&mut self, target: Value, byte: Value, size: Value, access: Access) {
        let known_size = self.as_constant(size);
        // The widest piece that the alignment and the size allow. Eight bytes keep a pointer in one piece.
        let width = 1u64 << (u64::from(access.align.unwrap_or(1)) | known_size.unwrap_or(1) | 8).trailing_zeros();
        let ty = self.types.int(8 * width as u32);
        let piece = self.resize(byte, ty, false);
        let piece = self.binary_with(Operator::Mul, piece, u128::MAX / 0xFF);
        let target = self.pointer_to(ty, target);
        let store = |builder: &mut Self, index: Value| {
            let address = builder.element(ty, target, index);
            builder.store(address, piece, Access { align: Some(width as u32), ..access });
        };
        match known_size.map(|size| size / width) {
            Some(count @ ..=MAX_UNROLLED_FILL) => {
                for index in 0..count {
                    let index = self.word(index as u32);
                    store(self, index);
                }
            }
            Some(count) => {
                let count = self.int(if count <= i32::MAX as u64 { Type::I32 } else { Type::I64 }, count.into());
                self.repeat(count, store);
            }
            None => self.repeat(size, store),
        }
    }
}
