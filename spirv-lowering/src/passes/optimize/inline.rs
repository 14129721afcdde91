//! Inlines every call, from the kernel down, so that arguments fold into a callee as it is copied.
//!
//! ```text
//! function twice(x):  return add x, x
//! y = call twice a                       =>    y = add a, a
//! ```
//!
//! Pure builtins wait for a second pass, which numbers values first. Two calls with the same arguments are then one,
//! although their bodies have branches, and `sin(x)` and `cos(x)` share the function that both call.

use std::cell::Cell;

use rustc_hash::FxHashSet;

use super::value_numbering;
use crate::context::Callees;
use crate::error::Result;
use crate::ir::*;

/// Inlines all but the pure builtins, whose calls become [`Op::PureCall`].
pub fn run(func: Function, callees: &dyn Callees) -> Result<Function> {
    to_depth(&func, callees, 0, &[])
}

/// Inlines the pure builtins: first those that the program calls, and then all that they call.
pub fn builtins(func: Function, callees: &dyn Callees) -> Result<Function> {
    builtins_except(func, callees, &[])
}

/// Likewise, but calls of the functions in `kept` stay.
pub fn builtins_except(mut func: Function, callees: &dyn Callees, kept: &[FunctionId]) -> Result<Function> {
    for levels in [1, usize::MAX] {
        if func.values.values().any(|inst| matches!(inst.op, Op::PureCall(_))) {
            func = to_depth(&value_numbering::alias_duplicates(func), callees, levels, kept)?;
        }
    }
    Ok(func)
}

/// Inlines all that is not pure, and `levels` levels of pure builtins. Calls of the functions in `kept` stay.
pub fn to_depth(func: &Function, callees: &dyn Callees, levels: usize, kept: &[FunctionId]) -> Result<Function> {
    let tree = func.lifetimes.values().map(|lifetime| lifetime.tree).max().unwrap_or(0) + 1;
    let inliner = Inliner { callees, kept: kept.iter().copied().collect(), tree, last_mark: Cell::new(None) };
    rewrite(func, |b, value, args| inliner.expand(b, func.op(value), args, levels, None))
}

struct Inliner<'a> {
    callees: &'a dyn Callees,
    kept: FxHashSet<FunctionId>,
    /// For the lifetimes of the callees' variables.
    tree: u32,
    /// The latest [`Op::At`], which at a call is the call's own.
    last_mark: Cell<Option<Value>>,
}

impl Inliner<'_> {
    /// `caller` is the mark of the call whose body has the instruction.
    fn expand(
        &self,
        b: &mut Builder,
        op: Op,
        args: &[Value],
        levels: usize,
        caller: Option<Value>,
    ) -> Result<Option<Value>> {
        if let Op::At(_) = op {
            self.last_mark.set(Some(b.ins(op, Ty::I32, if args.is_empty() { caller.as_slice() } else { args })));
            return Ok(self.last_mark.get());
        }
        let Some(id) = op.callee() else { return Ok(None) };
        let is_pure = self.callees.is_pure(id);
        let Some(levels) = levels.checked_sub(is_pure.into()).filter(|_| !self.kept.contains(&id)) else {
            return Ok(is_pure.then(|| b.ins(Op::PureCall(id), Ty::Void, args)));
        };
        let (callee, first, mark) = (self.callees.body(id)?, b.slots.len() as u32, self.last_mark.get());
        let results =
            copy_body(b, callee, args, &mut |b, value, args| self.expand(b, callee.op(value), args, levels, mark))?;
        // A call is numbered by its first variable. Its own come first, and those of inner calls have their lifetimes.
        let end = b.slots.len() as u32;
        for slot in (first..end).map(Slot::from_u32) {
            if b.lifetimes[slot].tree != 0 {
                break;
            }
            b.func.lifetimes[slot] = Lifetime { tree: self.tree, first, last: end - 1 };
        }
        Ok(Some(b.tuple(&results)))
    }
}
