//! Gives sub-groups independent forward progress on a driver that runs one at a time and switches only at barriers.
//!
//! ```text
//! while (atomic_load(flag) == 0) {}          do { barrier } while (atomic_load(flag) == 0)
//! barrier                              =>    count this work-item in; do { barrier } until all are counted
//! ```
//!
//! There a bare barrier only yields to the next sub-group. So a loop that polls memory gets one, and the kernel's own
//! barriers then count arrivals, since sub-groups no longer reach them in the same round. A kernel that cannot tell
//! its sub-groups apart cannot have one wait for another, and is left as it is.

use cranelift_entity::EntitySet;
use spirv::{BuiltIn, MemorySemantics, Scope};

use crate::Shader;
use crate::analysis::Loops;
use crate::context::Launch;
use crate::error::Result;
use crate::ir::*;

/// The bytes of [`Object::Arrivals`] that count arrivals at barriers, and at the kernel's end.
const AT_BARRIER: i64 = 0;
const AT_END: i64 = 4;

pub fn run(func: Function, launch: &Launch, shader: &Shader) -> Result<Function> {
    let items: u32 = launch.variant.local_size.iter().product();
    if !shader.uses_subgroups || items <= launch.target.features.subgroup_size {
        return Ok(func);
    }
    let polls = polls(&func)?;
    if polls.is_empty() {
        return Ok(func);
    }
    let mut b = Builder::new();
    let (arrivals, zero) = (b.address(Object::Arrivals, 4), b.word(0));
    let counters = [AT_BARRIER, AT_END].map(|offset| b.offset_imm(arrivals, offset));
    for counter in counters {
        b.relaxed_atomic(Atomic::Exchange, Access::new(Space::Local, 4), counter, zero);
    }
    yield_to_others(&mut b);
    copy_body(&mut b, &func, &[], &mut |b, value, args| {
        if polls.contains(value) {
            yield_to_others(b);
        }
        let is_barrier = func.op(value) == Op::Barrier && b.constant(args[0]) != Some(Scope::Subgroup as u64);
        Ok(is_barrier.then(|| wait_for_all(b, counters[0], items)))
    })?;
    // The driver ends the work-group when its first sub-group ends.
    wait_for_all(&mut b, counters[1], items);
    b.finish()
}

/// The reads in loops that can see what another sub-group has just written.
fn polls(func: &Function) -> Result<EntitySet<Value>> {
    let cfg = Cfg::new(func);
    let loops = Loops::new(&cfg)?;
    let mut used = EntitySet::new();
    used.extend(func.insts(&cfg).flat_map(|value| func.args(value)).copied());
    used.extend(cfg.order.iter().flat_map(|&block| func.blocks[block].terminator.uses()));
    let looped = cfg.order.iter().filter(|&&block| loops.innermost(block).is_some());
    let mut polls = EntitySet::new();
    polls.extend(looped.flat_map(|&block| &func.blocks[block].insts).copied().filter(|&value| {
        let op = func.op(value);
        op.has_effect() && op.access().is_some_and(|access| access.space != Space::Private) && used.contains(value)
    }));
    Ok(polls)
}

/// A bare barrier, at which the driver runs the other sub-groups.
fn yield_to_others(b: &mut Builder) -> Value {
    let memory = MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::CROSS_WORKGROUP_MEMORY;
    let (scope, semantics) =
        (b.word(Scope::Workgroup as u32), b.word((memory | MemorySemantics::ACQUIRE_RELEASE).bits()));
    b.ins(Op::Barrier, Ty::Void, &[scope, scope, semantics])
}

/// Yields until every work-item has come here. Together they add a power of two to the counter, so that it may wrap.
fn wait_for_all(b: &mut Builder, counter: Value, items: u32) -> Value {
    let (access, step) = (Access::new(Space::Local, 4), items.next_power_of_two());
    let id = b.input(Input::Builtin(BuiltIn::LocalInvocationId, 0, items - 1), Ty::I32);
    let is_first = b.compare_imm(IntCompare::Eq, id, 0);
    let (padded, one, zero) = (b.word(step - items + 1), b.word(1), b.word(0));
    let share = b.select(is_first, padded, one);
    let before = b.relaxed_atomic(Atomic::Add, access, counter, share);

    let (waiting, after) = (b.new_block(), b.new_block());
    b.jump(waiting, &[]);
    b.block = waiting;
    let barrier = yield_to_others(b);
    let now = b.relaxed_atomic(Atomic::Or, access, counter, zero);
    let changed = b.binary(IntOp::Xor, now, before);
    let is_same_meeting = b.compare_imm(IntCompare::ULt, changed, step.into());
    b.branch(is_same_meeting, waiting, after);
    b.block = after;
    barrier
}
