//! Hides a value from the driver's optimiser.

use crate::Param;
use crate::ir::*;

/// `value`, mixed with a zero that arrives only at run time.
pub fn opaque(b: &mut Builder, value: Value) -> Value {
    let (ty, zero) = (b.ty(value), b.param(Param::Zero, 0, Ty::I32));
    let (zero, bits) = (b.zext(zero, ty.as_int()), b.bitcast(value, ty.as_int()));
    let bits = b.binary(IntOp::Xor, bits, zero);
    b.bitcast(bits, ty)
}

/// An integer of which any clear bit may be set, for all that the driver knows. Two of these do not cancel.
pub fn with_unknown_bits(b: &mut Builder, value: Value) -> Value {
    let (ty, zero) = (b.ty(value), b.param(Param::Zero, 0, Ty::I32));
    let zero = b.sext(zero, ty);
    b.binary(IntOp::Or, value, zero)
}
