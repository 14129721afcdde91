//! Turns the division of a float by a constant into a product, where the driver would do so too.
//!
//! ```text
//! y = fdiv x, 3.0    =>    y = fmul x, 0.33333334
//! ```
//!
//! That is within 1.5 ulp, and Vulkan allows a quotient 2.5. A driver may merge a division of its own with the
//! operations before it, but not a product, so `hide-approximated` then has less to hide.

use crate::Target;
use crate::error::Result;
use crate::ir::*;

pub fn run(func: Function, target: &Target) -> Result<Function> {
    let reciprocal = |value: Value| {
        let (Op::Float(FloatOp::Div, _), Ty::F32) = (func.op(value), func.ty(value)) else { return None };
        let divisor = f32::from_bits(func.constant(func.args(value)[1])? as u32);
        (divisor.is_normal() && divisor.recip().is_normal()).then(|| divisor.recip())
    };
    let may_divide = target.floats.exact_divide_sqrt.f32 || target.features.is_software;
    if may_divide || func.values.keys().all(|value| reciprocal(value).is_none()) {
        return Ok(func);
    }
    rewrite(&func, |b, value, args| {
        Ok(reciprocal(value).map(|reciprocal| {
            let factor = b.int(Ty::F32, reciprocal.to_bits().into());
            b.ins(Op::Float(FloatOp::Mul, Contraction::Off), Ty::F32, &[args[0], factor])
        }))
    })
}
