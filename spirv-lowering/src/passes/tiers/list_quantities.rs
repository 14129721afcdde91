//! Tells the runtime which numbers of a launch are worth specialising on. The code stays as it is.
//!
//! ```text
//! for i in 0..n:                         n       is listed: it decides a branch
//!     out[i * pitch] = seed + scale      pitch   is listed: it is in an address
//!                                        seed    is not, and nor is a float
//! ```
//!
//! The fewer there are, the more launches share one specialised shader.

use std::collections::BTreeSet;

use cranelift_entity::EntitySet;
use spirv::BuiltIn;

use crate::analysis::Flow;
use crate::context::Launch;
use crate::error::Result;
use crate::ir::*;
use crate::{ArgKind, Param, Quantity, Shader};

/// The runtime compares them all at each launch.
const MAX_QUANTITIES: usize = 48;

pub fn run(func: Function, launch: &Launch, shader: &mut Shader) -> Result<Function> {
    let flow = Flow::new(&func, &Cfg::new(&func));
    let deciding = deciding_integers(&func, &flow);
    let (mut words, mut others) = (BTreeSet::new(), BTreeSet::new());
    for (value, inst) in func.values.iter().filter(|&(value, _)| deciding.contains(value)) {
        match inst.op {
            Op::Input(Input::Word(Param::Arg(arg), byte)) if !is_float(&func, &flow, value) => {
                words.insert(Quantity::Word { arg, byte });
            }
            Op::Input(
                Input::Word(Param::GlobalSize(axis) | Param::GroupCount(axis), _)
                | Input::Builtin(BuiltIn::WorkgroupId, axis, _),
            ) if launch.variant.plain_range => drop(others.insert(Quantity::GlobalSize(axis))),
            _ => {}
        }
    }
    let locals = launch.kernel.args.iter().zip(0..).filter(|(arg, _)| arg.kind == ArgKind::Local);
    others.extend(locals.map(|(_, arg)| Quantity::LocalBytes(arg)));
    shader.quantities = others.into_iter().chain(words).take(MAX_QUANTITIES).collect();
    Ok(func)
}

/// The integers that reach a comparison, an address, or an operation that is cheaper with a constant operand.
fn deciding_integers(func: &Function, flow: &Flow) -> EntitySet<Value> {
    use IntOp::*;
    let decides = |&&value: &&Value| {
        let op = func.op(value);
        matches!(
            op,
            Op::IntCompare(_) | Op::Offset(_) | Op::Int(Mul | UDiv | SDiv | URem | SRem | Shl | LShr | AShr, _)
        )
    };
    let mut work: Vec<Value> =
        flow.values.iter().filter(decides).flat_map(|&value| func.args(value)).copied().collect();
    let mut deciding = EntitySet::with_capacity(func.values.len());
    while let Some(value) = work.pop() {
        if func.ty(value).is_int() && deciding.insert(value) {
            work.extend(func.args(value).iter().chain(&flow.incoming[value]));
        }
    }
    deciding
}

/// Whether a word is a float or a part of one. The library looks at the bits of those too.
fn is_float(func: &Function, flow: &Flow, word: Value) -> bool {
    flow.users[word].iter().any(|&user| match func.op(user) {
        Op::Cast(Cast::Bits) => true,
        Op::Pack | Op::Part(_) | Op::Cast(Cast::Trunc) => {
            flow.users[user].iter().any(|&next| func.op(next) == Op::Cast(Cast::Bits))
        }
        _ => false,
    })
}
