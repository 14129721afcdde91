//! The atomic functions of OpenCL C 1.x and its extensions, and those of C11.

use spirv::{Op, Scope};

use super::barriers::{memory_order, memory_scope};
use super::{Base, Overload, Parameter};
use crate::builder::{Builder, Value, semantics};
use crate::llvm::{Access, Comparison, Order, Update};
use crate::types::Type;

pub fn translate(builder: &mut Builder, call: Overload) -> Option<Value> {
    let name = call.name.strip_prefix("atomic_").or(call.name.strip_prefix("atom_"))?;
    let object = *call.parameters.first().filter(|object| object.is_pointer && object.is_number())?;
    if object.is_atomic {
        translate_c11(builder, call, name, object)
    } else {
        translate_plain(builder, call, name, object)
    }
}

fn update(name: &str, base: Base) -> Option<Update> {
    Some(match name {
        "add" => Update::Add,
        "sub" => Update::Sub,
        "and" => Update::And,
        "or" => Update::Or,
        "xor" => Update::Xor,
        "min" if base == Base::Unsigned => Update::UMin,
        "max" if base == Base::Unsigned => Update::UMax,
        "min" => Update::SMin,
        "max" => Update::SMax,
        _ => return None,
    })
}

/// These are relaxed, and atomic across the device.
fn translate_plain(builder: &mut Builder, call: Overload, name: &str, object: Parameter) -> Option<Value> {
    let ty = object.ty;
    let has_type = matches!(ty, Type::I32 | Type::I64) || (ty, name) == (Type::F32, "xchg");
    let (&pointer, operands) = call.arguments.split_first()?;
    if !has_type || call.result != ty || operands.iter().any(|operand| operand.ty != ty) {
        return None;
    }
    let (scope, relaxed) = (builder.word(Scope::Device as u32), builder.word(0));
    let (update, operand) = match (name, operands) {
        ("inc", []) => (Update::Add, builder.int(ty, 1)),
        ("dec", []) => (Update::Sub, builder.int(ty, 1)),
        ("xchg", &[value]) => (Update::Exchange, value),
        ("cmpxchg", &[expected, desired]) => {
            return Some(builder.atomic_compare_exchange(pointer, [expected, desired], scope, [relaxed; 2]));
        }
        (_, &[value]) => (update(name, object.base)?, value),
        _ => return None,
    };
    Some(builder.atomic_update(update, pointer, operand, scope, relaxed))
}

fn translate_c11(builder: &mut Builder, call: Overload, name: &str, object: Parameter) -> Option<Value> {
    let name = name.strip_suffix("_explicit").unwrap_or(name);
    // The operands are followed by any orders, and then by any scope.
    let operand_count = call.parameters.iter().take_while(|parameter| parameter.base != Base::Enum).count();
    let (operands, options) = call.arguments.split_at(operand_count);
    let order_count = if name.starts_with("compare_exchange") { 2 } else { 1 };
    let order = |builder: &mut Builder, position: usize| match options.get(position) {
        Some(&order) => memory_order(builder, order),
        None => builder.word(semantics(Order::Sequential)),
    };
    let scope = match options.get(order_count) {
        Some(&scope) => memory_scope(builder, scope),
        None => builder.word(Scope::Device as u32),
    };
    let semantics = order(builder, 0);

    Some(match (name, operands) {
        ("init", &[pointer, value]) => {
            builder.store(pointer, value, Access::aligned(builder.types.size(value.ty)));
            Builder::NOTHING
        }
        ("load", &[pointer]) => builder.atomic_load(object.ty, pointer, scope, semantics),
        ("store", &[pointer, value]) => builder.atomic_store(pointer, value, scope, semantics),
        ("exchange", &[pointer, value]) => builder.atomic_update(Update::Exchange, pointer, value, scope, semantics),
        ("flag_test_and_set", &[pointer]) => {
            let flag = builder.pointer_to(Type::I32, pointer);
            builder.op(Op::AtomicFlagTestAndSet, Type::BOOL, &[flag, scope, semantics])
        }
        ("flag_clear", &[pointer]) => {
            let flag = builder.pointer_to(Type::I32, pointer);
            builder.statement(Op::AtomicFlagClear, &[flag.id, scope.id, semantics.id])
        }
        ("compare_exchange_strong" | "compare_exchange_weak", &[pointer, expected, desired]) => {
            let semantics = [semantics, order(builder, 1)];
            compare_exchange(builder, [pointer, expected, desired], scope, semantics)
        }
        (_, &[pointer, value]) if value.ty == object.ty => {
            let update = update(name.strip_prefix("fetch_")?, object.base)?;
            builder.atomic_update(update, pointer, value, scope, semantics)
        }
        _ => return None,
    })
}

/// Floats are compared by their bits. A failure stores the value that was found to `expected`.
fn compare_exchange(builder: &mut Builder, operands: [Value; 3], scope: Value, semantics: [Value; 2]) -> Value {
    let [pointer, expected_pointer, desired] = operands;
    let desired = builder.bits_of(desired);
    let access = Access::aligned(builder.types.size(desired.ty));
    let expected = builder.load(desired.ty, expected_pointer, access);
    let found = builder.atomic_compare_exchange(pointer, [expected, desired], scope, semantics);
    let succeeded = builder.compare(Comparison::Eq, found, expected);
    builder.branch(succeeded, |builder, succeeded| {
        if !succeeded {
            builder.store(expected_pointer, found, access);
        }
    });
    succeeded
}
