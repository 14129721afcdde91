//! For a driver that merges `x << (n & 31)` into an instruction that wraps its count, and folds that one as if it did
//! not: hides every count that is not a constant.
//!
//! ```text
//! y = shl x, n    =>    y = shl x, (xor n, a run-time zero)
//! ```

use super::opaque::opaque;
use crate::error::Result;
use crate::ir::*;

pub fn run(func: &Function) -> Result<Function> {
    rewrite(func, |b, value, args| {
        let op @ Op::Int(IntOp::Shl | IntOp::LShr | IntOp::AShr, _) = func.op(value) else { return Ok(None) };
        Ok(b.constant(args[1]).is_none().then(|| {
            let count = opaque(b, args[1]);
            b.ins(op, func.ty(value), &[args[0], count])
        }))
    })
}
