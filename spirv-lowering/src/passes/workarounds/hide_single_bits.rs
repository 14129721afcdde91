//! For a driver that turns `(x & 1) * y` into a choice between `y` and 0, and in some shaders always chooses `y`: keeps
//! it from seeing that a factor is one bit.
//!
//! ```text
//! bit = and x, 1          =>    bit = and x, (or 1, a run-time zero)
//! z = mul (lshr x, 7), y  =>    z = mul (or (lshr x, 7), a run-time zero), y      where x is a byte
//! ```
//!
//! The first form covers a bit that reaches its product through a branch. The second covers what the driver itself
//! would rewrite into a mask. A shift counts as a product, since the driver makes one of `bit - (bit << 32)`.

use cranelift_entity::EntitySet;

use super::opaque::with_unknown_bits;
use crate::analysis::Flow;
use crate::error::Result;
use crate::ir::*;

pub fn run(func: &Function) -> Result<Function> {
    let flow = Flow::new(func, &Cfg::new(func));
    let mut is_tested = EntitySet::new();
    let mut is_computed_with = EntitySet::new();
    for &value in &flow.values {
        // The driver sees through a test whose outcome becomes a number.
        let is_test = matches!(func.op(value), Op::IntCompare(_))
            && !flow.users[value].iter().any(|&user| matches!(func.op(user), Op::Cast(_) | Op::Select));
        let users = if is_test { &mut is_tested } else { &mut is_computed_with };
        func.args(value).iter().for_each(|&arg| _ = users.insert(arg));
    }
    rewrite(func, |b, value, args| {
        let (op, ty) = (func.op(value), func.ty(value));
        let is_hidden = |index: usize| match op {
            // A mere test of a bit is compiled rightly, and is faster with its constant.
            Op::Int(IntOp::And, _) if ty != Ty::Bool && index == 1 => {
                func.constant(func.args(value)[1]) == Some(1)
                    && (is_computed_with.contains(value) || !is_tested.contains(value))
            }
            // Of a square that is shifted so far, the driver keeps one bit.
            Op::Int(IntOp::Shl, _) if index == 0 => {
                func.constant(func.args(value)[1]) == Some(ty.bits() - 1) || is_derived_bit(func, func.args(value)[0])
            }
            Op::Int(IntOp::Mul, _) => is_derived_bit(func, func.args(value)[index]),
            Op::Offset(stride) if index == 1 && !stride.unsigned_abs().is_power_of_two() => {
                is_derived_bit(func, func.args(value)[1])
            }
            _ => false,
        };
        if !(0..args.len()).any(is_hidden) {
            return Ok(None);
        }
        let hide = |(index, &arg)| if is_hidden(index) { with_unknown_bits(b, arg) } else { arg };
        let args: Values = args.iter().enumerate().map(hide).collect();
        Ok(Some(b.ins(op, ty, &args)))
    })
}

/// Whether a value may be one bit of another, made in some other way than by the mask 1.
fn is_derived_bit(func: &Function, value: Value) -> bool {
    let has_constant = |value: Value, bits: u64| func.constant(func.args(value)[1]) == Some(bits);
    match func.op(value) {
        Op::Const(_) => false,
        Op::Cast(Cast::ZExt | Cast::SExt | Cast::Trunc) => is_derived_bit(func, func.args(value)[0]),
        Op::Int(IntOp::And, _) if has_constant(value, 1) => is_derived_bit(func, func.args(value)[0]),
        Op::Int(IntOp::SRem, _) => has_constant(value, 2),
        // The driver moves a negation out of the product.
        Op::Int(IntOp::Sub, _) if func.constant(func.args(value)[0]) == Some(0) => {
            is_derived_bit(func, func.args(value)[1])
        }
        // `x - x / 2 * 2`, or `x - (x & -2)`.
        Op::Int(IntOp::Sub, _) => {
            let even = func.args(value)[1];
            func.constant(even).is_none() && func.values[even].known.zeros == 1
        }
        Op::Int(..) | Op::Part(_) => {
            func.ty(value) != Ty::Bool && func.values[value].known.possible_bits().count_ones() == 1
        }
        _ => false,
    }
}
