//! Turns calls to functions that have no body into instructions: OpenCL's builtins, and LLVM's intrinsics.
//!
//! A builtin is recognised by its whole name and by its parameters' types. Each family gives `None` for a call that is
//! not exactly one of its own, which then stays a call to a function that another module must define. The mapping is
//! that of "The OpenCL SPIR-V Environment Specification" and of the `OpenCL.std` instruction set.

mod atomics;
mod barriers;
mod conversions;
mod extensions;
mod groups;
mod images;
mod integer_intrinsics;
mod intrinsics;
mod mangling;
mod math;
mod memory;
mod relations;
mod work_items;

use spirv::{Op, OpenclStd100Op, StorageClass};

pub use self::groups::require_non_uniform;
use crate::builder::{Builder, Value};
use crate::llvm::Attributes;
use crate::types::Type;
pub use mangling::overloaded_name;
use mangling::{Base, Parameter};

/// No builtin's mangled name is longer.
const MAX_NAME_BYTES: usize = 256;

/// A call to a function that has no body.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub name: &'a str,
    pub arguments: &'a [Value],
    pub result: Type,
    pub attributes: &'a Attributes,
    /// Clang knows that the function only computes its result.
    pub is_pure: bool,
}

/// A call to an overloaded function, with as many parameters as arguments.
#[derive(Clone, Copy)]
struct Overload<'a> {
    /// As the source spells it.
    name: &'a str,
    parameters: &'a [Parameter],
    arguments: &'a [Value],
    result: Type,
}

/// The call's result, if it is one to a builtin.
pub fn translate(builder: &mut Builder, call: Call) -> Option<Value> {
    if call.name.len() > MAX_NAME_BYTES {
        return None;
    }
    if let Some(name) = call.name.strip_prefix("llvm.") {
        return intrinsics::translate(builder, Call { name, ..call });
    }
    let Some((name, parameters)) = mangling::parse(call.name, &mut builder.types) else {
        return translate_unmangled(builder, call);
    };
    if parameters.len() != call.arguments.len() {
        return None;
    }
    let overload = Overload { name, parameters: &parameters, arguments: call.arguments, result: call.result };
    let families = [
        work_items::translate,
        math::translate,
        relations::translate,
        conversions::translate,
        memory::translate,
        barriers::translate,
        atomics::translate,
        images::translate,
        groups::translate,
        extensions::translate,
    ];
    families.into_iter().find_map(|family| family(builder, overload))
}

fn translate_unmangled(builder: &mut Builder, call: Call) -> Option<Value> {
    match (call.name, call.arguments) {
        // Some versions of Clang mangle this name in C++.
        ("printf" | "_Z6printfPU3AS2Kcz", [_, ..]) => Some(printf(builder, call.arguments)),
        ("__translate_sampler_initializer", &[bits]) => Some(images::sampler(builder, bits)),
        ("__to_global", &[pointer]) => Some(to_address_space(builder, pointer, StorageClass::CrossWorkgroup)),
        ("__to_local", &[pointer]) => Some(to_address_space(builder, pointer, StorageClass::Workgroup)),
        ("__to_private", &[pointer]) => Some(to_address_space(builder, pointer, StorageClass::Function)),
        _ => math::translate_c_function(builder, call),
    }
}

fn printf(builder: &mut Builder, arguments: &[Value]) -> Value {
    let mut operands = Vec::new();
    for &argument in arguments {
        operands.push(match builder.types.bits(argument.ty) {
            // No conversion prints more than 64 bits of a `long long`.
            65.. => builder.resize(argument, Type::I64, false),
            _ => builder.canonical(argument),
        });
    }
    builder.standard(OpenclStd100Op::printf, Type::I32, &operands)
}

fn to_address_space(builder: &mut Builder, pointer: Value, class: StorageClass) -> Value {
    let (pointer, ty) = (builder.canonical(pointer), builder.types.pointer(class, Type::I8));
    builder.op_with_literals(Op::GenericCastToPtrExplicit, ty, &[pointer.id, class as u32])
}

impl Overload<'_> {
    /// Whether the parameters are exactly of these kinds, and none is a pointer.
    fn takes(&self, bases: &[Base]) -> bool {
        self.parameters
            .iter()
            .map(|parameter| (!parameter.is_pointer).then_some(parameter.base))
            .eq(bases.iter().map(|&base| Some(base)))
    }
}
