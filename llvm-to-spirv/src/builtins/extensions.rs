//! The functions of smaller extensions: bit fields, integer dot products, clocks, and Intel's shuffles and blocks.

use spirv::{Capability, Op, PackedVectorFormat, Scope};

use super::conversions::split_lanes;
use super::{Base, Overload};
use crate::builder::{Builder, Value};
use crate::types::Type;

pub fn translate(builder: &mut Builder, call: Overload) -> Option<Value> {
    if let Some(name) = call.name.strip_prefix("intel_sub_group_") {
        return intel_shuffle(builder, call, name).or_else(|| intel_block(builder, call, name));
    }
    if let Some(name) = call.name.strip_prefix("clock_read_") {
        return clock(builder, call, name);
    }
    if call.parameters.iter().any(|parameter| parameter.is_pointer || !parameter.is_integer()) {
        return None;
    }
    let op = match (call.name, call.arguments.len()) {
        ("bit_reverse", 1) => Op::BitReverse,
        ("bitfield_insert", 4) => Op::BitFieldInsert,
        ("bitfield_extract_signed", 3) => Op::BitFieldSExtract,
        ("bitfield_extract_unsigned", 3) => Op::BitFieldUExtract,
        _ => return integer_dot(builder, call),
    };
    (call.result == call.arguments[0].ty).then(|| bit_instruction(builder, op, call.arguments))
}

/// The result has the type of the first operand.
pub fn bit_instruction(builder: &mut Builder, op: Op, operands: &[Value]) -> Value {
    builder.require_extension("SPV_KHR_bit_instructions", Capability::BitInstructions);
    builder.op(op, operands[0].ty, operands)
}

fn integer_dot(builder: &mut Builder, call: Overload) -> Option<Value> {
    let rest = call.name.strip_prefix("dot")?;
    let (rest, accumulates) = rest.strip_prefix("_acc_sat").map_or((rest, false), |rest| (rest, true));
    if call.arguments.len() != 2 + usize::from(accumulates) || call.result != Type::I32 {
        return None;
    }
    let four_bytes = builder.types.vector(Type::I8, 4);
    let is_signed = match rest {
        "" if call.arguments[..2].iter().all(|factor| factor.ty == four_bytes) => {
            [0, 1].map(|position| call.parameters[position].base == Base::Signed)
        }
        "_4x8packed_uu_uint" => [false, false],
        "_4x8packed_ss_int" => [true, true],
        "_4x8packed_us_int" => [false, true],
        "_4x8packed_su_int" => [true, false],
        _ => return None,
    };
    let mut operands: Vec<u32> = call.arguments.iter().map(|argument| argument.id).collect();
    if is_signed == [false, true] {
        // The mixed instruction takes the signed factor first.
        operands.swap(0, 1);
    }
    let (plain, saturating) = match is_signed {
        [false, false] => (Op::UDot, Op::UDotAccSat),
        [true, true] => (Op::SDot, Op::SDotAccSat),
        _ => (Op::SUDot, Op::SUDotAccSat),
    };
    builder.require_extension("SPV_KHR_integer_dot_product", Capability::DotProduct);
    if rest.is_empty() {
        builder.require(Capability::DotProductInput4x8Bit);
    } else {
        builder.require(Capability::DotProductInput4x8BitPacked);
        operands.push(PackedVectorFormat::PackedVectorFormat4x8Bit as u32);
    }
    Some(builder.op_with_literals(if accumulates { saturating } else { plain }, Type::I32, &operands))
}

fn clock(builder: &mut Builder, call: Overload, name: &str) -> Option<Value> {
    let scope = match name.strip_prefix("hilo_").unwrap_or(name) {
        _ if !call.takes(&[]) => return None,
        "device" => Scope::Device,
        "work_group" => Scope::Workgroup,
        "sub_group" => Scope::Subgroup,
        _ => return None,
    };
    builder.require_extension("SPV_KHR_shader_clock", Capability::ShaderClockKHR);
    let scope = builder.word(scope as u32);
    Some(builder.op(Op::ReadClockKHR, call.result, &[scope]))
}

fn intel_shuffle(builder: &mut Builder, call: Overload, name: &str) -> Option<Value> {
    let op = match (name, call.arguments.len()) {
        ("shuffle", 2) => Op::SubgroupShuffleINTEL,
        ("shuffle_xor", 2) => Op::SubgroupShuffleXorINTEL,
        ("shuffle_down", 3) => Op::SubgroupShuffleDownINTEL,
        ("shuffle_up", 3) => Op::SubgroupShuffleUpINTEL,
        _ => return None,
    };
    builder.require_extension("SPV_INTEL_subgroups", Capability::SubgroupShuffleINTEL);
    Some(builder.op(op, call.result, call.arguments))
}

fn intel_block(builder: &mut Builder, call: Overload, name: &str) -> Option<Value> {
    let (stem, _) = split_lanes(name)?;
    let action = ["_uc", "_us", "_ui", "_ul"].iter().find_map(|suffix| stem.strip_suffix(suffix)).unwrap_or(stem);
    let first = call.parameters.first()?;
    let is_image = matches!(first.base, Base::Image(_));
    let op = match (action, is_image, call.arguments.len()) {
        ("block_read", false, 1) => Op::SubgroupBlockReadINTEL,
        ("block_write", false, 2) => Op::SubgroupBlockWriteINTEL,
        ("block_read", true, 2) => Op::SubgroupImageBlockReadINTEL,
        ("block_write", true, 3) => Op::SubgroupImageBlockWriteINTEL,
        _ => return None,
    };
    let capability =
        if is_image { Capability::SubgroupImageBlockIOINTEL } else { Capability::SubgroupBufferBlockIOINTEL };
    builder.require_extension("SPV_INTEL_subgroups", capability);
    let mut operands: Vec<u32> = call.arguments.iter().map(|argument| argument.id).collect();
    operands[0] = match is_image {
        true => builder.coerce(call.arguments[0], first.ty).id,
        false => builder.pointer_to(first.ty, call.arguments[0]).id,
    };
    Some(match action {
        "block_read" => builder.op_with_literals(op, call.result, &operands),
        _ => builder.statement(op, &operands),
    })
}
