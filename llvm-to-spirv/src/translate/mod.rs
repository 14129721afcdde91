//! Walks an LLVM module and writes it as SPIR-V.
//!
//! The two differ most in pointers. SPIR-V's have a pointee type and LLVM's do not. So each value keeps the pointee that
//! its instruction gives it, and is cast where another is needed. In memory and in calls, all point to bytes.

mod assembly;
mod calls;
mod constants;
mod control;
mod initializers;
mod instructions;
mod kernels;
mod tail_calls;
mod variables;

use std::rc::Rc;

use rustc_hash::FxHashMap;
use spirv::LinkageType;

use crate::builder::{Builder, Id, Value};
use crate::builtins::overloaded_name;
use crate::error::Result;
use crate::llvm::{Body, Function, Linkage, Module};
use crate::types::{Type, Types};
use crate::{Options, Translation};

/// A function as SPIR-V sees it.
struct Signature {
    id: Id,
    result: Type,
    parameters: Vec<Type>,
}

struct Translator<'m> {
    module: &'m Module<'m>,
    builder: Builder,
    /// The type that stands in for `long double`.
    long_double: Type,
    /// For each of the module's functions that has been defined or called.
    signatures: Vec<Option<Rc<Signature>>>,
    /// The functions that have a signature, in the order in which they got it.
    named: Vec<usize>,
    /// The address of each of the module's variables that has been written.
    variables: Vec<Option<Value>>,
    /// The string of each source file, by where its name is in the bitcode.
    files: FxHashMap<*const [u8], Id>,
    frame: Frame<'m>,
}

/// The function that is being translated.
#[derive(Default)]
struct Frame<'m> {
    body: Option<&'m Body<'m>>,
    parameter_count: usize,
    /// The parameters, the results of instructions, and the constants that need no instructions.
    values: FxHashMap<u32, Value>,
    /// Constants that took instructions to compute, and so hold for the current block only.
    block_values: FxHashMap<u32, Value>,
    /// How many constants are being translated, each for the one before.
    nesting: u32,
    /// The variable for the carry flag of inline PTX.
    carry: Option<Value>,
}

/// Which of a module's functions are translated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Other modules can then call them.
    All,
    ReachedFromKernels,
}

pub fn run(module: &Module, types: Types, options: Options, scope: Scope) -> Result<Translation> {
    let mut translator = Translator {
        module,
        builder: Builder::new(types),
        long_double: if options.has_doubles { Type::F64 } else { Type::F32 },
        signatures: vec![None; module.functions.len()],
        named: Vec::new(),
        variables: vec![None; module.variables.len()],
        files: FxHashMap::default(),
        frame: Frame::default(),
    };
    translator.write_exported_variables()?;
    let is_wanted = |function: &Function| function.body.is_some() && (function.is_kernel || scope == Scope::All);
    let wanted = (0..module.functions.len()).filter(|&index| is_wanted(&module.functions[index]));
    for index in wanted.chain(translator.constructors()) {
        translator.signature(index);
    }
    // The list grows by the functions that are called.
    let mut defined = 0;
    while let Some(&index) = translator.named.get(defined) {
        defined += 1;
        let function = &module.functions[index];
        if let Some(body) = &function.body {
            translator.define_function(index, body).map_err(|error| error.at(format!("in `{}`", function.name)))?;
        }
    }
    translator.write_kernels()?;

    // Builtins have no signature, because they become instructions.
    let own_functions = translator.named.iter().map(|&index| &module.functions[index]);
    let overloads = own_functions.filter_map(|function| overloaded_name(&function.name)).map(Into::into).collect();
    Ok(Translation { words: translator.builder.finish()?, overloads })
}

impl Translator<'_> {
    /// The type in which values of `ty` are computed.
    fn value_type(&self, ty: Type) -> Type {
        if ty == Type::LONG_DOUBLE { self.long_double } else { ty }
    }

    /// Makes a definition visible to other modules, if its linkage says so.
    fn export(&mut self, id: Id, name: &str, linkage: Linkage) {
        match linkage {
            Linkage::External => self.builder.link(id, name, LinkageType::Export),
            Linkage::Shared => self.builder.link(id, name, LinkageType::LinkOnceODR),
            Linkage::Internal => {}
        }
    }
}
