//! Makes each work-group barrier order the memory that work-items may pass data through, whichever flags the source gave it.
//!
//! ```text
//! if (id == 0) *node = next;            if (id == 0) *node = next;
//! barrier(LOCAL);                 =>    barrier(LOCAL | GLOBAL);
//! key = keys[*node];                    key = keys[*node];
//! ```
//!
//! OpenCL leaves the first form undefined. But the barriers of NVIDIA's OpenCL and of drivers for CPUs order all memory,
//! and programs count on that, while a Vulkan driver may reuse the old value. Ordering buffers has a price, so it is
//! added only between a write and a later read of buffers that the launch changes.

use spirv::{MemorySemantics, Scope};

use crate::analysis::Loops;
use crate::error::Result;
use crate::ir::*;

/// A block's place in the order of blocks, and an instruction's place in the block.
type Place = (u32, usize);

pub fn run(func: Function) -> Result<Function> {
    if !func.values.values().any(|inst| inst.op == Op::Barrier) {
        return Ok(func);
    }
    let cfg = Cfg::new(&func);
    let loops = Loops::new(&cfg)?;
    let spans = loops.spans(&cfg);
    let (mut first_write, mut last_read): (Place, Place) = ((u32::MAX, 0), (0, 0));
    let mut barriers = Vec::new();
    for &block in &cfg.order {
        let (start, end) = spans[block];
        for (index, &value) in func.blocks[block].insts.iter().enumerate() {
            let (op, place) = (func.op(value), (cfg.position(block), index));
            // What is in a loop comes both before and after the rest of that loop.
            let (earliest, latest) =
                if loops.innermost(block).is_some() { ((start, 0), (end, usize::MAX)) } else { (place, place) };
            if op == Op::Barrier && func.constant(func.args(value)[0]) == Some(Scope::Workgroup as u64) {
                barriers.push((value, place));
            } else if op.access().is_some_and(|access| access.space == Space::Global && !access.invariant) {
                if op.writes_memory() {
                    first_write = first_write.min(earliest);
                }
                if !matches!(op, Op::Store(_)) {
                    last_read = last_read.max(latest);
                }
            }
        }
    }

    let mut b = Builder::edit(func);
    for (barrier, place) in barriers {
        let mut memory = MemorySemantics::WORKGROUP_MEMORY;
        memory.set(MemorySemantics::CROSS_WORKGROUP_MEMORY, (first_write..=last_read).contains(&place));
        // Flags that are not constant order everything.
        if let Some(given) = b.constant(b.args(barrier)[2]) {
            b.func.values[barrier].args[2] = b.word(given as u32 | memory.bits());
        }
    }
    b.finish()
}
