//! Inlines every call, from the kernel down, so that arguments fold into a callee as it is copied.
//!
//! Pure builtins wait until values have been numbered. Two calls with the same arguments are then one, although their
//! bodies have branches, and `sin(x)` and `cos(x)` share the function that both call.

use super::Functions;
use crate::error::Result;
use crate::ir::*;

/// Inlines all that is not pure, and `levels` levels of pure builtins.
pub fn run(func: &Function, functions: &Functions, levels: usize) -> Result<Function> {
    rewrite(func, |b, value, args| expand(b, func.op(value), args, functions, levels))
}

pub fn has_calls(func: &Function) -> bool {
    func.values.values().any(|inst| matches!(inst.op, Op::PureCall(_)))
}

fn expand(b: &mut Builder, op: Op, args: &[Value], functions: &Functions, levels: usize) -> Result<Option<Value>> {
    let (Op::Call(id) | Op::PureCall(id)) = op else { return Ok(None) };
    let Some(levels) = levels.checked_sub(functions.is_pure(id).into()) else {
        return Ok(Some(b.ins(Op::PureCall(id), Ty::Void, args)));
    };
    let callee = functions.prepared(id)?;
    let results =
        copy_body(b, callee, args, &mut |b, value, args| expand(b, callee.op(value), args, functions, levels))?;
    Ok(Some(b.tuple(&results)))
}
