//! What can be told about a double from its bits, where the hardware would take a denormal for zero.

use cranelift_entity::SecondaryMap;

use super::bounds::Bounds;
use crate::Param;
use crate::ir::*;

const SIGN: u64 = 1 << 63;

fn power_of_two(exponent: i32) -> u64 {
    ((exponent + 1023) as u64) << 52
}

/// 0 < |x| < 2^`exponent`.
pub fn is_tiny(b: &mut Builder, x: Value, exponent: i32) -> Value {
    let bits = b.bits_of(x);
    let unsigned = b.binary_imm(IntOp::Shl, bits, 1);
    // Zero wraps round to the top.
    let before = b.binary_imm(IntOp::Sub, unsigned, 1);
    b.compare_imm(IntCompare::ULt, before, (power_of_two(exponent) << 1) - 1)
}

/// |x| > 2^`exponent`.
pub fn is_huge(b: &mut Builder, x: Value, exponent: i32) -> Value {
    let (limit, magnitude) = (b.int(Ty::F64, power_of_two(exponent)), b.math(Math::Abs, &[x]));
    b.ins(Op::FloatCompare(FloatCompare::Lt), Ty::Bool, &[limit, magnitude])
}

/// Puts an instruction back in its block. If it is one that needs no slow path, it is made right for denormals.
pub fn keep_corrected(b: &mut Builder, bounds: &SecondaryMap<Value, Bounds>, value: Value) {
    if let Some(corrected) = correct(b, bounds, value) {
        b.func.alias(value, corrected);
    }
    b.keep(value);
}

fn correct(b: &mut Builder, bounds: &SecondaryMap<Value, Bounds>, value: Value) -> Option<Value> {
    let (op, ty, args) = (b.op(value), b.ty(value), Values::from_slice(b.args(value)));
    let from = b.ty(*args.first()?);
    let takes_denormal = from == Ty::F64 && args.iter().any(|&arg| bounds[arg].may_be_denormal());
    match op {
        Op::Cast(Cast::FloatResize) if (from, ty) == (Ty::F32, Ty::F64) => Some(widen(b, args[0])),
        Op::Cast(Cast::FloatResize) if (from, ty) == (Ty::F64, Ty::F32) => Some(narrow(b, args[0])),
        _ if !takes_denormal => None,
        Op::Cast(Cast::Bits) => Some(opaque_bits(b, args[0])),
        // A test for NaN.
        Op::FloatCompare(_) if args[0] == args[1] => None,
        Op::FloatCompare(relation) => Some(compare(b, relation, args[0], args[1])),
        Op::Math(math @ (Math::FMin | Math::FMax)) => {
            let (x, y) = (args[0], args[1]);
            let [low, high] = if math == Math::FMin { [x, y] } else { [y, x] };
            let (x_wins, y_is_nan) = (compare(b, FloatCompare::Lt, low, high), in_hardware(b, FloatCompare::Ne, y, y));
            let takes_x = b.binary(IntOp::Or, x_wins, y_is_nan);
            Some(b.select(takes_x, x, y))
        }
        _ => None,
    }
}

/// The bits of `x`, in a form that the driver cannot trace back. LLVM would turn some tests of them into comparisons
/// of doubles, since it believes that those see denormals.
fn opaque_bits(b: &mut Builder, x: Value) -> Value {
    let bits = b.bits_of(x);
    if b.constant(bits).is_some() {
        return bits;
    }
    let zero = b.param(Param::Zero, 0, Ty::I32);
    let zero = b.zext(zero, Ty::I64);
    b.binary(IntOp::Xor, bits, zero)
}

fn in_hardware(b: &mut Builder, relation: FloatCompare, x: Value, y: Value) -> Value {
    b.ins(Op::FloatCompare(relation), Ty::Bool, &[x, y])
}

/// Flushing keeps the order of two numbers, but can make them equal. So the hardware rules out NaN, and integers that
/// have the same order decide. Even against a normal constant the hardware's answer will not do alone: LLVM would make
/// `x < 1 ? x : 1` one instruction, which flushes.
fn compare(b: &mut Builder, relation: FloatCompare, x: Value, y: Value) -> Value {
    let (loose, exact) = match relation {
        FloatCompare::Eq | FloatCompare::Ne => (FloatCompare::Eq, IntCompare::Eq),
        FloatCompare::Lt => (FloatCompare::Le, IntCompare::SLt),
        FloatCompare::Le => (FloatCompare::Le, IntCompare::SLe),
    };
    // Any negative number's bits are below a positive one's, so next to that they need no reordering.
    let has_positive = [x, y].iter().any(|&side| b.constant(side).is_some_and(|bits| (1..SIGN).contains(&bits)));
    let [x_rank, y_rank] = [x, y].map(|side| if has_positive { opaque_bits(b, side) } else { rank(b, side) });
    let (may_hold, holds) = (in_hardware(b, loose, x, y), b.compare(exact, x_rank, y_rank));
    let result = b.binary(IntOp::And, may_hold, holds);
    if relation == FloatCompare::Ne { b.not(result) } else { result }
}

/// A signed integer that grows with `x`, and is 0 for both zeros.
fn rank(b: &mut Builder, x: Value) -> Value {
    let (bits, sign) = (opaque_bits(b, x), b.int(Ty::I64, SIGN));
    let (is_negative, negated) = (b.compare_imm(IntCompare::SLt, bits, 0), b.binary(IntOp::Sub, sign, bits));
    b.select(is_negative, negated, bits)
}

/// A double whose last bit is worth the smallest denormal float. Added to a number below the normal floats, it rounds
/// that to a float's precision, and the float's bits are then the sum's low word.
const FLOAT_DENORMAL_ROUNDER: i32 = -149 + 52;

fn widen(b: &mut Builder, x: Value) -> Value {
    let (bits, rounder) = (b.bits_of(x), power_of_two(FLOAT_DENORMAL_ROUNDER));
    let magnitude = b.binary_imm(IntOp::And, bits, 0x7fff_ffff);
    let low = b.zext(magnitude, Ty::I64);
    let sum = b.binary_imm(IntOp::Or, low, rounder);
    let operands = [b.bitcast(sum, Ty::F64), b.int(Ty::F64, rounder)];
    let small = b.ins(Op::Float(FloatOp::Sub, Contraction::Off), Ty::F64, &operands);
    let usual = b.ins(Op::Cast(Cast::FloatResize), Ty::F64, &[x]);
    let is_small = b.compare_imm(IntCompare::ULt, magnitude, 1 << 23);
    restore_magnitude(b, usual, is_small, small)
}

fn narrow(b: &mut Builder, x: Value) -> Value {
    let (magnitude, rounder) = (b.math(Math::Abs, &[x]), b.int(Ty::F64, power_of_two(FLOAT_DENORMAL_ROUNDER)));
    let sum = b.ins(Op::Float(FloatOp::Add, Contraction::Off), Ty::F64, &[magnitude, rounder]);
    let small = b.part(sum, 0, Ty::F32);
    let usual = b.ins(Op::Cast(Cast::FloatResize), Ty::F32, &[x]);
    let smallest_normal = b.int(Ty::F64, power_of_two(-126));
    let is_small = in_hardware(b, FloatCompare::Lt, magnitude, smallest_normal);
    restore_magnitude(b, usual, is_small, small)
}

/// Where `is_small` holds, `usual` is right or is a zero of the right sign, and `magnitude` goes into it.
fn restore_magnitude(b: &mut Builder, usual: Value, is_small: Value, magnitude: Value) -> Value {
    let ty = b.ty(usual);
    let (usual, magnitude, nothing) = (b.bits_of(usual), b.bits_of(magnitude), b.int(ty.as_int(), 0));
    let lost = b.select(is_small, magnitude, nothing);
    let bits = b.binary(IntOp::Or, usual, lost);
    b.bitcast(bits, ty)
}
