//! Makes the specialised tier's shader, which must give the same bits as the general one.
//!
//! A folder, ours or the driver's, does not round as the device does: it divides exactly, has its own `exp2`, and keeps
//! denormals. So the integers of a launch become constants, and no float does.

pub mod bind_constants;
pub mod hide_approximated;
pub mod hide_denormals;
pub mod hide_floats;
pub mod list_quantities;

use crate::Param;
use crate::ir::*;

/// `value`, plus a zero that arrives only at run time. Unlike an exclusive or, doing this twice does not undo it.
fn hidden(b: &mut Builder, value: Value) -> Value {
    let (bits, zero) = (b.bits_of(value), b.param(Param::Zero, 0, Ty::I32));
    let zero = b.zext(zero, b.ty(bits));
    let sum = b.binary(IntOp::Add, bits, zero);
    b.bitcast(sum, b.ty(value))
}

/// Whether Vulkan lets the operation's result differ from the correctly rounded one.
fn is_approximate(op: Op) -> bool {
    use Math::*;
    matches!(op, Op::Float(FloatOp::Div, _) | Op::Math(Sqrt | Rsqrt | Sin | Cos | Tan | Exp | Exp2 | Log | Log2 | Pow))
}
