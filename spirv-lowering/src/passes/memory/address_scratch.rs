//! Turns accesses to the private array that lies in the scratch buffer into global ones.
//!
//! ```text
//!                              item = the work-item's number in its dispatch
//! x = load.region0 i     =>    own = scratch + item / 32 * 32 * (the array's size) + item % 32 * 4
//!                              x = load.global own + min(i, the last index) * 32 * 4
//! ```
//!
//! The words of neighbouring work-items are interleaved, so a sub-group that uses one index touches one cache line. The
//! runtime cuts a range into dispatches that fit in the buffer.

use spirv::BuiltIn;

use crate::context::Launch;
use crate::error::Result;
use crate::ir::*;
use crate::{BufferSource, Param, Shader, scratch};

pub fn run(func: Function, launch: &Launch, shader: &mut Shader) -> Result<Function> {
    let in_scratch = |op: Op| match op.access()?.space {
        Space::Region(region) => Some(func.regions[region]).filter(|array| array.in_scratch),
        _ => None,
    };
    let Some(array) = func.values.values().find_map(|inst| in_scratch(inst.op)) else { return Ok(func) };
    shader.scratch_bytes = array.bytes();
    let lanes = if launch.target.features.is_software { 8 } else { scratch::MAX_INTERLEAVED };

    let mut b = Builder::new();
    b.func.regions = func.regions.clone();
    let item = item_in_dispatch(&mut b, launch, shader);
    let (bundle, lane) = (b.binary_imm(IntOp::UDiv, item, lanes), b.binary_imm(IntOp::URem, item, lanes));
    let first_word = b.binary_imm(IntOp::Mul, bundle, lanes * array.length);
    let (start, own_word) = (b.param(Param::Scratch, 0, Ty::POINTER), b.binary(IntOp::Add, first_word, lane));
    let own = b.offset(start, own_word, 4);
    let last = b.word(array.length as u32 - 1);
    let access = Access { buffer: Some(BufferSource::Scratch), ..Access::new(Space::Global, 4) };
    copy_body(&mut b, &func, &[], &mut |b, value, args| {
        Ok(in_scratch(func.op(value)).map(|_| {
            // An index out of bounds must not reach another work-item's words, or another buffer.
            let is_inside = b.values[args[0]].known.max < array.length;
            let index = if is_inside { args[0] } else { b.math(Math::UMin, &[args[0], last]) };
            let pointer = b.offset(own, index, 4 * lanes as i64);
            b.ins(func.op(value).with_access(access), func.ty(value), &[&[pointer], &args[1..]].concat())
        }))
    })?;
    b.terminate(Terminator::Return(Vec::new()));
    b.finish()
}

fn item_in_dispatch(b: &mut Builder, launch: &Launch, shader: &Shader) -> Value {
    let mut item = b.param(Param::ScratchGroup(3), 0, Ty::I32);
    for axis in 0..3 {
        let id = b.input(Input::Builtin(BuiltIn::WorkgroupId, axis, u32::MAX), Ty::I32);
        let stride = if axis == 0 { b.word(1) } else { b.param(Param::ScratchGroup(axis), 0, Ty::I32) };
        let term = b.binary(IntOp::Mul, id, stride);
        item = b.binary(IntOp::Add, item, term);
    }
    let size = launch.variant.local_size;
    // With sub-groups the work-group is written as one row.
    let size = if shader.uses_subgroups { [size.iter().product(), 1, 1] } else { size };
    for axis in (0..3).rev().filter(|&axis| size[axis] > 1) {
        let id = b.input(Input::Builtin(BuiltIn::LocalInvocationId, axis as u8, size[axis] - 1), Ty::I32);
        let scaled = b.binary_imm(IntOp::Mul, item, size[axis].into());
        item = b.binary(IntOp::Add, scaled, id);
    }
    item
}
