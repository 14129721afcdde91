//! For a driver that makes `(int)(((long)i - 2) >> 1)` an average of two ints, and negates the wrong one: hides the
//! count of every shift that halves a long sum.
//!
//! ```text
//! y: i64 = ashr (add x, -2), 1    =>    y = ashr (add x, -2), (or 1, a run-time zero)
//! ```

use super::opaque::with_unknown_bits;
use crate::error::Result;
use crate::ir::*;

pub fn run(func: &Function) -> Result<Function> {
    rewrite(func, |b, value, args| {
        let (op @ Op::Int(IntOp::LShr | IntOp::AShr, _), Ty::I64) = (func.op(value), func.ty(value)) else {
            return Ok(None);
        };
        let is_sum = matches!(b.op(args[0]), Op::Int(IntOp::Add | IntOp::Sub, _));
        Ok((is_sum && b.constant(args[1]) == Some(1)).then(|| {
            let count = with_unknown_bits(b, args[1]);
            b.ins(op, Ty::I64, &[args[0], count])
        }))
    })
}
