//! Fuses a product into the sum that uses it, where both allow that and the hardware has the instruction. Vulkan
//! drivers do not reliably do so themselves.
//!
//! ```text
//! p = fmul.contract a, b
//! s = fadd.contract p, c    =>    s = fma a, b, c
//! ```

use crate::Target;
use crate::error::Result;
use crate::ir::*;

pub fn run(func: Function, target: &Target) -> Result<Function> {
    if !func.values.values().any(|inst| inst.op == Op::Float(FloatOp::Mul, Contraction::Allowed)) {
        return Ok(func);
    }
    rewrite(&func, |b, value, args| {
        let Op::Float(op @ (FloatOp::Add | FloatOp::Sub), Contraction::Allowed) = func.op(value) else {
            return Ok(None);
        };
        let is_product = |&side: &usize| b.op(args[side]) == Op::Float(FloatOp::Mul, Contraction::Allowed);
        let Some(side) = (0..2).find(is_product).filter(|_| target.has_fused_fma(func.ty(value).bits())) else {
            return Ok(None);
        };
        let (mut factor, other_factor, mut addend) = (b.args(args[side])[0], b.args(args[side])[1], args[1 - side]);
        if op == FloatOp::Sub {
            let subtracted = if side == 0 { &mut addend } else { &mut factor };
            *subtracted = b.math(Math::Neg, &[*subtracted]);
        }
        Ok(Some(b.math(Math::Fma, &[factor, other_factor, addend])))
    })
}
