//! For a driver with a budget of loop iterations: keeps the lanes that pad a work-group out of the kernel.
//!
//! ```text
//! kernel    =>    if lane < the length of a row { kernel }
//! ```
//!
//! The lanes that pad a row to the driver's vector width load zeros, yet keep a loop going, and so can spend the whole
//! budget. Under a branch they do not count.

use spirv::BuiltIn;

use crate::context::Launch;
use crate::error::Result;
use crate::ir::*;
use crate::{Param, Shader};

const WIDEST_VECTOR: u32 = 8;

pub fn run(func: Function, launch: &Launch, shader: &Shader) -> Result<Function> {
    let [x, y, z] = launch.variant.local_size;
    // With sub-groups the work-group is written as one row.
    let row = if shader.uses_subgroups { x * y * z } else { x };
    let cfg = Cfg::new(&func);
    if row.is_multiple_of(WIDEST_VECTOR) || !cfg.order.iter().any(|&block| cfg.is_header(block)) {
        return Ok(func);
    }
    // In a row of one the driver takes the local id for 0.
    let id = if row == 1 { BuiltIn::SubgroupLocalInvocationId } else { BuiltIn::LocalInvocationId };
    let is_real = |b: &mut Builder| {
        let (lane, zero) = (b.input(Input::Builtin(id, 0, u32::MAX), Ty::I32), b.param(Param::Zero, 0, Ty::I32));
        let end = b.binary_imm(IntOp::Add, zero, row.into());
        b.compare(IntCompare::ULt, lane, end)
    };
    rewrite_under(&func, is_real, |_, _, _| Ok(None))
}
