//! Gives a kernel sub-groups of the size that it expects, where Vulkan's have another, or where Vulkan has none.
//!
//! ```text
//! narrower:  y = shuffle x, i    =>    y = shuffle x, (the first lane of this part of Vulkan's sub-group) + i
//! wider:     y = shuffle x, i    =>    exchange[place] = x;  barrier;  y = exchange[(the sub-group's first place) + i]
//! ```
//!
//! A barrier needs the whole work-group, but one sub-group may have returned, or be in a longer loop than another. So
//! where an operation may be reached by only some work-items, `converge` first has them all go the same way.

mod arithmetic;
mod converge;
mod exchange;
mod in_step;
mod split;

use spirv::{MemorySemantics, Scope};

use self::exchange::Exchange;
use crate::Shader;
use crate::analysis::{Loops, NestedOrder, divergent_blocks};
use crate::context::Launch;
use crate::error::Result;
use crate::ir::*;
use crate::passes::optimize::promote_variables;

pub fn run(mut func: Function, launch: &Launch, shader: &Shader) -> Result<Function> {
    let subgroups = launch.subgroups();
    if !shader.uses_subgroups || subgroups.size == subgroups.width {
        return Ok(func);
    }
    if !subgroups.are_emulated() {
        return split::run(&func, subgroups);
    }
    if launch.kernel.required_subgroup_size.is_some() {
        func = in_step::run(&func)?;
    }
    let cfg = Cfg::new(&func);
    if !func.insts(&cfg).any(|value| spans_subgroup(&func, value)) {
        return Ok(func);
    }
    let loops = Loops::new(&cfg)?;
    let order = NestedOrder::new(&cfg, &loops);
    let is_reached_by_some = divergent_blocks(&func, &cfg, &order)
        .iter()
        .any(|block| func.blocks[block].insts.iter().any(|&value| spans_subgroup(&func, value)));
    let (b, exchange) = if is_reached_by_some {
        converge::run(&func, &loops, &order, subgroups)?
    } else {
        let mut b = Builder::edit(func);
        let insts = b.reopen(Function::ENTRY);
        let exchange = Exchange::new(&mut b, subgroups);
        insts.into_iter().for_each(|value| b.keep(value));
        (b, exchange)
    };
    promote_variables::run(exchange.replace_operations(b)?)
}

/// Whether the instruction is one that the work-items of a sub-group do together.
fn spans_subgroup(func: &Function, value: Value) -> bool {
    match func.op(value) {
        Op::Barrier => func.constant(func.args(value)[0]) == Some(Scope::Subgroup as u64),
        op => matches!(op, Op::Subgroup(_)),
    }
}

fn local_barrier(b: &mut Builder, scope: Scope) -> Value {
    let semantics = MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::ACQUIRE_RELEASE;
    let args = [scope as u32, scope as u32, semantics.bits()].map(|word| b.word(word));
    b.ins(Op::Barrier, Ty::Void, &args)
}
