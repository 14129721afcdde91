//! For a driver that makes `(long)i * 2³¹` a product of two ints, in which that factor is negative: hides the factor.
//!
//! ```text
//! y: i64 = shl x, 31                  y = mul x, (xor 2³¹, a run-time zero)
//! p = offset.4 base, (shl x, 29)  =>  p = offset.1 base, (mul (shl x, 29), (xor 4, a run-time zero))
//! ```

use super::opaque::opaque;
use crate::error::Result;
use crate::ir::*;

pub fn run(func: &Function) -> Result<Function> {
    rewrite(func, |b, value, args| {
        if func.ty(value) != Ty::I64 || factor(func, value) != 1 << 31 {
            return Ok(None);
        }
        Ok(Some(match func.op(value) {
            Op::Offset(stride) => {
                let (index, stride) = (b.sext(args[1], Ty::I64), b.int(Ty::I64, stride as u64));
                let stride = opaque(b, stride);
                let bytes = b.binary(IntOp::Mul, index, stride);
                b.offset(args[0], bytes, 1)
            }
            // A hidden count would show again once `hide-shift-counts` had mixed in the same zero.
            op => {
                let factor = if let Op::Int(IntOp::Shl, _) = op { b.int(Ty::I64, 1 << 31) } else { args[1] };
                let factor = opaque(b, factor);
                b.binary(IntOp::Mul, args[0], factor)
            }
        }))
    })
}

/// The size of the constant by which an instruction multiplies, together with that of its index if it is an offset.
fn factor(func: &Function, value: Value) -> u64 {
    let right = || func.constant(func.args(value)[1]);
    match func.op(value) {
        Op::Int(IntOp::Shl, _) => right().map_or(1, |count| 1 << (count % 64)),
        Op::Int(IntOp::Mul, _) => right().map_or(1, |bits| func.ty(value).signed(bits).unsigned_abs()),
        Op::Offset(stride) => {
            let index = func.args(value)[1];
            stride.unsigned_abs().wrapping_mul(if let Op::Int(..) = func.op(index) { factor(func, index) } else { 1 })
        }
        _ => 1,
    }
}
