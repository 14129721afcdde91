//! For a driver that negates an integer only after widening it, so that the least one changes its sign: leaves it a
//! subtraction.
//!
//! ```text
//! y = sub 0, x    =>    y = sub (a run-time zero), x
//! ```
//!
//! A product with a negative constant is a negation too, and so is one whose constant turns negative as it is narrowed.

use super::opaque::opaque;
use crate::error::Result;
use crate::ir::*;

pub fn run(func: &Function) -> Result<Function> {
    rewrite(func, |b, value, args| {
        let negated = match func.op(value) {
            Op::Int(IntOp::Sub, _) if b.constant(args[0]) == Some(0) => args[1],
            Op::Int(IntOp::Mul, _) | Op::Cast(Cast::Trunc) => {
                let Some((factor, size)) = negative_product(b, func.op(value), func.ty(value), args) else {
                    return Ok(None);
                };
                let product = b.binary_imm(IntOp::Mul, factor, size);
                b.resize(product, func.ty(value), Cast::ZExt)
            }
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

/// For a product or its truncation to `ty`, if the constant is negative in that type: the other factor, and its size.
fn negative_product(func: &Function, op: Op, ty: Ty, args: &[Value]) -> Option<(Value, u64)> {
    let (op, args) = if op == Op::Cast(Cast::Trunc) { (func.op(args[0]), func.args(args[0])) } else { (op, args) };
    let (Op::Int(IntOp::Mul, _), &[factor, constant]) = (op, args) else { return None };
    let constant = ty.signed(func.constant(constant)? & ty.mask());
    (constant < 0).then_some((factor, constant.unsigned_abs()))
}

fn is_all_ones(func: &Function, value: Value) -> bool {
    func.constant(value).is_some_and(|bits| func.ty(value).signed(bits) == -1)
}
