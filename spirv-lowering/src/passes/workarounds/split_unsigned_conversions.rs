//! For a driver that rounds twice as it converts a uint of 2³¹ or more to a float. Each half converts exactly, so only
//! their sum is rounded.
//!
//! ```text
//! y: f32 = utof x    =>    y = add (mul (stof (lshr x, 16)), 65536.0), (stof (and x, 0xffff))
//! ```

use crate::error::Result;
use crate::ir::*;

pub fn run(func: &Function) -> Result<Function> {
    rewrite(func, |b, value, args| {
        if (func.op(value), func.ty(value)) != (Op::Cast(Cast::UToF), Ty::F32) || b.ty(args[0]) != Ty::I32 {
            return Ok(None);
        }
        let halves = [b.binary_imm(IntOp::LShr, args[0], 16), b.binary_imm(IntOp::And, args[0], 0xffff)];
        let [high, low] = halves.map(|half| b.ins(Op::Cast(Cast::SToF), Ty::F32, &[half]));
        let scale = b.int(Ty::F32, 65536f32.to_bits().into());
        let high = b.ins(Op::Float(FloatOp::Mul, Contraction::Off), Ty::F32, &[high, scale]);
        Ok(Some(b.ins(Op::Float(FloatOp::Add, Contraction::Off), Ty::F32, &[high, low])))
    })
}
