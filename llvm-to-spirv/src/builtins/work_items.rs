//! Work-item functions, which read built-in variables.

use spirv::{BuiltIn, Capability, Op};

use super::{Base, Overload};
use crate::builder::{Builder, Value};
use crate::llvm::Comparison;
use crate::types::Type;

pub fn translate(builder: &mut Builder, call: Overload) -> Option<Value> {
    let name = call.name.strip_prefix("get_")?;
    if call.takes(&[Base::Unsigned]) && call.result == Type::I64 {
        return in_dimension(builder, name, call.arguments[0]);
    }
    let mask = builder.types.vector(Type::I32, 4);
    let (built_in, ty) = match name {
        "work_dim" => (BuiltIn::WorkDim, Type::I32),
        "global_linear_id" => (BuiltIn::GlobalLinearId, Type::I64),
        "local_linear_id" => (BuiltIn::LocalInvocationIndex, Type::I64),
        "sub_group_size" => (BuiltIn::SubgroupSize, Type::I32),
        "max_sub_group_size" => (BuiltIn::SubgroupMaxSize, Type::I32),
        "num_sub_groups" => (BuiltIn::NumSubgroups, Type::I32),
        "enqueued_num_sub_groups" => (BuiltIn::NumEnqueuedSubgroups, Type::I32),
        "sub_group_id" => (BuiltIn::SubgroupId, Type::I32),
        "sub_group_local_id" => (BuiltIn::SubgroupLocalInvocationId, Type::I32),
        "sub_group_eq_mask" => (BuiltIn::SubgroupEqMask, mask),
        "sub_group_ge_mask" => (BuiltIn::SubgroupGeMask, mask),
        "sub_group_gt_mask" => (BuiltIn::SubgroupGtMask, mask),
        "sub_group_le_mask" => (BuiltIn::SubgroupLeMask, mask),
        "sub_group_lt_mask" => (BuiltIn::SubgroupLtMask, mask),
        _ => return None,
    };
    if !call.takes(&[]) || call.result != ty {
        return None;
    }
    if ty == mask {
        super::groups::require_non_uniform(builder, Capability::GroupNonUniformBallot);
    }
    Some(builder.built_in(built_in, ty))
}

fn in_dimension(builder: &mut Builder, name: &str, dimension: Value) -> Option<Value> {
    // Past the last dimension, OpenCL defines each size as 1 and each id as 0.
    let (built_in, beyond) = match name {
        "global_id" => (BuiltIn::GlobalInvocationId, 0),
        "local_id" => (BuiltIn::LocalInvocationId, 0),
        "group_id" => (BuiltIn::WorkgroupId, 0),
        "global_offset" => (BuiltIn::GlobalOffset, 0),
        "global_size" => (BuiltIn::GlobalSize, 1),
        "local_size" => (BuiltIn::WorkgroupSize, 1),
        "enqueued_local_size" => (BuiltIn::EnqueuedWorkgroupSize, 1),
        "num_groups" => (BuiltIn::NumWorkgroups, 1),
        _ => return None,
    };
    let ty = builder.types.vector(Type::I64, 3);
    let all = builder.built_in(built_in, ty);
    if let Some(dimension @ 0..3) = builder.as_constant(dimension) {
        return Some(builder.extract(all, dimension as u32));
    }
    let mut chosen = builder.int(Type::I64, beyond);
    for (index, lane) in (0..).zip(builder.lanes_of(all)) {
        let is_this = builder.compare_with(Comparison::Eq, dimension, index);
        chosen = builder.op(Op::Select, Type::I64, &[is_this, lane, chosen]);
    }
    Some(chosen)
}
