//! For a driver that runs a work-group's sub-groups one at a time, and switches to the next at each barrier, whichever
//! barrier that is. This lets one sub-group wait for another, and keeps barriers right when they get out of step.
//!
//! ```text
//! while (atomic_load(flag) == 0) {}          do { barrier } while (atomic_load(flag) == 0)
//! barrier                              =>    count this work-item in; do { barrier } until all are counted
//! ```
//!
//! There a bare barrier only yields to the next sub-group. So a loop that polls memory gets one, unless the kernel
//! cannot tell its sub-groups apart. Some releases also yield at every fence. Either way sub-groups then yield different
//! numbers of times, so the kernel's own barriers, and its end, count arrivals.

use cranelift_entity::EntitySet;
use spirv::{BuiltIn, MemorySemantics, Scope};

use crate::analysis::Loops;
use crate::context::Launch;
use crate::error::Result;
use crate::ir::*;
use crate::{Shader, Target};

/// The bytes of [`Object::Arrivals`] that count arrivals at barriers, and at the kernel's end.
const AT_BARRIER: i64 = 0;
const AT_END: i64 = 4;

pub fn run(func: Function, launch: &Launch, shader: &Shader) -> Result<Function> {
    let (size, target) = (launch.variant.local_size, launch.target);
    let items: u32 = size.iter().product();
    // With sub-groups the work-group is written as one row. Each row starts a sub-group.
    let size = if shader.uses_subgroups { [items, 1, 1] } else { size };
    if size[0] == items && items <= target.features.subgroup_size.max(1) {
        return Ok(func);
    }
    let polls = if shader.uses_subgroups { polls(&func)? } else { EntitySet::new() };
    if polls.is_empty() && !(target.workarounds.switches_at_fences && has_conditional_fence(&func, target)) {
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
        Ok(is_barrier.then(|| wait_for_all(b, counters[0], size)))
    })?;
    // The driver ends the work-group when its first sub-group ends.
    wait_for_all(&mut b, counters[1], size);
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

/// Whether some sub-groups may pass more fences than others. An atomic operation that orders memory has fences too, and
/// under Vulkan's memory model so has a volatile access.
fn has_conditional_fence(func: &Function, target: &Target) -> bool {
    let orders = MemorySemantics::ACQUIRE
        | MemorySemantics::RELEASE
        | MemorySemantics::ACQUIRE_RELEASE
        | MemorySemantics::SEQUENTIALLY_CONSISTENT;
    let is_fence = |&value: &Value| {
        let args = func.args(value);
        match func.op(value) {
            Op::Fence => true,
            Op::Barrier => func.constant(args[0]) == Some(Scope::Subgroup as u64),
            Op::Atomic(..) => func.constant(args[2]).is_none_or(|semantics| semantics & u64::from(orders.bits()) != 0),
            op => op.access().is_some_and(|access| {
                access.volatile && access.space != Space::Private && target.features.vulkan_memory_model
            }),
        }
    };
    // `lock-local-atomics` will put fences in a loop.
    let takes_lock = |value: Value| {
        let is_wide = func.ty(value) == Ty::I64 || func.args(value)[3..].iter().any(|&arg| func.ty(arg) == Ty::I64);
        is_wide && !target.features.shared_int64_atomics
    };
    let cfg = Cfg::new(func);
    cfg.order[1..].iter().flat_map(|&block| &func.blocks[block].insts).any(is_fence)
        || func.insts(&cfg).any(|value| matches!(func.op(value), Op::Atomic(..)) && takes_lock(value))
}

/// A bare barrier, at which the driver runs the other sub-groups.
fn yield_to_others(b: &mut Builder) -> Value {
    let memory = MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::CROSS_WORKGROUP_MEMORY;
    let (scope, semantics) =
        (b.word(Scope::Workgroup as u32), b.word((memory | MemorySemantics::ACQUIRE_RELEASE).bits()));
    b.ins(Op::Barrier, Ty::Void, &[scope, scope, semantics])
}

/// Yields until every work-item has come here. Together they add a power of two to the counter, so that it may wrap.
fn wait_for_all(b: &mut Builder, counter: Value, size: [u32; 3]) -> Value {
    let items: u32 = size.iter().product();
    let (access, step) = (Access::new(Space::Local, 4), items.next_power_of_two());
    let mut ids = b.word(0);
    for (axis, side) in (0..).zip(size).filter(|&(_, side)| side > 1) {
        let id = b.input(Input::Builtin(BuiltIn::LocalInvocationId, axis, side - 1), Ty::I32);
        ids = b.binary(IntOp::Or, ids, id);
    }
    let is_first = b.compare_imm(IntCompare::Eq, ids, 0);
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
