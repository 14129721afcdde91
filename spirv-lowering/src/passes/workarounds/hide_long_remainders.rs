//! For a driver that takes addresses to be the same when they come from 64-bit remainders whose dividends differ by a
//! constant: leaves it no remainder. The divisor is hidden, or the driver would put the remainder together again.
//!
//! ```text
//! r: i64 = urem x, y    =>    r = sub x, (mul (udiv x, y), (xor y, a run-time zero))
//! ```

use super::opaque::opaque;
use crate::error::Result;
use crate::ir::*;

pub fn run(func: &Function) -> Result<Function> {
    rewrite(func, |b, value, args| {
        let division = match (func.op(value), func.ty(value)) {
            (Op::Int(IntOp::URem, _), Ty::I64) => IntOp::UDiv,
            (Op::Int(IntOp::SRem, _), Ty::I64) => IntOp::SDiv,
            _ => return Ok(None),
        };
        let (quotient, divisor) = (b.binary(division, args[0], args[1]), opaque(b, args[1]));
        let whole = b.binary(IntOp::Mul, quotient, divisor);
        Ok(Some(b.binary(IntOp::Sub, args[0], whole)))
    })
}
