//! What is known of an integer from the operations that made it: an upper bound and an alignment.

use super::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Known {
    /// The largest unsigned value.
    pub max: u64,
    /// How many low bits are zero.
    pub zeros: u8,
}

impl Known {
    pub fn nothing(ty: Ty) -> Self {
        Known { max: ty.mask(), zeros: 0 }
    }

    pub fn is_zero(self) -> bool {
        self.max.checked_shr(self.zeros.into()).unwrap_or(0) == 0
    }

    pub fn is_non_negative(self, ty: Ty) -> bool {
        self.max < ty.sign_bit()
    }

    /// The largest power of two known to divide the value.
    pub fn align(self) -> u64 {
        1 << self.zeros.min(31)
    }

    /// The bits that may be set.
    pub fn possible_bits(self) -> u64 {
        spread(self.max) & u64::MAX.checked_shl(self.zeros.into()).unwrap_or(0)
    }

    pub fn of(func: &Function, op: Op, ty: Ty, args: &[Value]) -> Self {
        if !ty.is_int() {
            return Known::nothing(ty);
        }
        let arg = |index: usize| func.values[args[index]].known;
        let zeros_of = |bits: u64| bits.trailing_zeros() as u8;
        let (max, zeros) = match op {
            Op::Const(bits) => (Some(bits), zeros_of(bits)),
            Op::Address(_, zeros) => (None, zeros),
            Op::Input(Input::Builtin(_, _, max)) => (Some(max.into()), 0),
            Op::Input(Input::Word(crate::Param::ImageExtent(..), _)) => (Some(1 << 30), 0),
            Op::Int(op, _) => {
                let shift = func.constant(args[1]).filter(|&shift| shift < ty.bits());
                binary(op, ty, arg(0), arg(1), shift)
            }
            Op::Select | Op::Math(Math::UMax) => {
                let (a, b) = (arg(args.len() - 2), arg(args.len() - 1));
                (Some(a.max.max(b.max)), a.zeros.min(b.zeros))
            }
            Op::Math(Math::UMin) => (Some(arg(0).max.min(arg(1).max)), 0),
            Op::Load(access) => (access.stored_as.map(Ty::mask), 0),
            Op::Math(Math::PopCount) => (Some(32), 0),
            Op::Cast(Cast::ZExt | Cast::Trunc) => (Some(arg(0).max), arg(0).zeros),
            Op::Cast(Cast::SExt) => (None, arg(0).zeros),
            Op::Part(byte) => (Some(arg(0).max >> (8 * byte)), 0),
            Op::Pack => (Some(arg(1).max << (ty.bits() / 2) | arg(0).max), arg(0).zeros.min(ty.bits() as u8 / 2)),
            Op::Offset(stride) => (None, arg(0).zeros.min(arg(1).zeros + zeros_of(stride as u64))),
            _ => (None, 0),
        };
        Known { max: max.unwrap_or(u64::MAX).min(ty.mask()), zeros: zeros.min(64) }
    }
}

/// Sets every bit below the highest.
fn spread(bits: u64) -> u64 {
    u64::MAX.checked_shr(bits.leading_zeros()).unwrap_or(0)
}

fn binary(op: IntOp, ty: Ty, a: Known, b: Known, shift: Option<u64>) -> (Option<u64>, u8) {
    let fewer_zeros = a.zeros.min(b.zeros);
    match (op, shift) {
        (IntOp::Add, _) => (a.max.checked_add(b.max), fewer_zeros),
        (IntOp::Sub, _) => (None, fewer_zeros),
        (IntOp::Mul, _) => (a.max.checked_mul(b.max), a.zeros + b.zeros),
        (IntOp::And, _) => (Some(a.max.min(b.max)), a.zeros.max(b.zeros)),
        (IntOp::Or | IntOp::Xor, _) => (Some(spread(a.max | b.max)), fewer_zeros),
        (IntOp::Shl, Some(shift)) => (a.max.checked_mul(1 << shift), a.zeros + shift as u8),
        (IntOp::Shl, None) => (None, a.zeros),
        (IntOp::LShr, Some(shift)) => (Some(a.max >> shift), a.zeros.saturating_sub(shift as u8)),
        (IntOp::LShr | IntOp::UDiv, _) => (Some(a.max), 0),
        (IntOp::URem, _) => (Some(a.max.min(b.max.wrapping_sub(1))), 0),
        (IntOp::AShr, _) if a.is_non_negative(ty) => (Some(a.max), 0),
        _ => (None, 0),
    }
}
