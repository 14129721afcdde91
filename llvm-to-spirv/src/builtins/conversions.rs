//! `convert_<type><lanes>[_sat][_<rounding>]`.

use spirv::{Decoration, FPRoundingMode, Op};

use super::{Base, Overload};
use crate::builder::{Builder, Value};
use crate::types::Type;

/// Splits a suffix such as `_rtz` off a name.
pub fn split_rounding(name: &str) -> (&str, Option<FPRoundingMode>) {
    match name.rsplit_once('_') {
        Some((rest, "rte")) => (rest, Some(FPRoundingMode::RTE)),
        Some((rest, "rtz")) => (rest, Some(FPRoundingMode::RTZ)),
        Some((rest, "rtp")) => (rest, Some(FPRoundingMode::RTP)),
        Some((rest, "rtn")) => (rest, Some(FPRoundingMode::RTN)),
        _ => (name, None),
    }
}

/// Splits a number of lanes off the end of a name. With none, there is one lane.
pub fn split_lanes(name: &str) -> Option<(&str, u32)> {
    let stem = name.trim_end_matches(|character: char| character.is_ascii_digit());
    match &name[stem.len()..] {
        "" => Some((stem, 1)),
        lanes @ ("2" | "3" | "4" | "8" | "16") => Some((stem, lanes.parse().ok()?)),
        _ => None,
    }
}

pub fn translate(builder: &mut Builder, call: Overload) -> Option<Value> {
    let (name, rounding) = split_rounding(call.name.strip_prefix("convert_")?);
    let (name, saturates) = name.strip_suffix("_sat").map_or((name, false), |name| (name, true));
    let (name, lanes) = split_lanes(name)?;
    let (to, lane) = match name {
        "char" => (Base::Signed, Type::I8),
        "uchar" => (Base::Unsigned, Type::I8),
        "short" => (Base::Signed, Type::I16),
        "ushort" => (Base::Unsigned, Type::I16),
        "int" => (Base::Signed, Type::I32),
        "uint" => (Base::Unsigned, Type::I32),
        "long" => (Base::Signed, Type::I64),
        "ulong" => (Base::Unsigned, Type::I64),
        "half" => (Base::Float, Type::F16),
        "float" => (Base::Float, Type::F32),
        "double" => (Base::Float, Type::F64),
        _ => return None,
    };
    let (&[parameter], &[value]) = (call.parameters, call.arguments) else { return None };
    let ty = builder.types.vector(lane, lanes);
    if parameter.is_pointer || builder.types.lanes(value.ty) != lanes || call.result != ty {
        return None;
    }
    let op = match (parameter.base, to) {
        (Base::Signed, Base::Unsigned) if saturates => return Some(builder.op(Op::SatConvertSToU, ty, &[value])),
        (Base::Unsigned, Base::Signed) if saturates => return Some(builder.op(Op::SatConvertUToS, ty, &[value])),
        _ if value.ty == ty => return Some(value),
        (Base::Float, Base::Float) => Op::FConvert,
        (Base::Float, Base::Signed) => Op::ConvertFToS,
        (Base::Float, _) => Op::ConvertFToU,
        (Base::Signed, Base::Float) => Op::ConvertSToF,
        (Base::Unsigned, Base::Float) => Op::ConvertUToF,
        (Base::Signed, _) => Op::SConvert,
        (Base::Unsigned, _) => Op::UConvert,
        _ => return None,
    };
    let result = builder.op(op, ty, &[value]);
    if saturates && to != Base::Float {
        builder.decorate(result.id, Decoration::SaturatedConversion, &[]);
    }
    if let Some(rounding) = rounding.filter(|_| parameter.base == Base::Float || to == Base::Float) {
        builder.decorate(result.id, Decoration::FPRoundingMode, &[rounding as u32]);
    }
    Some(result)
}
