//! For a driver that compiles a shader another way, and wrongly, once it has a 64-bit division anywhere: leaves it none.
//!
//! ```text
//!                         q = 0, r = x
//! q = udiv x, y    =>     while r >= y:  step = max(1, r × a little less than 1 / y)
//!                                        q += step, r -= step × y
//! ```
//!
//! The step is worked out in floats. Each round finds 19 bits of the quotient, so an index takes one or two.

use crate::error::Result;
use crate::ir::IntOp::*;
use crate::ir::*;
use crate::passes::optimize::value_numbering;

/// Two conversions, a division and a product are together off by less than 2⁻²⁰, so a step is never too large.
const JUST_BELOW_ONE: f32 = 1.0 - 1.0 / (1 << 20) as f32;

pub fn run(func: Function) -> Result<Function> {
    let divides = |inst: &Inst| inst.ty == Ty::I64 && matches!(inst.op, Op::Int(UDiv | SDiv | URem | SRem, _));
    if !func.values.iter().any(|(_, inst)| divides(inst)) {
        return Ok(func);
    }
    // A quotient and a remainder of the same operands then share one loop.
    let func = value_numbering::run(rewrite(&func, |b, value, args| {
        Ok(match (func.op(value), func.ty(value)) {
            (Op::Int(op @ (SDiv | URem | SRem), _), Ty::I64) => Some(by_unsigned_quotient(b, op, args[0], args[1])),
            _ => None,
        })
    })?)?;
    rewrite(&func, |b, value, args| Ok(divides(&func.values[value]).then(|| quotient(b, args[0], args[1]))))
}

fn by_unsigned_quotient(b: &mut Builder, op: IntOp, x: Value, y: Value) -> Value {
    let negated_if = |b: &mut Builder, value, sign| {
        let flipped = b.binary(Xor, value, sign);
        b.binary(Sub, flipped, sign)
    };
    let quotient = if op == URem {
        b.binary(UDiv, x, y)
    } else {
        let (x_sign, y_sign) = (b.binary_imm(AShr, x, 63), b.binary_imm(AShr, y, 63));
        let (x_size, y_size) = (negated_if(b, x, x_sign), negated_if(b, y, y_sign));
        let (size, sign) = (b.binary(UDiv, x_size, y_size), b.binary(Xor, x_sign, y_sign));
        negated_if(b, size, sign)
    };
    if op == SDiv {
        return quotient;
    }
    let product = b.binary(Mul, quotient, y);
    b.binary(Sub, x, product)
}

fn quotient(b: &mut Builder, x: Value, y: Value) -> Value {
    let (zero, one) = (b.int(Ty::I64, 0), b.int(Ty::I64, 1));
    // A division by zero may give any value, but must end.
    let y = b.math(Math::UMax, &[y, one]);
    let operands = [b.int(Ty::F32, JUST_BELOW_ONE.to_bits().into()), b.ins(Op::Cast(Cast::UToF), Ty::F32, &[y])];
    let reciprocal = b.ins(Op::Float(FloatOp::Div, Contraction::Off), Ty::F32, &operands);
    let [test, round, done] = [(); 3].map(|()| b.new_block());
    b.jump(test, &[zero, x]);

    b.block = test;
    let [found, left] = [(); 2].map(|()| b.func.add_param(test, Ty::I64));
    let goes_on = b.compare(IntCompare::ULe, y, left);
    b.branch(goes_on, round, done);

    b.block = round;
    let roughly_left = b.ins(Op::Cast(Cast::UToF), Ty::F32, &[left]);
    let estimate = b.ins(Op::Float(FloatOp::Mul, Contraction::Off), Ty::F32, &[roughly_left, reciprocal]);
    let estimate = b.ins(Op::Cast(Cast::FToU), Ty::I64, &[estimate]);
    let step = b.math(Math::UMax, &[estimate, one]);
    let taken = b.binary(Mul, step, y);
    let next = [b.binary(Add, found, step), b.binary(Sub, left, taken)];
    b.jump(test, &next);

    b.block = done;
    found
}
