//! For a driver that can give `0.0` where the constant `-0.0` is chosen: hides that constant.
//!
//! ```text
//! y = select c, x, -0.0    =>    y = select c, x, (xor -0.0, a run-time zero)
//! ```
//!
//! A branch chooses too, and so may a private array once the driver has moved it to registers.

use super::opaque::opaque;
use crate::error::Result;
use crate::ir::*;

pub fn run(func: Function) -> Result<Function> {
    if !func.values.keys().any(|value| is_negative_zero(&func, value)) {
        return Ok(func);
    }
    let hide = |b: &mut Builder, value: Value| if is_negative_zero(b, value) { opaque(b, value) } else { value };
    let mut b = Builder::edit(rewrite(&func, |b, value, args| {
        let op = func.op(value);
        let chooses = matches!(op, Op::Select | Op::Store(Access { space: Space::Region(_), .. }));
        Ok((chooses && args.iter().any(|&arg| is_negative_zero(b, arg))).then(|| {
            let args: Values = args.iter().map(|&arg| hide(b, arg)).collect();
            b.ins(op, func.ty(value), &args)
        }))
    })?);
    b.replace_on_edges(hide);
    b.finish()
}

fn is_negative_zero(func: &Function, value: Value) -> bool {
    func.ty(value).is_float() && func.constant(value) == Some(func.ty(value).sign_bit())
}
