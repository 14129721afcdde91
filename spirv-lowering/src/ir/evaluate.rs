//! Computes operations whose operands are all constant.
//!
//! Floats are left alone when an operand or the result is a denormal, so that a kernel gets the device's behaviour
//! whether or not its operands are known.

use half::f16;

use super::*;

/// The result's bits, not yet masked to `ty`. `from` is the type of the first operand.
pub fn evaluate(op: Op, ty: Ty, from: Ty, args: &[u64]) -> Option<u64> {
    match (op, args) {
        (Op::Int(op, _), &[a, b]) => int(op, ty, a, b),
        (Op::IntCompare(compare), &[a, b]) => Some(int_compare(compare, from, a, b).into()),
        (Op::Float(op, _), &[a, b]) => {
            // A double has enough bits that rounding to it first changes no narrower result.
            let (a, b) = (to_float(ty, a)?, to_float(ty, b)?);
            from_float(
                ty,
                match op {
                    FloatOp::Add => a + b,
                    FloatOp::Sub => a - b,
                    FloatOp::Mul => a * b,
                    FloatOp::Div => a / b,
                },
            )
        }
        (Op::FloatCompare(compare), &[a, b]) => {
            let (a, b) = (to_float(from, a)?, to_float(from, b)?);
            Some(u64::from(match compare {
                FloatCompare::Eq => a == b,
                FloatCompare::Ne => a != b,
                FloatCompare::Lt => a < b,
                FloatCompare::Le => a <= b,
            }))
        }
        (Op::Cast(kind), &[a]) => cast(kind, ty, from, a),
        (Op::Pack, &[low, high]) => Some(low | high << from.bits()),
        (Op::Part(byte), &[a]) => Some(a >> (8 * byte)),
        (Op::Math(kind), _) => math(kind, ty, args),
        _ => None,
    }
}

fn int(op: IntOp, ty: Ty, a: u64, b: u64) -> Option<u64> {
    let shift = b % ty.bits();
    Some(match op {
        IntOp::Add => a.wrapping_add(b),
        IntOp::Sub => a.wrapping_sub(b),
        IntOp::Mul => a.wrapping_mul(b),
        // Division by zero gives an unspecified value.
        IntOp::UDiv | IntOp::URem | IntOp::SDiv | IntOp::SRem if b == 0 => 0,
        IntOp::UDiv => a / b,
        IntOp::URem => a % b,
        IntOp::SDiv => ty.signed(a).wrapping_div(ty.signed(b)) as u64,
        IntOp::SRem => ty.signed(a).wrapping_rem(ty.signed(b)) as u64,
        IntOp::And => a & b,
        IntOp::Or => a | b,
        IntOp::Xor => a ^ b,
        IntOp::Shl => a << shift,
        IntOp::LShr => a >> shift,
        IntOp::AShr => (ty.signed(a) >> shift) as u64,
    })
}

fn int_compare(compare: IntCompare, ty: Ty, a: u64, b: u64) -> bool {
    match compare {
        IntCompare::Eq => a == b,
        IntCompare::Ne => a != b,
        IntCompare::ULt => a < b,
        IntCompare::ULe => a <= b,
        IntCompare::SLt => ty.signed(a) < ty.signed(b),
        IntCompare::SLe => ty.signed(a) <= ty.signed(b),
    }
}

fn cast(kind: Cast, ty: Ty, from: Ty, a: u64) -> Option<u64> {
    // Integers that a double holds exactly are rounded once on their way through it.
    let exact = |value: i128| (value.unsigned_abs() <= 1 << 53).then_some(value as f64);
    match kind {
        Cast::Trunc | Cast::ZExt | Cast::Bits => Some(a),
        Cast::SExt => Some(from.signed(a) as u64),
        Cast::FloatResize => from_float(ty, to_float(from, a)?),
        Cast::SToF => from_float(ty, exact(from.signed(a).into())?),
        Cast::UToF => from_float(ty, exact(a.into())?),
        Cast::FToS => to_float(from, a).filter(|x| x.abs() < ty.sign_bit() as f64).map(|x| x as i64 as u64),
        Cast::FToU => to_float(from, a).filter(|&x| x >= 0.0 && x < ty.mask() as f64).map(|x| x as u64),
    }
}

fn math(kind: Math, ty: Ty, args: &[u64]) -> Option<u64> {
    let a = args[0];
    let float = |index: usize| to_float(ty, args[index]);
    let unary = |function: fn(f64) -> f64| from_float(ty, function(float(0)?));
    let pick = |compare, first| Some(if int_compare(compare, ty, a, args[1]) == first { a } else { args[1] });
    match kind {
        Math::Neg => Some(a ^ ty.sign_bit()),
        Math::Abs => Some(a & !ty.sign_bit()),
        Math::Floor => unary(f64::floor),
        Math::Ceil => unary(f64::ceil),
        Math::Trunc => unary(f64::trunc),
        Math::Rint => unary(f64::round_ties_even),
        Math::Sqrt => unary(f64::sqrt),
        Math::Fma if ty == Ty::F64 => from_float(ty, libm::fma(float(0)?, float(1)?, float(2)?)),
        Math::Fma if ty == Ty::F32 => {
            from_float(ty, libm::fmaf(float(0)? as f32, float(1)? as f32, float(2)? as f32).into())
        }
        // Only where it does not matter how often the device rounds.
        Math::Mad => {
            let float_op = |op, a, b| evaluate(Op::Float(op, Contraction::Off), ty, ty, &[a, b]);
            let unfused = float_op(FloatOp::Add, float_op(FloatOp::Mul, a, args[1])?, args[2])?;
            math(Math::Fma, ty, args).filter(|&fused| fused == unfused)
        }
        Math::SMin => pick(IntCompare::SLt, true),
        Math::SMax => pick(IntCompare::SLt, false),
        Math::UMin => pick(IntCompare::ULt, true),
        Math::UMax => pick(IntCompare::ULt, false),
        Math::FindMsb => Some(a.checked_ilog2().map_or(u64::MAX, u64::from)),
        Math::FindLsb => Some(if a == 0 { u64::MAX } else { a.trailing_zeros().into() }),
        Math::PopCount => Some(a.count_ones().into()),
        Math::UMulHi => Some(((u128::from(a) * u128::from(args[1])) >> ty.bits()) as u64),
        Math::SMulHi => Some(((ty.signed(a) * ty.signed(args[1])) >> 32) as u64),
        _ => None,
    }
}

fn is_denormal(ty: Ty, bits: u64) -> bool {
    let fraction_bits = match ty {
        Ty::F16 => 10,
        Ty::F32 => 23,
        _ => 52,
    };
    (1..1 << fraction_bits).contains(&(bits & !ty.sign_bit()))
}

fn to_float(ty: Ty, bits: u64) -> Option<f64> {
    (!is_denormal(ty, bits)).then(|| match ty {
        Ty::F16 => f16::from_bits(bits as u16).to_f64(),
        Ty::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    })
}

fn from_float(ty: Ty, value: f64) -> Option<u64> {
    let bits = match ty {
        // `half` may round a double twice, so only values that need no rounding are folded.
        Ty::F16 => Some(f16::from_f64(value)).filter(|half| half.to_f64() == value)?.to_bits().into(),
        Ty::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    };
    (!is_denormal(ty, bits) && !value.is_nan()).then_some(bits)
}
