//! Hides the operands of approximate operations that the driver could work out by unrolling a loop.
//!
//! ```text
//! for k in 1..33:                    for k in 1..33:
//!     s += x / (float)k        =>        s += x / ((float)k + a run-time zero)
//! ```
//!
//! The driver would fold such an operation with another error than the device has, and whether it unrolls depends on
//! the size of the loop, which differs between tiers. One iteration is enough: a variable that starts as a constant is
//! known in the first. Constants stay as they are, since every tier folds them alike.
//!
//! The dividend is hidden in a chain such as `x / y / y`, whose reciprocals the driver would multiply together.

use cranelift_entity::SecondaryMap;

use super::{hidden, is_approximate};
use crate::analysis::Flow;
use crate::error::Result;
use crate::ir::*;

pub fn run(func: Function) -> Result<Function> {
    let is_inexact = |op: Op| is_approximate(op) || op == Op::Math(Math::Mad);
    if !func.values.values().any(|inst| is_inexact(inst.op)) {
        return Ok(func);
    }
    let flow = Flow::new(&func, &Cfg::new(&func));
    let (varies, may_be_known) = (varying_values(&func, &flow), sometimes_known_values(&func, &flow));
    let is_foldable = |&arg: &Value| may_be_known[arg] && func.constant(arg).is_none();
    let operand_to_hide = |value: Value| match (func.op(value), func.args(value)) {
        // A known divisor is enough to turn a division into a product.
        (Op::Float(FloatOp::Div, _), [_, divisor]) if is_foldable(divisor) => Some(1),
        (op, args) if is_approximate(op) && may_be_known[value] => args.iter().position(is_foldable),
        // Hiding costs as much as this operation does, so it is left alone in a recurrence over data.
        (Op::Math(Math::Mad), args) if !varies[value] => args.iter().position(is_foldable),
        _ => None,
    };
    let is_quotient = |&value: &Value| matches!(func.op(value), Op::Float(FloatOp::Div, _));
    let is_scaled = |value: &Value| match func.op(*value) {
        Op::Float(FloatOp::Mul, _) => func.args(*value).iter().any(|&arg| may_be_known[arg]),
        _ => is_quotient(value),
    };
    // The library's `/` scales both operands by a choice between constants, which the driver cannot make beforehand.
    let is_open_choice = |value: Value| func.op(value) == Op::Select && !may_be_known[func.args(value)[0]];
    let ends_chain = |value: Value| {
        is_quotient(&value) && {
            let dividend = func.args(value)[0];
            let dividend = match (func.op(dividend), func.args(dividend)) {
                (Op::Float(FloatOp::Mul, _), &[unscaled, scale]) if is_open_choice(scale) => unscaled,
                _ => dividend,
            };
            is_scaled(&dividend) || flow.incoming[dividend].iter().any(is_scaled)
        }
    };
    if func.values.keys().all(|value| operand_to_hide(value).is_none() && !ends_chain(value)) {
        return Ok(func);
    }
    rewrite(&func, |b, value, old_args| {
        let mut args = Values::from_slice(old_args);
        for index in operand_to_hide(value).into_iter().chain(ends_chain(value).then_some(0)) {
            args[index] = hidden(b, args[index]);
        }
        Ok((args[..] != *old_args).then(|| b.ins(func.op(value), func.ty(value), &args)))
    })
}

/// The values that are made from something which is surely unknown until the shader runs.
fn varying_values(func: &Function, flow: &Flow) -> SecondaryMap<Value, bool> {
    let mut varies = SecondaryMap::new();
    for (value, inst) in &func.values {
        varies[value] = matches!(inst.op, Op::Input(_));
    }
    flow.settle(|value| {
        let any = |values: &[Value]| values.iter().any(|&value| varies[value]);
        let found = match func.op(value) {
            Op::Param | Op::Restore(_) => any(&flow.incoming[value]),
            Op::Select => any(&func.args(value)[1..]),
            Op::Load(Access { space: Space::Private | Space::Generic, .. }) => false,
            op => !op.is_pure() || any(func.args(value)),
        };
        found && !std::mem::replace(&mut varies[value], true)
    });
    varies
}

/// The values that are made from constants alone on some path.
fn sometimes_known_values(func: &Function, flow: &Flow) -> SecondaryMap<Value, bool> {
    let mut is_known = SecondaryMap::new();
    for (value, inst) in &func.values {
        is_known[value] = matches!(inst.op, Op::Const(_));
    }
    flow.settle(|value| {
        let any = |values: &[Value]| values.iter().any(|&value| is_known[value]);
        let found = match func.op(value) {
            Op::Param | Op::Restore(_) => any(&flow.incoming[value]),
            Op::Select => any(&func.args(value)[1..]),
            Op::Load(Access { space: Space::Private | Space::Generic, .. }) => true,
            op => op.is_pure() && func.args(value).iter().all(|&arg| is_known[arg]),
        };
        found && !std::mem::replace(&mut is_known[value], true)
    });
    is_known
}
