//! Asks `unroll` for the short loops that hold a barrier, which are too large for it to take unasked.
//!
//! ```text
//! for i in 0..20:                  #pragma unroll
//!     step(i); barrier      =>     for i in 0..20:
//!                                      step(i); barrier
//! ```
//!
//! Between two barriers a group has little else to do while it counts and tests, and drivers leave such loops alone.

use crate::analysis::{Loops, short_loops};
use crate::error::Result;
use crate::ir::*;

/// The most instructions that the rounds may have together.
const BUDGET: usize = 1536;
/// A kernel with more such loops would grow by too much, and keeps them all.
const MAX_LOOPS: usize = 8;

/// Also says whether it marked any.
pub fn run(mut func: Function) -> Result<(Function, bool)> {
    if !func.values.values().any(|inst| inst.op == Op::Barrier) {
        return Ok((func, false));
    }
    let cfg = Cfg::new(&func);
    let loops = Loops::new(&cfg)?;
    let bodies = loops.bodies(&cfg);
    // Beside a loop inside it, a loop's own tests cost little.
    let is_wanted = |body: &&Vec<Block>| {
        let mut insts = body.iter().flat_map(|&block| &func.blocks[block].insts);
        insts.any(|&value| func.op(value) == Op::Barrier)
            && func.blocks[body[0]].unroll == Unroll::Unspecified
            && !body[1..].iter().any(|&block| loops.is_header(block))
    };
    let wanted: Vec<_> = bodies.values().filter(is_wanted).cloned().collect();
    let headers = short_loops(&func, &cfg, &wanted, BUDGET)?;
    if headers.len() > MAX_LOOPS {
        return Ok((func, false));
    }
    headers.iter().for_each(|&header| func.blocks[header].unroll = Unroll::Yes);
    Ok((func, !headers.is_empty()))
}
