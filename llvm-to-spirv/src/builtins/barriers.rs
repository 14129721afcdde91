//! Barriers and fences, and the orders and scopes that atomics share with them. Flags, orders and scopes may all be
//! known only at run time.

use spirv::{Op, Scope};

use super::{Base, Overload};
use crate::builder::{Builder, Value, semantics};
use crate::llvm::{Comparison, Operator, Order};

pub fn translate(builder: &mut Builder, call: Overload) -> Option<Value> {
    const FLAGS: &[Base] = &[Base::Unsigned];
    let execution = match call.name {
        "barrier" | "work_group_barrier" => Scope::Workgroup,
        "sub_group_barrier" => Scope::Subgroup,
        "mem_fence" if call.takes(FLAGS) => return Some(group_fence(builder, call, Order::AcquireRelease)),
        "read_mem_fence" if call.takes(FLAGS) => return Some(group_fence(builder, call, Order::Acquire)),
        "write_mem_fence" if call.takes(FLAGS) => return Some(group_fence(builder, call, Order::Release)),
        "atomic_work_item_fence" if call.takes(&[Base::Unsigned, Base::Enum, Base::Enum]) => {
            let (order, scope) = (memory_order(builder, call.arguments[1]), memory_scope(builder, call.arguments[2]));
            let semantics = fence_semantics(builder, call.arguments[0], order);
            return Some(builder.statement(Op::MemoryBarrier, &[scope.id, semantics.id]));
        }
        _ => return None,
    };
    if !call.takes(FLAGS) && !call.takes(&[Base::Unsigned, Base::Enum]) {
        return None;
    }
    let execution = builder.word(execution as u32);
    let memory = call.arguments.get(1).map_or(execution, |&scope| memory_scope(builder, scope));
    let order = builder.word(semantics(Order::Sequential));
    let semantics = fence_semantics(builder, call.arguments[0], order);
    Some(builder.statement(Op::ControlBarrier, &[execution.id, memory.id, semantics.id]))
}

fn group_fence(builder: &mut Builder, call: Overload, order: Order) -> Value {
    let (scope, order) = (builder.word(Scope::Workgroup as u32), builder.word(semantics(order)));
    let semantics = fence_semantics(builder, call.arguments[0], order);
    builder.statement(Op::MemoryBarrier, &[scope.id, semantics.id])
}

/// Joins `cl_mem_fence_flags` and SPIR-V's bits for an order. With no flag there is nothing to order.
fn fence_semantics(builder: &mut Builder, flags: Value, order: Value) -> Value {
    // The flags for local memory, global memory and images are 1, 2 and 4. SPIR-V's bits are 0x100, 0x200 and 0x800.
    const FIELDS: [(u64, u64); 2] = [(3, 8), (4, 9)];
    if let Some((flags, order)) = builder.as_constant(flags).zip(builder.as_constant(order)) {
        let memory: u64 = FIELDS.iter().map(|(mask, shift)| (flags & mask) << shift).sum();
        return builder.word(if memory == 0 { 0 } else { (memory | order) as u32 });
    }
    let mut semantics = order;
    for (mask, shift) in FIELDS {
        let field = builder.binary_with(Operator::And, flags, mask.into());
        let field = builder.binary_with(Operator::Shl, field, shift.into());
        semantics = builder.binary(Operator::Or, semantics, field);
    }
    let (is_empty, nothing) = (builder.compare_with(Comparison::Eq, flags, 0), builder.word(0));
    builder.select(is_empty, nothing, semantics)
}

/// SPIR-V's semantics for a `memory_order`.
pub fn memory_order(builder: &mut Builder, order: Value) -> Value {
    let orders = [
        (0, Order::Relaxed),
        (2, Order::Acquire),
        (3, Order::Release),
        (4, Order::AcquireRelease),
        (5, Order::Sequential),
    ];
    builder.look_up(order, &orders.map(|(number, order)| (number, semantics(order))))
}

/// SPIR-V's scope for a `memory_scope`.
pub fn memory_scope(builder: &mut Builder, scope: Value) -> Value {
    let scopes = [
        (0, Scope::Invocation),
        (1, Scope::Workgroup),
        (4, Scope::Subgroup),
        (3, Scope::CrossDevice),
        (2, Scope::Device),
    ];
    builder.look_up(scope, &scopes.map(|(number, scope)| (number, scope as u32)))
}
