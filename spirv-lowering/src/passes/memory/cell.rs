//! The code for one access to an element of an array, or to a part of one, whatever the types of the two are.

use crate::ir::*;

/// One element of an array, or an aligned word of global memory, and the byte in it that a pointer points to.
#[derive(Clone, Copy)]
pub struct Cell {
    pub access: Access,
    pub ty: Ty,
    /// An index, or a global pointer.
    pub address: Value,
    pub byte: Value,
    /// Other work-items may write other bytes of the cell.
    pub is_shared: bool,
}

impl Cell {
    /// Sums a pointer's offsets in elements where they are whole elements, so that `a[i]` has the index `i`.
    pub fn in_array(b: &mut Builder, region: Region, array: &Array, access: Access, mut pointer: Value) -> Self {
        let unit = array.element.bytes() as i64;
        let (mut elements, mut bytes, mut constant) = (b.word(0), b.word(0), -(array.start as i64));
        let mut terms = Vec::new();
        while let (Op::Offset(stride), &[base, index], 0..16) = (b.op(pointer), b.args(pointer), terms.len()) {
            terms.push((index, stride));
            pointer = base;
        }
        terms.push((pointer, 1));
        for (index, stride) in terms.into_iter().rev() {
            let index = b.sext(index, Ty::I32);
            if let Some(index) = b.constant(index) {
                constant = constant.wrapping_add(Ty::I32.signed(index).wrapping_mul(stride));
                continue;
            }
            let (sum, factor) = if stride % unit == 0 { (&mut elements, stride / unit) } else { (&mut bytes, stride) };
            let term = b.binary_imm(IntOp::Mul, index, factor as u64);
            *sum = b.binary(IntOp::Add, *sum, term);
        }
        let bytes = b.binary_imm(IntOp::Add, bytes, constant.rem_euclid(unit) as u64);
        let carried = b.binary_imm(IntOp::AShr, bytes, unit.ilog2().into());
        let index = b.binary(IntOp::Add, elements, carried);
        let mut address = b.binary_imm(IntOp::Add, index, constant.div_euclid(unit) as u64);
        // NVIDIA's compiler mistranslates some private indices that are a constant plus a negative number. A mask hides
        // the terms.
        if !array.is_local && address != index && b.values[index].known.max >= array.length {
            address = b.binary_imm(IntOp::And, address, array.length.next_power_of_two() - 1);
        }
        let byte = b.binary_imm(IntOp::And, bytes, (unit as u64 - 1) & !(u64::from(access.align) - 1));
        let access = Access { space: Space::Region(region), invariant: false, ..access.aligned(unit as u64) };
        Cell { access, ty: array.element, address, byte, is_shared: array.is_local }
    }

    /// The word of global memory around a byte or a short.
    pub fn around(b: &mut Builder, access: Access, pointer: Value) -> Self {
        let low = b.zext(pointer, Ty::I32);
        let byte = b.binary_imm(IntOp::And, low, 3 & !(u64::from(access.align) - 1));
        let address = b.offset(pointer, byte, -1);
        Cell { access: access.aligned(4), ty: Ty::I32, address, byte, is_shared: true }
    }

    fn read(&self, b: &mut Builder, further: u64) -> Value {
        let address = b.binary_imm(IntOp::Add, self.address, further);
        b.ins(Op::Load(self.access), self.ty, &[address])
    }

    fn write(&self, b: &mut Builder, further: u64, value: Value) -> Value {
        let address = b.binary_imm(IntOp::Add, self.address, further);
        b.ins(Op::Store(self.access), Ty::Void, &[address, value])
    }

    /// `value`, which is narrower than the cell, moved to its place there.
    fn positioned(&self, b: &mut Builder, value: Value) -> Value {
        let (bits, shift) = (b.bits_of(value), self.shift(b));
        let wide = b.zext(bits, self.ty);
        b.binary(IntOp::Shl, wide, shift)
    }

    pub fn shift(&self, b: &mut Builder) -> Value {
        let shift = b.binary_imm(IntOp::Shl, self.byte, 3);
        b.zext(shift, self.ty)
    }

    fn extract(&self, b: &mut Builder, whole: Value, ty: Ty) -> Value {
        let shift = self.shift(b);
        let moved = b.binary(IntOp::LShr, whole, shift);
        b.part(moved, 0, ty)
    }

    /// The cell's bits with those of a `ty` at its place cleared.
    fn keep_mask(&self, b: &mut Builder, ty: Ty) -> Value {
        let ones = b.int(ty, u64::MAX);
        let mask = self.positioned(b, ones);
        b.not(mask)
    }

    fn insert(&self, b: &mut Builder, whole: Value, value: Value) -> Value {
        let (keep, bits) = (self.keep_mask(b, b.ty(value)), self.positioned(b, value));
        let kept = b.binary(IntOp::And, whole, keep);
        b.binary(IntOp::Or, kept, bits)
    }

    pub fn load(&self, b: &mut Builder, ty: Ty) -> Value {
        if ty.bytes() < self.ty.bytes() {
            let whole = self.read(b, 0);
            return self.extract(b, whole, ty);
        }
        let parts: Values = (0..ty.bytes() / self.ty.bytes()).map(|index| self.read(b, index)).collect();
        b.join(&parts, ty)
    }

    pub fn store(&self, b: &mut Builder, value: Value) -> Value {
        let ty = b.ty(value);
        if ty.bytes() >= self.ty.bytes() {
            for index in 0..ty.bytes() / self.ty.bytes() {
                let part = b.assemble(&[(0, value)], index * self.ty.bytes(), self.ty);
                self.write(b, index, part);
            }
        } else if self.is_shared {
            let (keep, bits) = (self.keep_mask(b, ty), self.positioned(b, value));
            b.relaxed_atomic(Atomic::And, self.access, self.address, keep);
            b.relaxed_atomic(Atomic::Or, self.access, self.address, bits);
        } else {
            let whole = self.read(b, 0);
            let whole = self.insert(b, whole, value);
            self.write(b, 0, whole);
        }
        b.int(Ty::Void, 0)
    }

    /// `args` are those of [`Op::Atomic`] after the pointer, and `ty` is the type in memory.
    pub fn atomic(&self, b: &mut Builder, atomic: Atomic, ty: Ty, args: &[Value]) -> Value {
        let (ordering, operands) = args.split_at(2);
        if !self.is_shared {
            let old = self.load(b, ty);
            let new = updated(b, atomic, old, operands);
            self.store(b, new);
            return old;
        }
        let on_cell = |b: &mut Builder, atomic: Atomic, operands: &[Value]| {
            let result = if atomic == Atomic::Store { Ty::Void } else { self.ty };
            b.ins(Op::Atomic(atomic, self.access), result, &[&[self.address], ordering, operands].concat())
        };
        if ty == self.ty && !atomic.is_float() {
            return on_cell(b, atomic, operands);
        }
        // Float arithmetic, or 32 bits of an array that also gets 64-bit atomics.
        let (retry, done) = (b.new_block(), b.new_block());
        b.jump(retry, &[]);
        b.block = retry;
        let whole = on_cell(b, Atomic::Load, &[]);
        let old = self.extract(b, whole, ty);
        let new = updated(b, atomic, old, operands);
        let new = self.insert(b, whole, new);
        let found = on_cell(b, Atomic::CompareExchange, &[new, whole]);
        let succeeded = b.compare(IntCompare::Eq, found, whole);
        b.branch(succeeded, done, retry);
        b.block = done;
        old
    }
}

/// What an atomic operation leaves in memory that held `old`.
pub fn updated(b: &mut Builder, atomic: Atomic, old: Value, operands: &[Value]) -> Value {
    let Some(&value) = operands.first() else { return old };
    match atomic {
        Atomic::Load | Atomic::Store | Atomic::Exchange => value,
        Atomic::CompareExchange => {
            let matches = b.compare(IntCompare::Eq, old, operands[1]);
            b.select(matches, value, old)
        }
        Atomic::Add => b.binary(IntOp::Add, old, value),
        Atomic::And => b.binary(IntOp::And, old, value),
        Atomic::Or => b.binary(IntOp::Or, old, value),
        Atomic::Xor => b.binary(IntOp::Xor, old, value),
        Atomic::SMin => b.math(Math::SMin, &[old, value]),
        Atomic::SMax => b.math(Math::SMax, &[old, value]),
        Atomic::UMin => b.math(Math::UMin, &[old, value]),
        Atomic::UMax => b.math(Math::UMax, &[old, value]),
        Atomic::FloatAdd | Atomic::FloatMin | Atomic::FloatMax => {
            let ty = if b.ty(old) == Ty::I64 { Ty::F64 } else { Ty::F32 };
            let op = match atomic {
                Atomic::FloatAdd => Op::Float(FloatOp::Add, Contraction::Off),
                Atomic::FloatMin => Op::Math(Math::FMin),
                _ => Op::Math(Math::FMax),
            };
            let floats = [old, value].map(|bits| b.bitcast(bits, ty));
            let new = b.ins(op, ty, &floats);
            b.bits_of(new)
        }
    }
}
