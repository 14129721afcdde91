//! Keeps a kernel small, where inlining every call would make it huge: a large function gets one body, which all of its
//! calls enter. Real calls would not do, since Vulkan drivers inline them again.
//!
//! ```text
//! x = f(a)               loop(state):
//! y = f(x)        =>         if state == 0:  argument = a; back = 1; go to f
//! store y                    if state == 1:  argument = result; back = 2; go to f
//!                            if state == 2:  store result; leave the loop
//!                            f:  result = ..; go round again with state = back
//! ```
//!
//! | File | Step |
//! |---|---|
//! | `choose.rs` | picks the functions to share |
//! | this one | inlines the others into each body, and optimises it by itself |
//! | `pauses.rs` | cuts a body where control leaves it and comes back |
//! | `frame.rs` | gives a place to each value that must outlast such a pause |
//! | `dispatch.rs` | joins the bodies in one loop |
//! | `addresses.rs` | finds the pointers that are the same in every call |

mod addresses;
mod choose;
mod dispatch;
mod frame;
mod pauses;

use rustc_hash::FxHashMap;

use super::{if_conversion, inline, promote_variables, unroll, value_numbering};
use crate::context::Callees;
use crate::error::Result;
use crate::ir::*;
use choose::CallGraph;

/// The instructions that a kernel may have with every call inlined: on most GPUs, and on a driver that takes far longer
/// over each, as all do that compile for the processor.
const GPU_LIMIT: u32 = 100_000;
const SLOW_COMPILER_LIMIT: u32 = 16_000;
/// Constant arguments can fold most of a function away, so up to this many times the limit, inlining is tried.
const WORTH_TRYING: u64 = 8;
/// A kernel that is past the limit is brought down to this fraction of it.
const GOAL_SHARE: u64 = 6;
const UNROLLED_LEVELS: usize = 4;

/// The kernel, or a shared function.
struct Body {
    /// `None` for the kernel.
    id: Option<FunctionId>,
    func: Function,
    /// For each parameter, the leaf that every call passes, if they agree.
    fixed: Vec<Option<(Op, Ty)>>,
}

pub fn run(func: Function, callees: &dyn Callees) -> Result<Function> {
    let target = callees.target();
    let usual =
        if target.features.is_software || target.features.compiles_slowly { SLOW_COMPILER_LIMIT } else { GPU_LIMIT };
    let limit = u64::from(target.budgets.inlined_instructions.unwrap_or(usual));
    let graph = CallGraph::new(&func, callees)?;
    if graph.inlined_size() <= limit {
        return Ok(func);
    }
    // A driver's time grows faster than the code, and more shared bodies cost little once there is a dispatch loop.
    let goal = limit.div_ceil(GOAL_SHARE);
    let shared = graph.choose(goal)?;
    if shared.is_empty() {
        return Ok(func);
    }
    if graph.inlined_size() <= WORTH_TRYING * limit {
        let whole = inline_others(&func, callees, &[])?;
        if choose::unrolled_size(&whole)? <= limit {
            return Ok(whole);
        }
    }

    let mut passed: FxHashMap<FunctionId, Vec<Option<(Op, Ty)>>> = FxHashMap::default();
    let mut bodies = Vec::new();
    // Callers come first, so all calls of a function are known by its turn.
    for id in [None].into_iter().chain(shared.iter().copied().map(Some)) {
        let (source, fixed) = match id.map(|id| (id, passed.remove(&id))) {
            None => (func.clone(), Vec::new()),
            Some((_, None)) => continue,
            Some((id, Some(fixed))) => (with_arguments(callees.body(id)?, &fixed)?, fixed),
        };
        let func = unrolled(inline_others(&source, callees, &shared)?, !target.features.is_software)?;
        note_arguments(&func, &mut passed);
        bodies.push(Body { id, func, fixed });
    }
    if bodies.len() == 1 { Ok(bodies.remove(0).func) } else { dispatch::join(bodies) }
}

fn clean_up(func: Function) -> Result<Function> {
    if_conversion::run(value_numbering::run(promote_variables::run(func)?)?)
}

fn inline_others(func: &Function, callees: &dyn Callees, shared: &[FunctionId]) -> Result<Function> {
    let func = promote_variables::run(inline::to_depth(func, callees, 0, shared)?)?;
    clean_up(inline::builtins_except(func, callees, shared)?)
}

/// Unrolls only what frees a variable, or what the source asks for if it `obeys_pragmas`. Variables are best promoted
/// before the bodies are joined, where the dispatch loop would seem to carry them.
fn unrolled(mut func: Function, obeys_pragmas: bool) -> Result<Function> {
    unroll::forbid_unless_freeing(&mut func, obeys_pragmas)?;
    for _ in 0..UNROLLED_LEVELS {
        let changed;
        (func, changed) = unroll::run(func)?;
        if !changed {
            break;
        }
        func = clean_up(func)?;
    }
    let cfg = Cfg::new(&func);
    for &header in cfg.order.iter().filter(|&&block| cfg.is_header(block)) {
        func.blocks[header].unroll = Unroll::No;
    }
    Ok(func)
}

/// Narrows what is known of each callee's arguments to what the calls in `func` pass too.
fn note_arguments(func: &Function, passed: &mut FxHashMap<FunctionId, Vec<Option<(Op, Ty)>>>) {
    // A variable's address means nothing in another body.
    let is_the_same_anywhere = |op: Op| op.is_leaf() && !matches!(op, Op::Address(Object::Slot(_), _));
    let leaf = |&arg: &Value| is_the_same_anywhere(func.op(arg)).then(|| (func.op(arg), func.ty(arg)));
    for value in func.insts(&Cfg::new(func)) {
        let Some(callee) = func.op(value).callee() else { continue };
        let leaves = func.args(value).iter().map(leaf);
        let known = passed.entry(callee).or_insert_with(|| leaves.clone().collect());
        known.iter_mut().zip(leaves).for_each(|(known, leaf)| *known = known.filter(|_| *known == leaf));
    }
}

/// A copy of `source` with the fixed arguments put in. It has only the other parameters.
fn with_arguments(source: &Function, fixed: &[Option<(Op, Ty)>]) -> Result<Function> {
    let mut b = Builder::new();
    b.func.results = source.results.clone();
    let argument = |(&param, fixed): (&Value, &Option<(Op, Ty)>)| match *fixed {
        Some((op, ty)) => b.ins(op, ty, &[]),
        None => b.func.add_param(Function::ENTRY, source.ty(param)),
    };
    let args: Vec<Value> = source.blocks[Function::ENTRY].params.iter().zip(fixed).map(argument).collect();
    let results = copy_body(&mut b, source, &args, &mut |_, _, _| Ok(None))?;
    b.terminate(Terminator::Return(results));
    b.finish()
}
