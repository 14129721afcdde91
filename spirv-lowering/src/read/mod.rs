//! Reads OpenCL SPIR-V into the IR, and links it with the program's other modules and with the builtin library.
//! Only what a kernel can reach is read.

mod arithmetic;
mod atomics;
mod call_graph;
mod calls;
mod components;
mod composite;
mod constants;
mod extended;
mod extensions;
mod function;
mod groups;
mod images;
mod kernel;
mod lines;
mod marks;
mod memory;
mod module;
mod primitives;
mod printf;
mod types;
mod variables;

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::LazyLock;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use spirv::{Capability, Decoration, Op};

use crate::context::DebugInfo;
use crate::error::{Error, Result};
use crate::ir::{Function, FunctionId, Ty, Variable, VariableData};
use crate::limits::{MAX_INSTRUCTIONS, MAX_NESTING};
use crate::{Data, Feature, Kernel, Options, Summary, Target};
use module::{Id, Module, invalid};
use types::Type;

/// A program in the IR, before any pass.
pub struct Linked {
    pub functions: PrimaryMap<FunctionId, SourceFunction>,
    pub variables: PrimaryMap<Variable, VariableData>,
    pub data: Data,
    pub kernels: Vec<Kernel>,
    /// For each kernel, a function without parameters that fetches its arguments and calls it.
    pub entry_functions: Vec<FunctionId>,
    /// The library's arithmetic on denormal doubles, if the target emulates them.
    pub with_denormals: Option<FunctionId>,
    /// Why a kernel, by its index, cannot be launched. The others are not affected.
    pub refusals: FxHashMap<usize, Error>,
    pub debug_info: DebugInfo,
}

/// A function as it was read.
pub struct SourceFunction {
    pub name: String,
    pub body: Function,
    pub is_builtin: bool,
    /// A builtin that is a function of its arguments alone.
    pub is_pure: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Unit {
    User(usize),
    Library,
}

/// A function that has been asked for. Its body is read later, so that long call chains do not nest on the stack.
struct Declared {
    unit: Unit,
    id: Id,
    params: Vec<Ty>,
    results: Vec<Ty>,
}

struct Linker<'a> {
    modules: &'a [Module<'a>],
    options: &'a Options,
    target: &'a Target,
    /// The names that the program's own modules define.
    exports: FxHashMap<&'a str, (Unit, Id, bool)>,
    types: FxHashMap<(Unit, Id), Rc<Type>>,
    function_ids: FxHashMap<(Unit, Id), FunctionId>,
    declared: PrimaryMap<FunctionId, Declared>,
    variable_ids: FxHashMap<(Unit, Id), Variable>,
    variables: PrimaryMap<Variable, VariableData>,
    /// Variables whose initialiser is still to be written to `data`.
    uninitialized: Vec<(Variable, Unit, Id)>,
    debug_info: DebugInfo,
    /// The name of the function that is being read.
    current_function: String,
    data: Data,
    file_names: FxHashMap<(Unit, Id), Rc<str>>,
    refusals: FxHashMap<usize, Error>,
    nesting: usize,
    /// Instructions read so far, which is limited for the whole program.
    work: usize,
}

fn embedded(bytes: &[u8]) -> Module<'static> {
    let words = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    Module::index(Cow::Owned(words)).expect("the embedded library is valid SPIR-V")
}

static LIBRARY: LazyLock<Module> = LazyLock::new(|| embedded(include_bytes!(concat!(env!("OUT_DIR"), "/library.spv"))));

fn check_nesting(depth: usize) -> Result<()> {
    if depth > MAX_NESTING {
        return Err(Error::Limit(format!("a type or a constant is circular, or nested more than {MAX_NESTING} deep")));
    }
    Ok(())
}

pub fn load_library() {
    LazyLock::force(&LIBRARY);
}

pub fn summarize(words: &[u32]) -> Result<Summary> {
    let module = Module::index(Cow::Borrowed(words))?;
    let mut summary = Summary::default();
    summary.features.extend(module.capabilities.iter().filter_map(|capability| match capability {
        Capability::Float16 => Some(Feature::Fp16),
        Capability::Float64 => Some(Feature::Fp64),
        Capability::Int64Atomics => Some(Feature::Int64Atomics),
        Capability::ImageBasic => Some(Feature::Images),
        Capability::GroupNonUniform | Capability::SubgroupShuffleINTEL => Some(Feature::Subgroups),
        _ => None,
    }));
    summary.features.sort();
    summary.features.dedup();
    for &id in &module.specializations {
        if let Some(number) = module.decoration(id, Decoration::SpecId) {
            let ty = module.definition(module.definition(id)?.word(0)?)?;
            let bits = if ty.op == Op::TypeBool { 8 } else { ty.word(1)? };
            summary.specializations.push((number, bits as usize / 8));
        }
    }
    Ok(summary)
}

pub fn link(modules: &[&[u32]], options: &Options, target: &Target) -> Result<Linked> {
    let modules: Vec<_> = modules.iter().map(|&words| Module::index(Cow::Borrowed(words))).collect::<Result<_>>()?;
    let mut linker = Linker {
        modules: &modules,
        options,
        target,
        exports: exports(&modules)?,
        types: FxHashMap::default(),
        function_ids: FxHashMap::default(),
        declared: PrimaryMap::new(),
        variable_ids: FxHashMap::default(),
        variables: PrimaryMap::new(),
        uninitialized: Vec::new(),
        data: Data { align: 16, ..Data::default() },
        debug_info: DebugInfo::default(),
        current_function: String::new(),
        file_names: FxHashMap::default(),
        refusals: FxHashMap::default(),
        nesting: 0,
        work: 0,
    };
    let entries = linker.kernels()?;
    linker.declare_program_variables()?;
    let with_denormals = match linker.lookup(Unit::Library, "__clvk_with_denormals") {
        Some((unit, id)) if target.emulates_double_denormals() => Some(linker.function(unit, id)?),
        _ => None,
    };
    let mut functions = PrimaryMap::new();
    let mut call_locations = FxHashMap::default();
    while let Some(&Declared { unit, id, .. }) = linker.declared.get(functions.next_key()) {
        let module = linker.module(unit);
        let name = module.name(id).or_else(|| module.link_name(id)).unwrap_or_else(|| format!("%{id}"));
        linker.current_function.clone_from(&name);
        let (body, locations) =
            function::read(&mut linker, unit, id, functions.next_key()).map_err(|error| error.within(&name))?;
        call_locations.insert(functions.next_key(), locations);
        linker.charge(body.values.len())?;
        functions.push(SourceFunction { name, body, is_builtin: !matches!(unit, Unit::User(_)), is_pure: false });
    }
    linker.initialize_variables()?;
    let kernels = entries.into_iter().map(|(kernel, body)| {
        let entry =
            functions.push(SourceFunction { name: kernel.name.clone(), body, is_builtin: false, is_pure: false });
        (kernel, entry)
    });
    let (kernels, entry_functions) = kernels.unzip();
    let mut linked = Linked {
        kernels,
        entry_functions,
        refusals: linker.refusals,
        functions,
        variables: linker.variables,
        data: linker.data,
        with_denormals,
        debug_info: linker.debug_info,
    };
    call_graph::check_and_describe(&mut linked, &call_locations)?;
    Ok(linked)
}

fn exports<'a>(modules: &'a [Module]) -> Result<FxHashMap<&'a str, (Unit, Id, bool)>> {
    let mut exports = FxHashMap::default();
    for (index, module) in modules.iter().enumerate() {
        for (name, &(id, shared)) in &module.exports {
            match exports.get(name.as_str()) {
                Some((_, _, false)) if !shared => return Err(Error::Link(format!("`{name}` is defined twice"))),
                Some(_) if shared => {}
                _ => drop(exports.insert(name.as_str(), (Unit::User(index), id, shared))),
            }
        }
    }
    Ok(exports)
}

impl<'a> Linker<'a> {
    fn module(&self, unit: Unit) -> &'a Module<'a> {
        match unit {
            Unit::User(index) => &self.modules[index],
            Unit::Library => &LIBRARY,
        }
    }

    fn charge(&mut self, work: usize) -> Result<()> {
        self.work += work;
        if self.work > 4 * MAX_INSTRUCTIONS {
            return Err(Error::Limit(format!("the program has more than {} instructions", 4 * MAX_INSTRUCTIONS)));
        }
        Ok(())
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.nesting += 1;
        check_nesting(self.nesting)?;
        let result = read(self);
        self.nesting -= 1;
        result
    }

    /// The definition that `name` stands for in `unit`. The library never sees the program's own names.
    fn lookup(&self, unit: Unit, name: &str) -> Option<(Unit, Id)> {
        let in_library = || LIBRARY.exports.get(name).map(|&(id, _)| (Unit::Library, id));
        match unit {
            Unit::User(_) => self.exports.get(name).map(|&(unit, id, _)| (unit, id)).or_else(in_library),
            Unit::Library => in_library(),
        }
    }

    /// Queues the function that `id` defines.
    fn function(&mut self, unit: Unit, id: Id) -> Result<FunctionId> {
        if let Some(&function) = self.function_ids.get(&(unit, id)) {
            return Ok(function);
        }
        let module = self.module(unit);
        let header = module.definition(id)?;
        if header.op != Op::Function {
            return invalid(format!("%{id} is not a function"));
        }
        let signature = module.definition(header.word(3)?)?;
        let mut scalars = |ids: &[Id]| -> Result<Vec<Ty>> {
            let mut scalars = Vec::new();
            for &id in ids {
                let fields = self.ty(unit, id)?.fields()?;
                self.charge(fields.len())?;
                scalars.extend(fields.iter().map(|&(ty, _)| ty));
            }
            Ok(scalars)
        };
        let declared =
            Declared { unit, id, params: scalars(signature.rest(2))?, results: scalars(&[header.word(0)?])? };
        let function = self.declared.push(declared);
        self.function_ids.insert((unit, id), function);
        Ok(function)
    }
}
