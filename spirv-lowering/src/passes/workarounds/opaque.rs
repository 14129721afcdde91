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
