//! Contracts a product into the sum that uses it, where both allow that. Vulkan drivers do not reliably do so themselves.
//!
//! ```text
//! p = fmul.contract a, b
//! s = fadd.contract p, c    =>    s = fma a, b, c
//! ```
//!
//! It is `mad` in place of `fma` where the driver is not known to round once. What is left may no longer be contracted,
//! so that the driver cannot round one tier's shader differently from another's.

use crate::Target;
use crate::error::Result;
use crate::ir::*;

pub fn run(func: Function, target: &Target) -> Result<Function> {
    if !func.values.values().any(|inst| matches!(inst.op, Op::Float(_, Contraction::Allowed))) {
        return Ok(func);
    }
    let mut fused = fuse(func, target)?;
    for inst in fused.values.values_mut() {
        if let Op::Float(_, contraction) = &mut inst.op {
            *contraction = Contraction::Off;
        }
    }
    Ok(fused)
}

fn fuse(func: Function, target: &Target) -> Result<Function> {
    rewrite(&func, |b, value, args| {
        let Op::Float(op @ (FloatOp::Add | FloatOp::Sub), Contraction::Allowed) = func.op(value) else {
            return Ok(None);
        };
        let is_product = |&side: &usize| b.op(args[side]) == Op::Float(FloatOp::Mul, Contraction::Allowed);
        let (Some(side), Some(math)) = ((0..2).find(is_product), multiply_add(func.ty(value), target)) else {
            return Ok(None);
        };
        let (mut factor, other_factor, mut addend) = (b.args(args[side])[0], b.args(args[side])[1], args[1 - side]);
        if op == FloatOp::Sub {
            let subtracted = if side == 0 { &mut addend } else { &mut factor };
            *subtracted = b.math(Math::Neg, &[*subtracted]);
        }
        Ok(Some(b.math(math, &[factor, other_factor, addend])))
    })
}

/// The library's `mad` makes the same choice.
fn multiply_add(ty: Ty, target: &Target) -> Option<Math> {
    if target.has_fused_fma(ty.bits()) {
        return Some(Math::Fma);
    }
    // To emulate denormals the compiler must know where results are rounded.
    (ty != Ty::F64 || !target.emulates_double_denormals()).then_some(Math::Mad)
}
