//! Math, integer, common and geometric functions, most of which are instructions of `OpenCL.std` by the same name.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use spirv::{Op, OpenclStd100Op as Cl};

use super::{Base, Call, Overload, Parameter};
use crate::builder::{Builder, Value};
use crate::types::Type;

/// What a parameter must be, in terms of the function's generic type, which the specification calls `gentype`.
#[derive(Clone, Copy)]
enum Expected {
    Generic,
    /// The generic type, or its lane, which then stands for every lane.
    GenericOrLane,
    /// Integers with as many lanes, or a single one.
    Integers,
    PointerToGeneric,
    PointerToInts,
}

use Expected::*;

/// The instructions for floats, by their names in OpenCL C.
static FLOAT_FUNCTIONS: LazyLock<FxHashMap<String, Cl>> = LazyLock::new(|| {
    let name = |op: Cl| match op {
        Cl::fclamp => "clamp".to_owned(),
        Cl::fmax_common => "max".to_owned(),
        Cl::fmin_common => "min".to_owned(),
        _ => format!("{op:?}"),
    };
    let all = (Cl::acos as u32..=Cl::fast_normalize as u32).filter_map(Cl::from_u32);
    all.filter(|&op| op != Cl::nan).chain([Cl::bitselect, Cl::select]).map(|op| (name(op), op)).collect()
});

/// The functions of C's library that Clang calls for builtins such as `__builtin_erff`.
const C_FUNCTIONS: &str = "acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp exp2 exp10 expm1 fdim fmod \
    frexp hypot ilogb ldexp lgamma log log10 log1p log2 logb modf nextafter pow remainder remquo sin sinh sqrt tan tanh \
    tgamma";

fn integer_function(name: &str, is_signed: bool) -> Option<Cl> {
    let (signed, unsigned) = match name {
        "abs" => (Cl::s_abs, Cl::u_abs),
        "abs_diff" => (Cl::s_abs_diff, Cl::u_abs_diff),
        "add_sat" => (Cl::s_add_sat, Cl::u_add_sat),
        "sub_sat" => (Cl::s_sub_sat, Cl::u_sub_sat),
        "hadd" => (Cl::s_hadd, Cl::u_hadd),
        "rhadd" => (Cl::s_rhadd, Cl::u_rhadd),
        "clamp" => (Cl::s_clamp, Cl::u_clamp),
        "max" => (Cl::s_max, Cl::u_max),
        "min" => (Cl::s_min, Cl::u_min),
        "mad_hi" => (Cl::s_mad_hi, Cl::u_mad_hi),
        "mad_sat" => (Cl::s_mad_sat, Cl::u_mad_sat),
        "mul_hi" => (Cl::s_mul_hi, Cl::u_mul_hi),
        "mad24" => (Cl::s_mad24, Cl::u_mad24),
        "mul24" => (Cl::s_mul24, Cl::u_mul24),
        "upsample" => (Cl::s_upsample, Cl::u_upsample),
        "clz" => (Cl::clz, Cl::clz),
        "ctz" => (Cl::ctz, Cl::ctz),
        "popcount" => (Cl::popcount, Cl::popcount),
        "rotate" => (Cl::rotate, Cl::rotate),
        "bitselect" => (Cl::bitselect, Cl::bitselect),
        "select" => (Cl::select, Cl::select),
        "nan" if !is_signed => (Cl::nan, Cl::nan),
        _ => return None,
    };
    Some(if is_signed { signed } else { unsigned })
}

fn expected_parameters(op: Cl) -> &'static [Expected] {
    match op {
        Cl::atan2 | Cl::atan2pi | Cl::copysign | Cl::fdim | Cl::fmod | Cl::hypot | Cl::maxmag | Cl::minmag => {
            &[Generic, Generic]
        }
        Cl::nextafter | Cl::pow | Cl::powr | Cl::remainder | Cl::cross | Cl::distance | Cl::fast_distance => {
            &[Generic, Generic]
        }
        Cl::half_divide | Cl::half_powr | Cl::native_divide | Cl::native_powr => &[Generic, Generic],
        Cl::s_abs_diff | Cl::u_abs_diff | Cl::s_add_sat | Cl::u_add_sat | Cl::s_sub_sat | Cl::u_sub_sat => {
            &[Generic, Generic]
        }
        Cl::s_hadd | Cl::u_hadd | Cl::s_rhadd | Cl::u_rhadd | Cl::s_mul_hi | Cl::u_mul_hi => &[Generic, Generic],
        Cl::s_mul24 | Cl::u_mul24 | Cl::rotate => &[Generic, Generic],
        Cl::fma | Cl::mad | Cl::bitselect | Cl::s_mad_hi | Cl::u_mad_hi => &[Generic, Generic, Generic],
        Cl::s_mad_sat | Cl::u_mad_sat | Cl::s_mad24 | Cl::u_mad24 => &[Generic, Generic, Generic],
        Cl::fmax | Cl::fmin | Cl::fmax_common | Cl::fmin_common => &[Generic, GenericOrLane],
        Cl::s_max | Cl::u_max | Cl::s_min | Cl::u_min => &[Generic, GenericOrLane],
        Cl::fclamp | Cl::s_clamp | Cl::u_clamp => &[Generic, GenericOrLane, GenericOrLane],
        Cl::mix => &[Generic, Generic, GenericOrLane],
        Cl::step => &[GenericOrLane, Generic],
        Cl::smoothstep => &[GenericOrLane, GenericOrLane, Generic],
        Cl::ldexp | Cl::pown | Cl::rootn | Cl::s_upsample | Cl::u_upsample => &[Generic, Integers],
        Cl::select => &[Generic, Generic, Integers],
        Cl::fract | Cl::modf | Cl::sincos => &[Generic, PointerToGeneric],
        Cl::frexp | Cl::lgamma_r => &[Generic, PointerToInts],
        Cl::remquo => &[Generic, Generic, PointerToInts],
        _ => &[Generic],
    }
}

fn result_type(builder: &mut Builder, op: Cl, generic: Type) -> Type {
    let types = &mut builder.types;
    let lane = match (op, types.bits(generic)) {
        (Cl::length | Cl::distance | Cl::fast_length | Cl::fast_distance, _) => return types.lane(generic),
        (Cl::ilogb, _) => Type::I32,
        (Cl::s_upsample | Cl::u_upsample, bits) => types.int(2 * bits),
        (Cl::nan, 16) => Type::F16,
        (Cl::nan, 32) => Type::F32,
        (Cl::nan, _) => Type::F64,
        _ => return generic,
    };
    types.shaped_like(generic, lane)
}

pub fn translate(builder: &mut Builder, call: Overload) -> Option<Value> {
    let first = *call.parameters.first()?;
    let op = match first.base {
        Base::Float if call.name == "dot" => return dot(builder, call),
        Base::Float => *FLOAT_FUNCTIONS.get(call.name)?,
        Base::Signed | Base::Unsigned => integer_function(call.name, first.base == Base::Signed)?,
        _ => return None,
    };
    let expected = expected_parameters(op);
    let (_, generic) = expected.iter().zip(call.parameters).find(|(expected, _)| matches!(expected, Generic))?;
    if expected.len() != call.parameters.len() || result_type(builder, op, generic.ty) != call.result {
        return None;
    }
    if !expected.iter().zip(call.parameters).all(|(&expected, parameter)| fits(builder, parameter, expected, generic)) {
        return None;
    }
    let mut operands = Vec::new();
    for (&argument, parameter) in call.arguments.iter().zip(call.parameters) {
        operands.push(match parameter.is_pointer {
            true => builder.pointer_to(parameter.ty, argument),
            false => builder.spread(argument, generic.ty),
        });
    }
    Some(builder.standard(op, call.result, &operands))
}

fn fits(builder: &Builder, parameter: &Parameter, expected: Expected, generic: &Parameter) -> bool {
    let types = &builder.types;
    let has_lanes = types.lanes(parameter.ty) == types.lanes(generic.ty);
    let has_type = match expected {
        Generic | PointerToGeneric => (parameter.base, parameter.ty) == (generic.base, generic.ty),
        GenericOrLane => parameter.base == generic.base && [generic.ty, types.lane(generic.ty)].contains(&parameter.ty),
        Integers => parameter.is_integer() && (has_lanes || parameter.ty == Type::I32),
        PointerToInts => has_lanes && types.lane(parameter.ty) == Type::I32,
    };
    has_type && parameter.is_pointer == matches!(expected, PointerToGeneric | PointerToInts)
}

fn dot(builder: &mut Builder, call: Overload) -> Option<Value> {
    let &[left, right] = call.arguments else { return None };
    let (lane, lanes) = (builder.types.lane(left.ty), builder.types.lanes(left.ty));
    let is_builtin = left.ty == right.ty && call.result == lane && lanes <= 4;
    is_builtin.then(|| builder.op(if lanes == 1 { Op::FMul } else { Op::Dot }, lane, &[left, right]))
}

/// Calls the builtin `name` for floats, taking the types of its parameters from those of the arguments.
pub fn translate_by_name(builder: &mut Builder, name: &str, arguments: &[Value], result: Type) -> Option<Value> {
    let mut parameters = Vec::new();
    for argument in arguments {
        parameters.push(match builder.types.storage_class(argument.ty) {
            Some(_) if name == "modf" => Parameter { is_pointer: true, ..Parameter::new(Base::Float, result) },
            Some(_) => Parameter { is_pointer: true, ..Parameter::new(Base::Signed, Type::I32) },
            None if builder.types.is_float(argument.ty) => Parameter::new(Base::Float, argument.ty),
            None => Parameter::new(Base::Signed, argument.ty),
        });
    }
    translate(builder, Overload { name, parameters: &parameters, arguments, result })
}

/// A function of C's math library, such as `erf` or `erff`. One that the program itself declares is not marked pure.
pub fn translate_c_function(builder: &mut Builder, call: Call) -> Option<Value> {
    let suffix = match call.arguments.first()?.ty {
        Type::F16 => "f16",
        Type::F32 => "f",
        _ => "",
    };
    let known = |name: &&str| C_FUNCTIONS.split(' ').any(|function| function == *name);
    let name = match call.name.strip_suffix(suffix)? {
        "scalbn" => "ldexp",
        name => Some(name).filter(known).or(name.strip_suffix('l').filter(known))?,
    };
    let has_effects = matches!(name, "frexp" | "modf" | "remquo" | "lgamma");
    (call.is_pure || has_effects).then(|| translate_by_name(builder, name, call.arguments, call.result))?
}
