//! For a driver that negates an integer only after widening it, so that the least one changes its sign: leaves it a
//! subtraction.
//!
//! ```text
//! y = sub 0, x    =>    y = sub (a run-time zero), x
//! ```

use super::opaque::opaque;
use crate::error::Result;
use crate::ir::*;

pub fn run(func: &Function) -> Result<Function> {
    rewrite(func, |b, value, args| {
        let negated = match func.op(value) {
            Op::Int(IntOp::Sub, _) if b.constant(args[0]) == Some(0) => args[1],
            Op::Int(IntOp::Mul, _) if is_all_ones(b, args[1]) => args[0],
            Op::Int(IntOp::Add, _) if b.constant(args[1]) == Some(1) => match (b.op(args[0]), b.args(args[0])) {
                (Op::Int(IntOp::Xor, _), &[inverted, ones]) if is_all_ones(b, ones) => inverted,
                _ => return Ok(None),
            },
            _ => return Ok(None),
        };
        let zero = b.int(func.ty(value), 0);
        let zero = opaque(b, zero);
        Ok(Some(b.binary(IntOp::Sub, zero, negated)))
    })
}

fn is_all_ones(func: &Function, value: Value) -> bool {
    func.constant(value).is_some_and(|bits| func.ty(value).signed(bits) == -1)
}
