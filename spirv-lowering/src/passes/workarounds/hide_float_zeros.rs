//! For a driver that takes `x * 0.0` for 0 and `x + 0.0` for `x`, which loses signed zeros, infinities and NaNs.
//!
//! ```text
//! y = fmul x, 0.0    =>    y = fmul x, a run-time zero
//! ```

use super::opaque::opaque;
use crate::error::Result;
use crate::ir::*;

pub fn run(func: &Function) -> Result<Function> {
    rewrite(func, |b, value, args| {
        // Such a driver may split a multiply-add, and then fold either half.
        let (op @ (Op::Float(..) | Op::Math(Math::Fma | Math::Mad)), ty) = (func.op(value), func.ty(value)) else {
            return Ok(None);
        };
        // `x - x` and `x / x` are folded in the same spirit.
        let cancels = matches!(op, Op::Float(FloatOp::Sub | FloatOp::Div, ..)) && args[0] == args[1];
        let hide = |(index, &arg): (usize, &Value)| {
            if b.constant(arg) == Some(0) || cancels && index == 1 { opaque(b, arg) } else { arg }
        };
        let args: Values = args.iter().enumerate().map(hide).collect();
        Ok(Some(b.ins(op, ty, &args)))
    })
}
