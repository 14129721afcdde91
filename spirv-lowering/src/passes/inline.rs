//! Inlines every call, from the kernel down, so that arguments fold into a callee as it is copied.

use super::Functions;
use crate::error::Result;
use crate::ir::*;

pub fn run(entry: &Function, functions: &Functions) -> Result<Function> {
    rewrite(entry, |b, value, args| expand(b, entry.op(value), args, functions))
}

fn expand(b: &mut Builder, op: Op, args: &[Value], functions: &Functions) -> Result<Option<Value>> {
    let Op::Call(callee) = op else { return Ok(None) };
    let callee = functions.prepared(callee)?;
    let results = copy_body(b, callee, args, &mut |b, value, args| expand(b, callee.op(value), args, functions))?;
    Ok(Some(b.tuple(&results)))
}
