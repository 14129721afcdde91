//! Turns unsigned 64-bit division by a constant into multiplication, by Granlund and Montgomery's method.
//!
//! No GPU has the instruction, and drivers differ in how well they do without it.
//!
//! ```text
//! q = udiv x, 10    =>    t = the high 64 bits of x * 0x999999999999999a
//!                         q = (t + ((x - t) >> 1)) >> 3
//! ```

use crate::error::Result;
use crate::ir::*;

pub fn run(func: Function) -> Result<Function> {
    let divides = |inst: &Inst| inst.ty == Ty::I64 && matches!(inst.op, Op::Int(IntOp::UDiv | IntOp::URem, _));
    if !func.values.values().any(divides) {
        return Ok(func);
    }
    rewrite(&func, |b, value, args| {
        let divisor = args.get(1).and_then(|&divisor| b.constant(divisor));
        let Some(divisor) = divisor.filter(|&divisor| divisor > 2 && divides(&func.values[value])) else {
            return Ok(None);
        };
        let quotient = quotient(b, args[0], divisor);
        if matches!(func.op(value), Op::Int(IntOp::UDiv, _)) {
            return Ok(Some(quotient));
        }
        let ty = if divisor <= u32::MAX.into() { Ty::I32 } else { Ty::I64 };
        let (dividend, quotient) = (b.zext(args[0], ty), b.zext(quotient, ty));
        let whole = b.binary_imm(IntOp::Mul, quotient, divisor);
        let remainder = b.binary(IntOp::Sub, dividend, whole);
        Ok(Some(b.zext(remainder, Ty::I64)))
    })
}

fn quotient(b: &mut Builder, dividend: Value, divisor: u64) -> Value {
    let bits = (divisor - 1).ilog2() + 1;
    let reciprocal = (((1 << bits) - u128::from(divisor)) << 64) / u128::from(divisor) + 1;
    let estimate = high_product(b, dividend, reciprocal as u64);
    let rest = b.binary(IntOp::Sub, dividend, estimate);
    let half = b.binary_imm(IntOp::LShr, rest, 1);
    let sum = b.binary(IntOp::Add, estimate, half);
    b.binary_imm(IntOp::LShr, sum, u64::from(bits - 1))
}

/// The upper 64 bits of `value * factor`, from four products of halves.
fn high_product(b: &mut Builder, value: Value, factor: u64) -> Value {
    const LOW: u64 = u32::MAX as u64;
    let (low, high) = (b.binary_imm(IntOp::And, value, LOW), b.binary_imm(IntOp::LShr, value, 32));
    let multiply_add = |b: &mut Builder, half: Value, by: u64, addend: Value| {
        let product = b.binary_imm(IntOp::Mul, half, by);
        b.binary(IntOp::Add, product, addend)
    };
    let lowest = b.binary_imm(IntOp::Mul, low, factor & LOW);
    let carry = b.binary_imm(IntOp::LShr, lowest, 32);
    let first = multiply_add(b, high, factor & LOW, carry);
    let (first_low, first_high) = (b.binary_imm(IntOp::And, first, LOW), b.binary_imm(IntOp::LShr, first, 32));
    let second = multiply_add(b, low, factor >> 32, first_low);
    let second_high = b.binary_imm(IntOp::LShr, second, 32);
    let highest = multiply_add(b, high, factor >> 32, first_high);
    b.binary(IntOp::Add, highest, second_high)
}
