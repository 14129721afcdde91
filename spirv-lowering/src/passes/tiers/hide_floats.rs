//! Before the constants of the specialised tier go in, hides every float that they could turn into a constant.
//!
//! ```text
//! y = x / (float)n                   y = x / (float)(n + a run-time zero)
//! z = n > 3 ? 2.0 : x          =>    z = n > 3 ? (2.0 + a run-time zero) : x
//! ```
//!
//! Floats are hidden where they start: at a conversion, at a load, or as a constant that enters a choice or memory. That
//! is mostly outside loops. Any branch may go, so every block parameter counts as a choice that the constants decide.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use spirv::BuiltIn;

use super::{hidden, is_approximate};
use crate::analysis::Flow;
use crate::error::Result;
use crate::ir::*;
use crate::{Param, Quantity, Variant};

pub fn run(func: &Function, variant: &Variant) -> Result<Function> {
    if !func.values.values().any(|inst| inst.ty.is_float()) {
        return Ok(func.clone());
    }
    let cfg = Cfg::new(func);
    let memory = Memory::survey(func, &cfg);
    let affected = affected_integers(func, &cfg, variant, &memory);
    let mut b = Builder::edit(rewrite(func, |b, value, args| {
        let (op, ty) = (func.op(value), func.ty(value));
        if matches!(op, Op::Load(_)) && ty.is_float() && memory.may_hold_bits(func, value) {
            let loaded = b.ins(op, ty, args);
            return Ok(Some(hidden(b, loaded)));
        }
        let must_hide = |arg: Value| {
            let is_constant_float = func.ty(arg).is_float() && func.constant(arg).is_some();
            match op {
                Op::Store(_) | Op::Save(_) => is_constant_float,
                Op::Select => is_constant_float && affected[func.args(value)[0]],
                // Once a choice is gone, the driver could merge the operations on its two sides.
                _ if is_approximate(op) || op == Op::Cast(Cast::FloatResize) => is_choice(func, arg, &affected),
                _ => op.is_pure() && ty.is_float() && func.ty(arg).is_int() && affected[arg],
            }
        };
        if !func.args(value).iter().any(|&arg| must_hide(arg)) {
            return Ok(None);
        }
        let pairs = func.args(value).iter().zip(args);
        let args: Values = pairs.map(|(&old, &new)| if must_hide(old) { hidden(b, new) } else { new }).collect();
        Ok(Some(b.ins(op, ty, &args)))
    })?);
    b.replace_on_edges(|b, used| match b.op(used) {
        Op::Const(_) if b.ty(used).is_float() => hidden(b, used),
        _ => used,
    });
    b.finish()
}

fn is_choice(func: &Function, mut value: Value, affected: &SecondaryMap<Value, bool>) -> bool {
    while let Op::Math(Math::Neg | Math::Abs) = func.op(value) {
        value = func.args(value)[0];
    }
    matches!(func.op(value), Op::Param | Op::Restore(_))
        || func.op(value) == Op::Select && affected[func.args(value)[0]]
}

/// What a compiler could find out of the contents of memory.
#[derive(Default)]
struct Memory {
    /// The objects to which integers are stored. `None` stands for pointers of unknown origin.
    given_integers: FxHashSet<Option<Object>>,
    has_tables: bool,
}

impl Memory {
    fn survey(func: &Function, cfg: &Cfg) -> Self {
        let has_tables = func.values.values().any(|inst| matches!(inst.op, Op::Address(Object::Data(_), _)));
        let stores = func.insts(cfg).filter(|&value| matches!(func.op(value), Op::Store(_)));
        let of_integers = stores.map(|store| func.args(store)).filter(|args| func.ty(args[1]).is_int());
        Memory { given_integers: of_integers.map(|args| func.object_of(args[0])).collect(), has_tables }
    }

    /// Whether a load may turn out to read a table or a stored integer. Stored floats have been hidden.
    fn may_hold_bits(&self, func: &Function, load: Value) -> bool {
        match func.object_of(func.args(load)[0]) {
            Some(Object::Data(_)) => true,
            object @ Some(_) => self.given_integers.contains(&object) || self.given_integers.contains(&None),
            None => self.has_tables || !self.given_integers.is_empty(),
        }
    }
}

/// The integers and truth values that the constants may decide.
fn affected_integers(func: &Function, cfg: &Cfg, variant: &Variant, memory: &Memory) -> SecondaryMap<Value, bool> {
    let mut affected = SecondaryMap::new();
    let is_bound = |quantity| variant.constant(quantity).is_some();
    for (value, inst) in &func.values {
        affected[value] = match inst.op {
            Op::Input(Input::Word(Param::Arg(arg), byte)) => is_bound(Quantity::Word { arg, byte }),
            Op::Input(
                Input::Word(Param::GlobalSize(axis) | Param::GroupCount(axis), _)
                | Input::Builtin(BuiltIn::WorkgroupId, axis, _),
            ) => is_bound(Quantity::GlobalSize(axis)),
            _ => false,
        };
    }
    Flow::new(func, cfg).settle(|value| {
        let found = match func.op(value) {
            _ if func.ty(value).is_float() => false,
            Op::Param | Op::Restore(_) => true,
            Op::Load(_) => memory.may_hold_bits(func, value),
            _ => func.args(value).iter().any(|&arg| affected[arg]),
        };
        found && !std::mem::replace(&mut affected[value], true)
    });
    affected
}
