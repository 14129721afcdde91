//! Hides the constants that are denormal floats.
//!
//! ```text
//! y = (n < 4 ? 1e-40 : x) * 2    =>    y = (n < 4 ? (1e-40 + a run-time zero) : x) * 2
//! ```
//!
//! The driver may move the product into the choice and fold it, which keeps a denormal that the device would flush. It
//! could do so only in the general tier, since the specialised one has no choice left. The same holds if the denormal is
//! the factor, and another constant is chosen.

use super::hidden;
use crate::error::Result;
use crate::ir::*;

pub fn run(func: Function) -> Result<Function> {
    if !func.values.keys().any(|value| is_denormal(&func, value)) {
        return Ok(func);
    }
    let mut b = Builder::edit(rewrite(&func, |b, value, args| {
        let (op, old_args) = (func.op(value), func.args(value));
        if !old_args.iter().any(|&arg| is_denormal(&func, arg)) {
            return Ok(None);
        }
        let args: Values = args.iter().map(|&arg| hidden_if_denormal(b, arg)).collect();
        Ok(Some(b.ins(op, func.ty(value), &args)))
    })?);
    b.replace_on_edges(hidden_if_denormal);
    b.finish()
}

fn is_denormal(func: &Function, value: Value) -> bool {
    func.ty(value) == Ty::F32 && func.constant(value).is_some_and(|bits| f32::from_bits(bits as u32).is_subnormal())
}

fn hidden_if_denormal(b: &mut Builder, value: Value) -> Value {
    if is_denormal(b, value) { hidden(b, value) } else { value }
}
