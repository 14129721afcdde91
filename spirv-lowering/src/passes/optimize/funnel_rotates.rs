//! Writes a 64-bit rotation by a constant as two funnel shifts, each of which is one instruction on most GPUs.
//!
//! ```text
//! y = (x >> 14) | (x << 50)    =>    low = trunc (x >> 14)
//!                                    high = trunc ((x with its words swapped) >> 14)
//! ```
//!
//! NVIDIA's driver otherwise shifts both words both ways, which makes SHA-512 take 1.6 times as long.

use super::value_numbering;
use crate::error::Result;
use crate::ir::*;

pub fn run(func: Function) -> Result<Function> {
    if !func.values.values().any(|inst| right_rotation(&func, inst, &inst.args).is_some()) {
        return Ok(func);
    }
    let rotated = rewrite(&func, |b, value, args| {
        let Some((whole, count)) = right_rotation(b, &func.values[value], args) else { return Ok(None) };
        let [low, high] = [0, 4].map(|byte| b.part(whole, byte, Ty::I32));
        let swapped = b.pack(high, low);
        let [first, second] = [whole, swapped].map(|words| {
            let shifted = b.binary_imm(IntOp::LShr, words, count % 32);
            b.part(shifted, 0, Ty::I32)
        });
        Ok(Some(if count < 32 { b.pack(first, second) } else { b.pack(second, first) }))
    })?;
    // The rotations of one value share its swapped words.
    value_numbering::run(rotated)
}

/// What `inst` rotates if it has these operands in `func`, and by how many bits to the right.
fn right_rotation(func: &Function, inst: &Inst, operands: &[Value]) -> Option<(Value, u64)> {
    if inst.ty != Ty::I64 || !matches!(inst.op, Op::Int(IntOp::Or | IntOp::Xor | IntOp::Add, _)) {
        return None;
    }
    let shift = |wanted: IntOp| {
        let &found = operands.iter().find(|&&operand| matches!(func.op(operand), Op::Int(op, _) if op == wanted))?;
        Some((func.args(found)[0], func.constant(func.args(found)[1])?))
    };
    let ((left, up), (right, down)) = shift(IntOp::Shl).zip(shift(IntOp::LShr))?;
    (left == right && (1..64).contains(&down) && up == 64 - down).then_some((right, down))
}
