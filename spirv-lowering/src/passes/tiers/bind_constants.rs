//! Puts in the integer arguments and the range that the specialised tier knows.
//!
//! ```text
//! i = WorkgroupId.x * 64 + LocalInvocationId.x          i = WorkgroupId.x * 64 + LocalInvocationId.x
//! if i < (argument 2): body                       =>    body
//! ```
//!
//! The range bounds the work-items' ids, which removes such guards and keeps more index arithmetic in 32 bits.

use spirv::BuiltIn;

use crate::error::Result;
use crate::ir::*;
use crate::{Param, Quantity, Variant};

pub fn run(func: &Function, variant: &Variant) -> Result<Function> {
    let size = |axis: u8| variant.constant(Quantity::GlobalSize(axis)).filter(|&size| variant.plain_range && size > 0);
    let groups = |axis: u8| size(axis).map(|size| size.div_ceil(variant.local_size[usize::from(axis)]));
    rewrite(func, |b, value, _| {
        let Op::Input(input) = func.op(value) else { return Ok(None) };
        let constant = match input {
            Input::Word(Param::Arg(arg), byte) => variant.constant(Quantity::Word { arg, byte }),
            Input::Word(Param::GlobalSize(axis), 0) => size(axis),
            Input::Word(Param::GroupCount(axis), 0) => groups(axis),
            Input::Builtin(BuiltIn::WorkgroupId, axis, _) => match groups(axis) {
                Some(1) => Some(0),
                Some(count) => {
                    return Ok(Some(b.input(Input::Builtin(BuiltIn::WorkgroupId, axis, count - 1), Ty::I32)));
                }
                None => None,
            },
            _ => None,
        };
        Ok(constant.map(|bits| b.word(bits)))
    })
}
