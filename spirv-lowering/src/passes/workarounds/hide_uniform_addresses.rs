//! For a driver that reads a uniform address once for all lanes, even under a branch that no lane takes, where the
//! address may be null or past the end. An address that seems to depend on the lane makes it go lane by lane.
//!
//! ```text
//! if c { x = load p }    =>    if c { x = load p + (lane & a run-time zero) }
//! ```
//!
//! No address can be left out for depending on the lane already: under `if (id == 0)` the driver puts 0 for `id`. For
//! the same reason the kernel's own view of the lane is hidden, so that no test of it bears on this one.

use cranelift_entity::EntitySet;
use spirv::BuiltIn;

use super::opaque::opaque;
use crate::Param;
use crate::error::Result;
use crate::ir::*;

pub fn run(func: &Function) -> Result<Function> {
    let mut unconditional = EntitySet::new();
    unconditional.extend(func.blocks[Function::ENTRY].insts.iter().copied());
    rewrite(func, |b, value, args| {
        let (op, ty) = (func.op(value), func.ty(value));
        match op {
            Op::Input(lane @ Input::Builtin(BuiltIn::SubgroupLocalInvocationId, ..)) => {
                let lane = b.input(lane, ty);
                Ok(Some(opaque(b, lane)))
            }
            Op::Load(access) | Op::Atomic(Atomic::Load, access)
                if access.space == Space::Global && !unconditional.contains(value) =>
            {
                let lane = b.input(Input::Builtin(BuiltIn::SubgroupLocalInvocationId, 0, i32::MAX as u32), Ty::I32);
                let zero = b.param(Param::Zero, 0, Ty::I32);
                let nothing = b.binary(IntOp::And, lane, zero);
                let pointer = b.offset(args[0], nothing, 1);
                Ok(Some(b.ins(op, ty, &[&[pointer], &args[1..]].concat())))
            }
            _ => Ok(None),
        }
    })
}
