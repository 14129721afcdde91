//! LLVM's intrinsics for integers, of any width: counting and moving bits, and arithmetic that checks or saturates.

use spirv::{Op, OpenclStd100Op as Cl};

use super::Call;
use super::extensions::bit_instruction;
use crate::builder::{Builder, Value};
use crate::llvm::{Comparison, Operator};
use crate::types::Type;

pub fn translate(builder: &mut Builder, call: Call) -> Option<Value> {
    let mut words = call.name.split('.');
    let (stem, variant) = (words.next()?, words.next());
    Some(match (stem, call.arguments) {
        ("ctpop", &[value]) => count_bits(builder, Cl::popcount, value),
        ("ctlz", &[value, _]) => count_bits(builder, Cl::clz, value),
        ("cttz", &[value, _]) => count_bits(builder, Cl::ctz, value),
        ("bswap", &[value]) => swap_bytes(builder, value),
        ("bitreverse", &[value]) if builder.is_native(value.ty) => bit_instruction(builder, Op::BitReverse, &[value]),
        ("fshl" | "fshr", &[high, low, count]) => funnel_shift(builder, stem == "fshl", [high, low, count]),
        ("abs", &[value, _]) => {
            let is_negative = builder.is_negative(value);
            builder.negate_if(is_negative, value)
        }
        ("smin" | "smax" | "umin" | "umax", &[x, y]) => {
            let is_less = builder.compare(if stem.starts_with('s') { Comparison::SLt } else { Comparison::ULt }, x, y);
            if stem.ends_with("min") { builder.select(is_less, x, y) } else { builder.select(is_less, y, x) }
        }
        (_, &[x, y]) => {
            let (is_signed, operator) = match stem {
                "sadd" | "uadd" => (stem == "sadd", Operator::Add),
                "ssub" | "usub" => (stem == "ssub", Operator::Sub),
                "smul" | "umul" => (stem == "smul", Operator::Mul),
                _ => return None,
            };
            let result = builder.binary(operator, x, y);
            let overflows = match operator {
                Operator::Mul => product_overflows(builder, is_signed, x, y, result),
                _ => sum_overflows(builder, is_signed, operator, [x, y, result]),
            };
            match variant? {
                "with" => builder.pair(result, overflows),
                "sat" if operator != Operator::Mul => {
                    let limit = saturation_limit(builder, is_signed, operator, x);
                    builder.select(overflows, limit, result)
                }
                _ => return None,
            }
        }
        _ => return None,
    })
}

fn count_bits(builder: &mut Builder, op: Cl, value: Value) -> Value {
    if builder.is_native(value.ty) {
        return builder.standard(op, value.ty, &[value]);
    }
    // Any other width is counted as 128 bits, with the result corrected for the bits that were added.
    let width = builder.types.bits(value.ty);
    let mut wide = builder.resize(value, Type::I128, false);
    if op == Cl::ctz && width < 128 {
        wide = builder.binary_with(Operator::Or, wide, 1 << width);
    }
    let [low, high] = builder.halves(wide).map(|half| builder.standard(op, Type::I64, &[half]));
    let mut count = builder.binary(Operator::Add, low, high);
    if op != Cl::popcount {
        // The second half counts only if the first is all zeros.
        let first = if op == Cl::clz { high } else { low };
        let is_empty = builder.compare_with(Comparison::Eq, first, 64);
        count = builder.select(is_empty, count, first);
    }
    if op == Cl::clz {
        count = builder.binary_with(Operator::Sub, count, (128 - width).into());
    }
    builder.resize(count, value.ty, false)
}

fn swap_bytes(builder: &mut Builder, value: Value) -> Value {
    let bytes = u128::from(builder.types.bits(value.ty) / 8);
    let mut swapped = builder.zero(value.ty);
    for index in 0..bytes {
        let byte = builder.binary_with(Operator::LShr, value, 8 * index);
        let byte = builder.binary_with(Operator::And, byte, 0xFF);
        let byte = builder.binary_with(Operator::Shl, byte, 8 * (bytes - 1 - index));
        swapped = builder.binary(Operator::Or, swapped, byte);
    }
    swapped
}

/// Shifts `high` and `low` as one number of twice the width, and keeps the half that the bits move into.
fn funnel_shift(builder: &mut Builder, goes_left: bool, [high, low, count]: [Value; 3]) -> Value {
    if high.id == low.id && builder.is_native(high.ty) {
        let count = if goes_left { count } else { builder.negate(count) };
        return builder.standard(Cl::rotate, high.ty, &[high, count]);
    }
    let width = u128::from(builder.types.bits(high.ty));
    let (kept, entering, forward, backward) = match goes_left {
        true => (high, low, Operator::Shl, Operator::LShr),
        false => (low, high, Operator::LShr, Operator::Shl),
    };
    let (count, last) = (builder.binary_with(Operator::URem, count, width), builder.int(high.ty, width - 1));
    let kept = builder.binary(forward, kept, count);
    // In two steps, because a shift by the whole width is undefined.
    let remaining = builder.binary(Operator::Sub, last, count);
    let entering = builder.binary_with(backward, entering, 1);
    let entering = builder.binary(backward, entering, remaining);
    builder.binary(Operator::Or, kept, entering)
}

fn sum_overflows(builder: &mut Builder, is_signed: bool, operator: Operator, [x, y, result]: [Value; 3]) -> Value {
    if !is_signed {
        return builder.compare(if operator == Operator::Add { Comparison::ULt } else { Comparison::UGt }, result, x);
    }
    // Without overflow, the result moves away from `x` in the direction that the sign of `y` gives.
    let moved = builder.compare(if operator == Operator::Add { Comparison::SLt } else { Comparison::SGt }, result, x);
    let is_negative = builder.is_negative(y);
    builder.binary(Operator::Xor, moved, is_negative)
}

fn saturation_limit(builder: &mut Builder, is_signed: bool, operator: Operator, x: Value) -> Value {
    if !is_signed {
        return builder.int(x.ty, if operator == Operator::Add { u128::MAX } else { 0 });
    }
    // The largest number, or for a negative `x` its complement, which is the smallest.
    let sign_position = builder.types.bits(x.ty) - 1;
    let sign = builder.binary_with(Operator::AShr, x, sign_position.into());
    builder.binary_with(Operator::Xor, sign, (1 << sign_position) - 1)
}

fn product_overflows(builder: &mut Builder, is_signed: bool, x: Value, y: Value, product: Value) -> Value {
    let sign_position = builder.types.bits(x.ty) - 1;
    if builder.is_native(x.ty) {
        let high = builder.standard(if is_signed { Cl::s_mul_hi } else { Cl::u_mul_hi }, x.ty, &[x, y]);
        let expected = match is_signed {
            true => builder.binary_with(Operator::AShr, product, sign_position.into()),
            false => builder.zero(x.ty),
        };
        return builder.compare(Comparison::Ne, high, expected);
    }
    // The magnitudes' product fits if one is at most the limit divided by the other.
    let (mut x, mut y, mut limit) = (x, y, builder.int(x.ty, u128::MAX));
    if is_signed {
        let (x_is_negative, y_is_negative) = (builder.is_negative(x), builder.is_negative(y));
        (x, y) = (builder.negate_if(x_is_negative, x), builder.negate_if(y_is_negative, y));
        let is_negative = builder.binary(Operator::Xor, x_is_negative, y_is_negative);
        let extra = builder.resize(is_negative, x.ty, false);
        limit = builder.binary_with(Operator::Add, extra, (1 << sign_position) - 1);
    }
    let (is_zero, one) = (builder.compare_with(Comparison::Eq, x, 0), builder.int(x.ty, 1));
    let (divisor, y) = (builder.select(is_zero, one, x), builder.select(is_zero, x, y));
    let most = builder.binary(Operator::UDiv, limit, divisor);
    builder.compare(Comparison::UGt, y, most)
}
