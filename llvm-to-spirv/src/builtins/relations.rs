//! Relational functions. They give 1 for true as scalars, and -1 in the lanes of a vector.

use spirv::Op;

use super::{Base, Overload};
use crate::builder::{Builder, Value};
use crate::types::Type;

pub fn translate(builder: &mut Builder, call: Overload) -> Option<Value> {
    let (op, count) = match call.name {
        "any" => return top_bits(builder, call, Op::Any),
        "all" => return top_bits(builder, call, Op::All),
        "isequal" => (Op::FOrdEqual, 2),
        "isnotequal" => (Op::FUnordNotEqual, 2),
        "isgreater" => (Op::FOrdGreaterThan, 2),
        "isgreaterequal" => (Op::FOrdGreaterThanEqual, 2),
        "isless" => (Op::FOrdLessThan, 2),
        "islessequal" => (Op::FOrdLessThanEqual, 2),
        "islessgreater" => (Op::FOrdNotEqual, 2),
        "isordered" => (Op::Ordered, 2),
        "isunordered" => (Op::Unordered, 2),
        "isfinite" => (Op::IsFinite, 1),
        "isinf" => (Op::IsInf, 1),
        "isnan" => (Op::IsNan, 1),
        "isnormal" => (Op::IsNormal, 1),
        "signbit" => (Op::SignBitSet, 1),
        _ => return None,
    };
    if !call.takes(&[Base::Float; 2][..count]) || !builder.is_native(call.result) {
        return None;
    }
    let ty = builder.types.shaped_like(call.result, Type::BOOL);
    let holds = builder.op(op, ty, call.arguments);
    Some(builder.resize(holds, call.result, ty != Type::BOOL))
}

fn top_bits(builder: &mut Builder, call: Overload, op: Op) -> Option<Value> {
    if !call.takes(&[Base::Signed]) || call.result != Type::I32 {
        return None;
    }
    let is_set = builder.is_negative(call.arguments[0]);
    let holds = if is_set.ty == Type::BOOL { is_set } else { builder.op(op, Type::BOOL, &[is_set]) };
    Some(builder.resize(holds, Type::I32, false))
}
