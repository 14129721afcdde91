//! Raises the alignment of global accesses to what their addresses surely have, seeing through loops.
//!
//! ```text
//! for k in 0, 4, 8 ..:                       for k in 0, 4, 8 ..:
//!     load.align4 a[i * 1024 + k]      =>        load.align16 a[i * 1024 + k]
//! ```
//!
//! The rounds of an unrolled loop can then be coalesced.

use crate::analysis::{Flow, low_zeros};
use crate::context::Launch;
use crate::error::Result;
use crate::ir::*;
use crate::{ArgFacts, Param};

/// The base-2 logarithm of the widest access, and of an aligned buffer's alignment.
const WIDEST: u8 = 4;

pub fn run(mut func: Function, launch: &Launch) -> Result<Function> {
    let cfg = Cfg::new(&func);
    if !cfg.order.iter().any(|&block| cfg.is_header(block)) {
        return Ok(func);
    }
    let is_aligned_buffer = |op: Op| match op {
        Op::Input(Input::Word(Param::Arg(arg), 0)) => {
            matches!(launch.variant.args[arg as usize], ArgFacts::Buffer { aligned: true, .. })
        }
        _ => false,
    };
    let flow = Flow::new(&func, &cfg);
    let zeros = low_zeros(&func, &flow, WIDEST, is_aligned_buffer);
    for &value in &flow.values {
        let inst = &mut func.values[value];
        if let Op::Load(access @ Access { space: Space::Global, .. })
        | Op::Store(access @ Access { space: Space::Global, .. }) = &mut inst.op
        {
            access.align = access.align.max(1 << zeros[inst.args[0]]);
        }
    }
    Ok(func)
}
