//! For a driver that merges two bitwise operations and the choice that follows them into one instruction, and then
//! confuses its operands: puts an addition in between. A branch counts as a choice, so every such result gets one.
//!
//! ```text
//! y = or (and a, b), c    =>    y = (or (and a, b), c) + a run-time zero
//! ```

use crate::Param;
use crate::error::Result;
use crate::ir::*;

pub fn run(func: &Function) -> Result<Function> {
    // A float's magnitude and its negation are bitwise too, for a processor.
    let may_merge = |&arg: &Value| is_bitwise(func, arg) || func.op(arg) == Op::Cast(Cast::Bits);
    rewrite(func, |b, value, args| {
        if !is_bitwise(func, value) || !func.args(value).iter().any(may_merge) {
            return Ok(None);
        }
        let result = b.ins(func.op(value), func.ty(value), args);
        // `opaque` would be one more bitwise operation.
        let zero = b.param(Param::Zero, 0, Ty::I32);
        let zero = b.zext(zero, func.ty(value));
        Ok(Some(b.binary(IntOp::Add, result, zero)))
    })
}

fn is_bitwise(func: &Function, value: Value) -> bool {
    func.ty(value) != Ty::Bool && matches!(func.op(value), Op::Int(IntOp::And | IntOp::Or | IntOp::Xor, _))
}
