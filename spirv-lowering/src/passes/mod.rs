//! The compiler's plan. Each pass is a module, and the three functions here list them in order: once for each
//! function, once for each kernel, and once for each variant of a kernel.

mod alignment;
mod branches;
mod constants;
mod contract;
mod demote;
mod denormals;
mod divide;
mod hoist;
mod inline;
mod lockstep;
mod memory;
mod merge;
mod narrow;
mod number;
mod parameters;
mod promote;
mod provenance;
mod quirks;
mod reducible;
mod regions;
mod sequential;
mod specialize;
mod straddle;
mod stride;
mod turns;
mod unroll;
mod wide;

use std::sync::OnceLock;

use cranelift_entity::PrimaryMap;

use crate::error::Result;
use crate::ir::{Function, FunctionId, Region, Variable, simplify, verify};
use crate::read::{Source, VariableData};
use crate::{Data, Kernel, Shader, Target, Variant};
pub use regions::Array;
pub use specialize::ImageArg;

const UNROLLED_LEVELS: usize = 4;

/// A program's functions, each prepared for inlining when a kernel first needs it.
pub struct Functions {
    sources: PrimaryMap<FunctionId, (Source, OnceLock<Result<Function>>)>,
    /// The library's arithmetic on denormal doubles, if the target emulates them.
    with_denormals: Option<Entry>,
}

/// A kernel's entry function, inlined when the kernel is first lowered.
pub struct Entry(FunctionId, OnceLock<Result<Function>>);

/// Everything that the second half of lowering may depend on.
pub struct Launch<'a> {
    pub target: &'a Target,
    pub kernel: &'a Kernel,
    pub variant: &'a Variant,
    pub variables: &'a PrimaryMap<Variable, VariableData>,
    pub data: &'a Data,
}

/// A kernel that only remains to be written.
pub struct Lowered {
    pub func: Function,
    pub arrays: PrimaryMap<Region, Array>,
    /// All of the interface but the words and the bindings.
    pub shader: Shader,
}

impl Entry {
    pub fn new(function: FunctionId) -> Self {
        Entry(function, OnceLock::new())
    }

    /// A kernel that gives `error` whenever it is to be lowered.
    pub fn refused(function: FunctionId, error: crate::Error) -> Self {
        Entry(function, Err(error).into())
    }

    fn flattened(&self, functions: &Functions) -> Result<&Function> {
        self.1.get_or_init(|| flatten(self.0, functions)).as_ref().map_err(Clone::clone)
    }
}

impl Functions {
    pub fn new(sources: PrimaryMap<FunctionId, Source>, with_denormals: Option<FunctionId>) -> Self {
        let sources = sources.into_iter().map(|(_, source)| (source, OnceLock::new())).collect();
        Functions { sources, with_denormals: with_denormals.map(Entry::new) }
    }

    fn is_pure(&self, id: FunctionId) -> bool {
        self.sources[id].0.is_pure
    }

    fn prepared(&self, id: FunctionId) -> Result<&Function> {
        let (source, prepared) = &self.sources[id];
        let prepared = prepared.get_or_init(|| prepare(&source.body).map_err(|error| error.within(&source.name)));
        prepared.as_ref().map_err(Clone::clone)
    }
}

fn prepare(body: &Function) -> Result<Function> {
    let func = checked("reducible", reducible::run(body.clone()))?;
    let (func, _) = promote::run(func)?;
    let func = checked("promote", simplify(&func))?;
    checked("branches", simplify(&branches::run(func)?))
}

fn flatten(entry: FunctionId, functions: &Functions) -> Result<Function> {
    let mut func = promote_all(checked("inline", inline::run(functions.prepared(entry)?, functions, 0))?)?;
    for levels in [1, usize::MAX] {
        if inline::has_calls(&func) {
            func = checked("inline", inline::run(&number::run(func), functions, levels))?;
        }
    }
    clean_up(promote_all(func)?)
}

pub fn lower(entry: &Entry, functions: &Functions, launch: &Launch) -> Result<Lowered> {
    let func = entry.flattened(functions)?;
    let mut shader = Shader::default();
    let mut func = checked("specialize", specialize::run(func, launch, &mut shader))?;
    for round in 0.. {
        func = clean_up(checked("constants", constants::run(&promote_all(func)?, launch))?)?;
        let mut changed = false;
        if round < UNROLLED_LEVELS {
            (func, changed) = unroll::run(func)?;
        }
        if !changed {
            break;
        }
    }
    let func = checked("sequential", sequential::run(func))?;
    let func = checked("turns", turns::run(func, launch, &shader))?;
    let (func, mut arrays) = memory::run(&func, launch, &mut shader)?;
    let func = clean_up(checked("memory", Ok(func))?)?;
    let func = checked("hoist", simplify(&hoist::run(func)))?;
    let func = clean_up(checked("stride", simplify(&stride::run(func, launch.target)?))?)?;
    let func = checked("merge", merge::run(func, launch.target))?;
    let func = checked("divide", divide::run(func))?;
    let func = checked("contract", contract::run(func, launch.target))?;
    let func = checked("denormals", denormals::run(func, &mut arrays, functions, launch.target))?;
    let func = checked("narrow accesses", narrow::widen_accesses(func, launch.target))?;
    let func = checked("lockstep", lockstep::run(func, &arrays, launch.target))?;
    let func = checked("quirks", quirks::run(func, &arrays, launch, &shader))?;
    let func = checked("parameters", parameters::run(&checked("simplify", simplify(&func))?, launch, &mut shader))?;
    let func = checked("narrow values", narrow::widen_values(func, launch.target))?;
    let func = checked("wide", wide::run(func, launch.target))?;
    Ok(Lowered { func, arrays, shader })
}

/// Promoting a variable that holds a pointer can free the variable that it points to, so this takes several rounds.
fn promote_all(mut func: Function) -> Result<Function> {
    for _ in 0..16 {
        let changed;
        (func, changed) = promote::run(checked("simplify", simplify(&func))?)?;
        if !changed {
            break;
        }
    }
    Ok(func)
}

fn clean_up(func: Function) -> Result<Function> {
    let func = checked("number", simplify(&number::run(func)))?;
    checked("branches", simplify(&branches::run(func)?))
}

/// Debug builds verify each pass's result.
fn checked(pass: &str, result: Result<Function>) -> Result<Function> {
    let func = result?;
    if cfg!(debug_assertions)
        && let Err(error) = verify(&func)
    {
        panic!("after the pass `{pass}`: {error}");
    }
    Ok(func)
}
