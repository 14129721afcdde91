//! Functions that move data: vector loads and stores, shuffles, and asynchronous copies.

use spirv::{FPRoundingMode, Op, OpenclStd100Op as Cl, Scope};

use super::conversions::{split_lanes, split_rounding};
use super::{Base, Overload, Parameter};
use crate::builder::{Builder, Value};
use crate::llvm::Operator;
use crate::types::Type;

pub fn translate(builder: &mut Builder, call: Overload) -> Option<Value> {
    match (call.name, call.parameters) {
        ("shuffle", [_, _]) => shuffle(builder, call, Cl::shuffle),
        ("shuffle2", [_, _, _]) => shuffle(builder, call, Cl::shuffle2),
        ("async_work_group_copy", [_, _, _, _]) | ("async_work_group_strided_copy", [_, _, _, _, _]) => {
            copy_asynchronously(builder, call)
        }
        ("wait_group_events", [_, Parameter { base: Base::Event, is_pointer: true, .. }]) => {
            let scope = builder.word(Scope::Workgroup as u32);
            let events = builder.pointer_to(Type::EVENT, call.arguments[1]);
            Some(builder.statement(Op::GroupWaitEvents, &[scope.id, call.arguments[0].id, events.id]))
        }
        // It is only a hint, and Vulkan has no way to pass it on.
        ("prefetch", [Parameter { is_pointer: true, .. }, _]) if call.result == Type::VOID => Some(Builder::NOTHING),
        ("get_fence", [Parameter { base: Base::Void, is_pointer: true, .. }]) => {
            let semantics = builder.op(Op::GenericPtrMemSemantics, Type::I32, call.arguments);
            // SPIR-V's bits for local and global memory are OpenCL's flags, shifted.
            let flags = builder.binary_with(Operator::LShr, semantics, 8);
            Some(builder.binary_with(Operator::And, flags, 3))
        }
        (name, [_, pointee]) if name.starts_with("vload") && pointee.is_pointer => load(builder, call, pointee.ty),
        (name, [_, _, pointee]) if name.starts_with("vstore") && pointee.is_pointer => store(builder, call, pointee.ty),
        _ => None,
    }
}

fn shuffle(builder: &mut Builder, call: Overload, op: Cl) -> Option<Value> {
    let (mask, sources) = call.parameters.split_last()?;
    let types = &builder.types;
    let is_builtin = mask.base == Base::Unsigned
        && call.parameters.iter().all(|parameter| !parameter.is_pointer && types.lanes(parameter.ty) > 1)
        && sources.iter().all(|source| types.lane(source.ty) == types.lane(call.result));
    is_builtin.then(|| builder.standard(op, call.result, call.arguments))
}

fn copy_asynchronously(builder: &mut Builder, call: Overload) -> Option<Value> {
    let [target, source, .., last] = call.parameters else { return None };
    if !target.is_pointer || !source.is_pointer || target.ty != source.ty || last.base != Base::Event {
        return None;
    }
    let &[to, from, count, ref stride @ .., event] = call.arguments else { return None };
    let operands = [
        builder.word(Scope::Workgroup as u32),
        builder.pointer_to(target.ty, to),
        builder.pointer_to(source.ty, from),
        count,
        stride.first().copied().unwrap_or_else(|| builder.int(Type::I64, 1)),
        builder.coerce(event, Type::EVENT),
    ];
    Some(builder.op(Op::GroupAsyncCopy, Type::EVENT, &operands))
}

fn load(builder: &mut Builder, call: Overload, element: Type) -> Option<Value> {
    let (stem, lanes) = split_lanes(call.name)?;
    let (op, lane) = match (stem, lanes, element) {
        ("vload", 2.., _) => (Cl::vloadn, element),
        ("vload_half" | "vloada_half", 1, Type::F16) => (Cl::vload_half, Type::F32),
        ("vload_half", _, Type::F16) => (Cl::vload_halfn, Type::F32),
        ("vloada_half", _, Type::F16) => (Cl::vloada_halfn, Type::F32),
        _ => return None,
    };
    if builder.types.vector(lane, lanes) != call.result {
        return None;
    }
    let operands = [call.arguments[0], builder.pointer_to(element, call.arguments[1])];
    Some(builder.standard_with_literal(op, call.result, &operands, (lanes > 1).then_some(lanes)))
}

fn store(builder: &mut Builder, call: Overload, element: Type) -> Option<Value> {
    let (name, rounding) = split_rounding(call.name);
    let (stem, lanes) = split_lanes(name)?;
    let data = call.arguments[0];
    let by_rounding = |default, explicit| if rounding.is_some() { explicit } else { default };
    let op = match (stem, lanes, element) {
        ("vstore", 2.., _) if rounding.is_none() && builder.types.lane(data.ty) == element => Cl::vstoren,
        ("vstore_half" | "vstorea_half", 1, Type::F16) => by_rounding(Cl::vstore_half, Cl::vstore_half_r),
        ("vstore_half", _, Type::F16) => by_rounding(Cl::vstore_halfn, Cl::vstore_halfn_r),
        ("vstorea_half", _, Type::F16) => by_rounding(Cl::vstorea_halfn, Cl::vstorea_halfn_r),
        _ => return None,
    };
    if builder.types.lanes(data.ty) != lanes {
        return None;
    }
    let operands = [data, call.arguments[1], builder.pointer_to(element, call.arguments[2])];
    Some(builder.standard_with_literal(op, Type::VOID, &operands, rounding.map(|mode: FPRoundingMode| mode as u32)))
}
