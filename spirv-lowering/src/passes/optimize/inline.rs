//! Inlines every call, from the kernel down, so that arguments fold into a callee as it is copied.
//!
//! ```text
//! function twice(x):  return add x, x
//! y = call twice a                       =>    y = add a, a
//! ```
//!
//! Pure builtins wait for a second pass, which numbers values first. Two calls with the same arguments are then one,
//! although their bodies have branches, and `sin(x)` and `cos(x)` share the function that both call.

use super::value_numbering;
use crate::context::Callees;
use crate::error::Result;
use crate::ir::*;

/// Inlines all but the pure builtins, whose calls become [`Op::PureCall`].
pub fn run(func: Function, callees: &dyn Callees) -> Result<Function> {
    to_depth(&func, callees, 0)
}

/// Inlines the pure builtins: first those that the program calls, and then all that they call.
pub fn builtins(mut func: Function, callees: &dyn Callees) -> Result<Function> {
    for levels in [1, usize::MAX] {
        if func.values.values().any(|inst| matches!(inst.op, Op::PureCall(_))) {
            func = to_depth(&value_numbering::alias_duplicates(func), callees, levels)?;
        }
    }
    Ok(func)
}

/// Inlines all that is not pure, and `levels` levels of pure builtins.
pub fn to_depth(func: &Function, callees: &dyn Callees, levels: usize) -> Result<Function> {
    rewrite(func, |b, value, args| expand(b, func.op(value), args, callees, levels))
}

fn expand(b: &mut Builder, op: Op, args: &[Value], callees: &dyn Callees, levels: usize) -> Result<Option<Value>> {
    let (Op::Call(id) | Op::PureCall(id)) = op else { return Ok(None) };
    let Some(levels) = levels.checked_sub(callees.is_pure(id).into()) else {
        return Ok(Some(b.ins(Op::PureCall(id), Ty::Void, args)));
    };
    let callee = callees.body(id)?;
    let results = copy_body(b, callee, args, &mut |b, value, args| expand(b, callee.op(value), args, callees, levels))?;
    Ok(Some(b.tuple(&results)))
}
