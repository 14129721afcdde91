//! The code for a load or a store that may start at any byte of an array's element, and so reach into the next.
//!
//! ```text
//! elements   | . . . a | b c d . |        value = first >> 24 | second << 8
//! ```
//!
//! In private memory that is all shifts and masks. In local memory the neighbouring bytes belong to other work-items,
//! so a store needs atomic operations. There the pointer is tested first, since it is nearly always aligned after all.

use super::cell::Cell;
use crate::ir::*;

pub fn load(b: &mut Builder, cell: Cell, ty: Ty) -> Value {
    unless_aligned(b, cell, ty, ty, |b| cell.load(b, ty), |b| shifted_load(b, cell, ty))
}

pub fn store(b: &mut Builder, cell: Cell, value: Value) -> Value {
    unless_aligned(b, cell, b.ty(value), Ty::Void, |b| cell.store(b, value), |b| shifted_store(b, cell, value))
}

fn unless_aligned(
    b: &mut Builder,
    cell: Cell,
    ty: Ty,
    result: Ty,
    aligned: impl Fn(&mut Builder) -> Value,
    general: impl Fn(&mut Builder) -> Value,
) -> Value {
    if !cell.is_shared {
        return general(b);
    }
    let excess = b.binary_imm(IntOp::And, cell.byte, ty.bytes().min(cell.ty.bytes()) - 1);
    let is_aligned = b.compare_imm(IntCompare::Eq, excess, 0);
    b.choose(is_aligned, result, |b, is_aligned| if is_aligned { aligned(b) } else { general(b) })
}

/// The indices of the elements that a `ty` may touch. Where it does not reach the last, that repeats the one before,
/// so that it stays within the array.
fn indices(b: &mut Builder, cell: Cell, ty: Ty) -> Values {
    let whole = ty.bytes().div_ceil(cell.ty.bytes());
    let mut indices: Values = (0..whole).map(|further| b.binary_imm(IntOp::Add, cell.address, further)).collect();
    let room = b.word((whole * cell.ty.bytes() - ty.bytes()) as u32);
    let reaches = b.compare(IntCompare::ULt, room, cell.byte);
    let step = b.bool_to_int(reaches, Ty::I32);
    indices.push(b.binary(IntOp::Add, indices[indices.len() - 1], step));
    indices
}

/// The part of `value` that a shift by the cell's byte, the other way, moves out of it. Two steps keep each count below
/// the width.
fn spilled(b: &mut Builder, cell: Cell, direction: IntOp, value: Value) -> Value {
    let shift = cell.shift(b);
    let rest = b.binary_imm(IntOp::Xor, shift, cell.ty.bits() - 1);
    let nearly = b.binary(direction, value, rest);
    b.binary_imm(direction, nearly, 1)
}

fn shifted_load(b: &mut Builder, cell: Cell, ty: Ty) -> Value {
    let elements: Values =
        indices(b, cell, ty).into_iter().map(|index| b.ins(Op::Load(cell.access), cell.ty, &[index])).collect();
    let mut parts = Values::new();
    for pair in elements.windows(2) {
        let shift = cell.shift(b);
        let (low, high) = (b.binary(IntOp::LShr, pair[0], shift), spilled(b, cell, IntOp::Shl, pair[1]));
        parts.push(b.binary(IntOp::Or, low, high));
    }
    if ty.bytes() < cell.ty.bytes() { b.part(parts[0], 0, ty) } else { b.join(&parts, ty) }
}

fn shifted_store(b: &mut Builder, cell: Cell, value: Value) -> Value {
    let ty = b.ty(value);
    let ones = b.int(ty.as_int(), u64::MAX);
    let (masks, contents) = (spread(b, cell, ones), spread(b, cell, value));
    for (position, index) in indices(b, cell, ty).into_iter().enumerate() {
        let (keep, bits) = (b.not(masks[position]), contents[position]);
        if cell.is_shared {
            b.relaxed_atomic(Atomic::And, cell.access, index, keep);
            b.relaxed_atomic(Atomic::Or, cell.access, index, bits);
        } else {
            let old = b.ins(Op::Load(cell.access), cell.ty, &[index]);
            let kept = b.binary(IntOp::And, old, keep);
            let new = b.binary(IntOp::Or, kept, bits);
            b.ins(Op::Store(cell.access), Ty::Void, &[index, new]);
        }
    }
    b.int(Ty::Void, 0)
}

/// The bits of `value` that fall into each element, with zeros around them.
fn spread(b: &mut Builder, cell: Cell, value: Value) -> Values {
    let (size, unit, bits) = (b.ty(value).bytes(), cell.ty.bytes(), b.bits_of(value));
    let (mut elements, mut carried) = (Values::new(), b.int(cell.ty, 0));
    for offset in (0..size).step_by(unit as usize) {
        let part = if size < unit { b.zext(bits, cell.ty) } else { b.part(bits, offset, cell.ty) };
        let shift = cell.shift(b);
        let moved = b.binary(IntOp::Shl, part, shift);
        elements.push(b.binary(IntOp::Or, moved, carried));
        carried = spilled(b, cell, IntOp::LShr, part);
    }
    elements.push(carried);
    elements
}
