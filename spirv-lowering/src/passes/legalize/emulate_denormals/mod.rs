//! Gives doubles gradual underflow on a driver that flushes denormal operands and results to zero.
//!
//! The hardware's arithmetic is right unless an operand is tiny, which is rare. So a run of arithmetic is done as
//! usual, and done again in software if one of its inputs was. Zero does not count as tiny.
//!
//! ```text
//! p = mul a, b            p' = mul a, b
//! s = add p, c     =>     s' = add p', c
//! store s                 s = if tiny(a) | tiny(b) | tiny(c) { replay "mul, add" on a, b, c } else { s' }
//!                         store s
//! ```
//!
//! `bounds` proves which operations cannot meet a denormal, `guard` tests the inputs of the others, and `replay` is the
//! slow path. `loops` moves the branch out of loops. Comparisons and conversions need no slow path: `bitwise` corrects
//! them with a few integer instructions.

mod bitwise;
mod bounds;
mod guard;
mod loops;
mod replay;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use self::bounds::{Bounds, Operation};
use self::guard::Guard;
use self::replay::Replayer;
use crate::Target;
use crate::context::Callees;
use crate::error::Result;
use crate::ir::*;
use crate::passes::optimize::{inline, promote_variables};

pub fn run(func: Function, callees: &dyn Callees, target: &Target) -> Result<Function> {
    if !func.values.values().any(|inst| inst.ty == Ty::F64) {
        return Ok(func);
    }
    let (software_id, software) = callees.denormal_arithmetic()?;
    if target.has_fused_fma(64) {
        return add_slow_paths(simplify(&func)?, software);
    }

    // An fma that the hardware cannot do is always done in software. As a call, it gets no test of its own.
    let with_calls = rewrite(&func, |b, value, args| {
        Ok((Operation::of(&func, value) == Some(Operation::Fma)).then(|| {
            let no = b.bool(false);
            let call = b.ins(Op::PureCall(software_id), Ty::Void, &[args, &[no, no]].concat());
            b.lane(call, 0, Ty::F64)
        }))
    })?;
    inline::to_depth(&add_slow_paths(with_calls, software)?, callees, usize::MAX, &[]).and_then(promote_variables::run)
}

fn add_slow_paths(func: Function, software: &Function) -> Result<Function> {
    let mut b = Builder::edit(func);
    let mut bounds = bounds::of_all(&b);
    let blocks = loops::speculate(&mut b, &mut bounds)?;
    let mut pass = Emulator { b, bounds, replayer: Replayer::new(software) };
    for block in blocks {
        let insts = pass.b.reopen(block);
        let terminator = std::mem::take(&mut pass.b.func.blocks[block].terminator);
        let mut rest = &insts[..];
        while !rest.is_empty() {
            let (stages, taken) = pass.schedule(rest);
            stages.iter().try_for_each(|stage| pass.emit(stage))?;
            rest = &rest[taken..];
        }
        pass.b.terminate(terminator);
    }
    promote_variables::run(pass.b.finish()?)
}

struct Emulator<'a> {
    b: Builder,
    /// What holds of each double, whatever the inputs are.
    bounds: SecondaryMap<Value, Bounds>,
    replayer: Replayer<'a>,
}

/// Instructions that share one test and one slow path, which follow the last of them. Those that have an operation are
/// replayed there, and only they may use each other's results before it.
type Stage = Vec<(Value, Option<Operation>)>;

impl Emulator<'_> {
    /// Sorts the leading instructions of `insts` into as few stages as their dependences allow, since each slow path
    /// costs compile time. Also returns how many it took.
    fn schedule(&self, insts: &[Value]) -> (Vec<Stage>, usize) {
        let mut stages: Vec<Stage> = Vec::new();
        // Each instruction's stage, and whether it is replayed.
        let mut placed: FxHashMap<Value, (usize, bool)> = FxHashMap::default();
        let (mut replayed_count, mut last_ordered) = (0, 0);
        for (taken, &value) in insts.iter().enumerate() {
            if replayed_count == replay::MAX_STEPS {
                return (stages, taken);
            }
            let operands = || self.b.args(value).iter().filter_map(|arg| placed.get(arg).copied());
            let earliest = operands().map(|(stage, _)| stage).max().unwrap_or(0);
            let uses_unchecked = operands().any(|operand| operand == (earliest, true));
            let replayed = Operation::of(&self.b, value)
                .filter(|operation| uses_unchecked || !operation.is_safe_at(&self.b, &self.bounds, value));
            let mut stage = earliest + usize::from(uses_unchecked && replayed.is_none());
            let op = self.b.op(value);
            if !op.is_pure() && !matches!(op, Op::Load(Access { invariant: true, volatile: false, .. })) {
                stage = stage.max(last_ordered);
                last_ordered = stage;
            }
            stages.resize_with(stages.len().max(stage + 1), Vec::new);
            stages[stage].push((value, replayed));
            placed.insert(value, (stage, replayed.is_some()));
            replayed_count += usize::from(replayed.is_some());
        }
        (stages, insts.len())
    }

    fn emit(&mut self, stage: &Stage) -> Result<()> {
        let mut guard = Guard::new(self.b.bool(false), &self.bounds);
        let mut in_hardware: FxHashMap<Value, Value> = FxHashMap::default();
        let mut steps = Vec::new();
        for &(value, operation) in stage {
            let Some(operation) = operation else {
                bitwise::keep_corrected(&mut self.b, &self.bounds, value);
                continue;
            };
            let operands: Values = self.b.args(value).iter().map(|arg| *in_hardware.get(arg).unwrap_or(arg)).collect();
            let bounds = guard.cover(&mut self.b, operation, &operands);
            let result = self.b.ins(self.b.op(value), Ty::F64, &operands);
            guard.assume(result, bounds);
            in_hardware.insert(value, result);
            steps.push((value, operation));
        }
        if steps.is_empty() {
            return Ok(());
        }

        let (slow, merge) = (self.b.new_block(), self.b.new_block());
        let unchanged = Edge { to: merge, args: steps.iter().map(|(value, _)| in_hardware[value]).collect() };
        self.b.terminate(Terminator::Branch(guard.is_suspect, [Edge::to(slow), unchanged]));
        self.b.block = slow;
        let results = self.replayer.replay(&mut self.b, &steps)?;
        self.b.jump(merge, &results);
        self.b.block = merge;
        for (value, _) in steps {
            let result = self.b.func.add_param(merge, Ty::F64);
            self.b.func.alias(value, result);
            self.b.keep(value);
        }
        Ok(())
    }
}
