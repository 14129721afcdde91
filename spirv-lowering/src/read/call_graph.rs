//! What follows from who calls whom: recursion, and what each kernel can reach.

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::Linked;
use super::function::CallLocations;
use crate::error::{Error, Result};
use crate::ir::{Function, FunctionId, Input, Object, Op, Query, Ty, Variable};
use crate::limits::MAX_NESTING;

/// Where each function calls the program's own functions, if its module says.
type Calls = FxHashMap<FunctionId, CallLocations>;

/// A function together with all that it calls.
#[derive(Clone, Default)]
struct Reach {
    depth: usize,
    inlined_size: u64,
    locals: BTreeSet<Variable>,
    uses_work_group: bool,
    /// It does more than compute, load and store.
    has_effect: bool,
}

#[derive(Clone, Default)]
enum Visit {
    #[default]
    No,
    Open,
    Done(Reach),
}

/// Refuses kernels with recursion or calls that nest too deeply, and completes the description of the others.
pub fn check_and_describe(linked: &mut Linked, calls: &Calls) -> Result<()> {
    let mut visits = SecondaryMap::new();
    for index in 0..linked.kernels.len() {
        let reach = visit(linked, calls, &mut visits, linked.entry_functions[index], 0)?;
        let kernel = &mut linked.kernels[index];
        kernel.local_bytes =
            reach.locals.iter().fold(0, |sum, &local| linked.variables[local].layout.size.saturating_add(sum));
        kernel.uses_work_group = reach.uses_work_group;
        kernel.inlined_size = reach.inlined_size;
    }
    for (id, source) in &mut linked.functions {
        // With no argument that could be a pointer, a builtin can store only to its own variables.
        let params = &source.body.blocks[Function::ENTRY].params;
        let takes_numbers = !params.is_empty() && params.iter().all(|&param| source.body.ty(param) != Ty::POINTER);
        let only_computes = matches!(&visits[id], Visit::Done(reach) if !reach.has_effect && !reach.uses_work_group);
        source.is_pure = source.is_builtin && takes_numbers && only_computes;
    }
    Ok(())
}

fn visit(
    linked: &Linked,
    calls: &Calls,
    visits: &mut SecondaryMap<FunctionId, Visit>,
    id: FunctionId,
    depth: usize,
) -> Result<Reach> {
    let source = &linked.functions[id];
    let too_deep = || Error::Limit(format!("calls are nested more than {MAX_NESTING} deep, at `{}`", source.name));
    match &visits[id] {
        Visit::Done(reach) if depth + reach.depth <= MAX_NESTING => return Ok(reach.clone()),
        Visit::No if depth <= MAX_NESTING => visits[id] = Visit::Open,
        _ => return Err(too_deep()),
    }
    let mut reach = Reach { inlined_size: source.body.values.len() as u64, ..Reach::default() };
    for inst in source.body.values.values() {
        reach.has_effect |= inst.op.has_effect() && !matches!(inst.op, Op::Store(_) | Op::Call(_));
        match inst.op {
            Op::Call(callee) if matches!(visits[callee], Visit::Open) => {
                let name = &linked.functions[callee].name;
                let location = calls.get(&id).and_then(|locations| locations.get(&callee));
                return Err(
                    Error::Link(format!("OpenCL does not allow recursion, and `{name}` is recursive")).at(location)
                );
            }
            Op::Call(callee) => {
                let called = visit(linked, calls, visits, callee, depth + 1)?;
                reach.depth = reach.depth.max(called.depth + 1);
                reach.inlined_size = reach.inlined_size.saturating_add(called.inlined_size);
                reach.locals.extend(called.locals);
                reach.has_effect |= called.has_effect;
                reach.uses_work_group |= called.uses_work_group;
            }
            Op::Address(Object::Local(variable), _) => {
                reach.locals.insert(variable);
                reach.uses_work_group = true;
            }
            Op::Input(Input::Query(query, _)) => {
                use Query::*;
                reach.uses_work_group |=
                    !matches!(query, WorkDim | GlobalId | GlobalSize | GlobalOffset | GlobalLinearId);
            }
            Op::Barrier | Op::Subgroup(_) | Op::Address(Object::LocalArg(_), _) => reach.uses_work_group = true,
            _ => {}
        }
    }
    visits[id] = Visit::Done(reach.clone());
    Ok(reach)
}
