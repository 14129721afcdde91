//! LLVM's intrinsics, which Clang uses for copies of structs, for contracted arithmetic and for its `__builtin_*`
//! functions. Those for integers are in `integer_intrinsics`.

use spirv::{Op, OpenclStd100Op as Cl};

use super::math::translate_by_name;
use super::{Call, integer_intrinsics};
use crate::builder::{Builder, Value};
use crate::llvm::{Access, Comparison, Operator};
use crate::types::Type;

/// `call.name` is what follows `llvm.`, such as `sadd.with.overflow.i32`.
pub fn translate(builder: &mut Builder, call: Call) -> Option<Value> {
    let stem = call.name.split('.').next()?;
    match (stem, call.arguments) {
        ("memcpy" | "memmove" | "memset", &[target, source, size, is_volatile]) => {
            let align = |position| call.attributes.parameter(position).align.unwrap_or(1);
            let align = if stem == "memset" { align(0) } else { align(0).min(align(1)) };
            let is_volatile = builder.as_constant(is_volatile) == Some(1);
            let access = Access { align: Some(align), is_volatile, order: None };
            match stem {
                "memcpy" => builder.copy_bytes(target, source, size, access),
                "memmove" => builder.move_bytes(target, source, size, access),
                _ => builder.fill_bytes(target, source, size, access),
            }
            Some(Builder::NOTHING)
        }
        // Hints and promises, which need not be used. Vulkan has no way to trap.
        ("assume" | "lifetime" | "invariant" | "prefetch" | "dbg" | "var" | "donothing" | "sideeffect", _)
        | ("trap" | "debugtrap" | "ubsantrap", _) => {
            Some(if call.result == Type::VOID { Builder::NOTHING } else { builder.zero(call.result) })
        }
        ("expect" | "annotation" | "ptr" | "launder" | "arithmetic" | "canonicalize", &[value, ..]) => Some(value),
        ("is", &[value]) => Some(builder.int(Type::BOOL, builder.as_constant(value).is_some().into())),
        // The size is unknown, which is 0 as a lower bound and -1 as an upper one.
        ("objectsize", &[_, wants_lower_bound, ..]) => {
            let is_upper_bound = builder.not(wants_lower_bound);
            Some(builder.resize(is_upper_bound, call.result, true))
        }
        ("ptrmask", &[pointer, mask]) => {
            let address = builder.address_of(pointer);
            let address = builder.binary(Operator::And, address, mask);
            Some(builder.op(Op::ConvertUToPtr, call.result, &[address]))
        }
        ("vector", [.., vector]) => reduce(builder, call, *vector),
        (_, [first, ..]) if builder.types.is_float(first.ty) => float(builder, stem, call.arguments, call.result),
        (_, [first, ..]) if builder.types.is_int(first.ty) => integer_intrinsics::translate(builder, call),
        _ => None,
    }
}

fn float(builder: &mut Builder, stem: &str, arguments: &[Value], result: Type) -> Option<Value> {
    let name = match (stem, arguments) {
        ("fmuladd", _) => "mad",
        ("minnum" | "minimumnum", _) => "fmin",
        ("maxnum" | "maximumnum", _) => "fmax",
        ("nearbyint" | "roundeven", _) => "rint",
        ("powi", _) => "pown",
        ("minimum" | "maximum", &[x, y]) => return Some(strict_extreme(builder, stem == "minimum", x, y)),
        ("is", &[value, classes]) => return Some(is_in_classes(builder, value, builder.as_constant(classes)?)),
        ("lround" | "llround" | "lrint" | "llrint", &[value]) => {
            let rounded =
                builder.standard(if stem.ends_with("round") { Cl::round } else { Cl::rint }, value.ty, &[value]);
            return Some(builder.float_to_int(rounded, result, true));
        }
        ("frexp" | "modf" | "sincos", &[value]) => {
            // LLVM returns both results, where OpenCL stores the second.
            let op = [Cl::frexp, Cl::modf, Cl::sincos].into_iter().find(|op| format!("{op:?}") == stem)?;
            let (second_type, _) = builder.types.member(result, 1)?;
            let variable = builder.local_variable(second_type);
            let first = builder.standard(op, value.ty, &[value, variable]);
            let second = builder.load(second_type, variable, Access::default());
            return Some(builder.pair(first, second));
        }
        _ => stem,
    };
    translate_by_name(builder, name, arguments, result)
}

/// IEEE 754's `minimum` and `maximum`: a NaN gives a NaN, and -0 is less than +0.
fn strict_extreme(builder: &mut Builder, is_minimum: bool, x: Value, y: Value) -> Value {
    let condition = builder.types.shaped_like(x.ty, Type::BOOL);
    let extreme = builder.standard(if is_minimum { Cl::fmin } else { Cl::fmax }, x.ty, &[x, y]);
    let (x_bits, y_bits) = (builder.bits_of(x), builder.bits_of(y));
    let merged = builder.binary(if is_minimum { Operator::Or } else { Operator::And }, x_bits, y_bits);
    let (merged, are_equal) = (builder.reinterpret(merged, x.ty), builder.op(Op::FOrdEqual, condition, &[x, y]));
    let extreme = builder.select(are_equal, merged, extreme);
    let (sum, has_nan) = (builder.op(Op::FAdd, x.ty, &[x, y]), builder.op(Op::Unordered, condition, &[x, y]));
    builder.select(has_nan, sum, extreme)
}

/// `llvm.is.fpclass`. The bits of `classes` stand for signalling NaN, quiet NaN, -infinity, negative normal, negative
/// subnormal, -0, and then the positive classes in the opposite order.
fn is_in_classes(builder: &mut Builder, value: Value, classes: u64) -> Value {
    let bits = builder.bits_of(value);
    let width = builder.types.bits(value.ty);
    let fraction_bits = match width {
        16 => 10,
        32 => 23,
        _ => 52,
    };
    let (sign, smallest_normal) = (1u128 << (width - 1), 1u128 << fraction_bits);
    let infinity = sign - smallest_normal;
    let first_quiet = infinity + smallest_normal / 2;
    // The bits that select a class when it is positive and when it is negative, and its range of magnitudes.
    let table = [
        (0, 0, infinity + 1..first_quiet),
        (1, 1, first_quiet..sign),
        (9, 2, infinity..infinity + 1),
        (8, 3, smallest_normal..infinity),
        (7, 4, 1..smallest_normal),
        (6, 5, 0..1),
    ];
    let ty = builder.types.shaped_like(value.ty, Type::BOOL);
    let mut found = builder.int(ty, 0);
    for (positive, negative, magnitudes) in table {
        for (_, sign) in [(positive, 0), (negative, sign)].into_iter().filter(|(class, _)| classes >> class & 1 != 0) {
            let distance = builder.binary_with(Operator::Sub, bits, sign + magnitudes.start);
            let is_inside = builder.compare_with(Comparison::ULt, distance, magnitudes.end - magnitudes.start);
            found = builder.binary(Operator::Or, found, is_inside);
        }
    }
    found
}

/// `llvm.vector.reduce.<operator>`. The sums and products of floats have a starting value before the vector.
fn reduce(builder: &mut Builder, call: Call, vector: Value) -> Option<Value> {
    let operator = call.name.strip_prefix("vector.reduce.")?.split('.').next()?;
    let mut lanes = builder.lanes_of(vector);
    if let [start, _] = *call.arguments {
        lanes.insert(0, start);
    }
    let (&first, rest) = lanes.split_first()?;
    rest.iter().try_fold(first, |so_far, &lane| {
        let operands = &[so_far, lane];
        Some(match operator {
            "add" => builder.binary(Operator::Add, so_far, lane),
            "mul" => builder.binary(Operator::Mul, so_far, lane),
            "and" => builder.binary(Operator::And, so_far, lane),
            "or" => builder.binary(Operator::Or, so_far, lane),
            "xor" => builder.binary(Operator::Xor, so_far, lane),
            "fadd" => builder.op(Op::FAdd, lane.ty, operands),
            "fmul" => builder.op(Op::FMul, lane.ty, operands),
            "fmin" | "fmax" => float(builder, operator, operands, lane.ty)?,
            "fminimum" | "fmaximum" => strict_extreme(builder, operator == "fminimum", so_far, lane),
            _ => integer_intrinsics::translate(builder, Call { name: operator, arguments: operands, ..call })?,
        })
    })
}
