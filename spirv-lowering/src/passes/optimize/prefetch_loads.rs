//! Software pipelining: in a loop with a barrier, loads the next round's global data during this round.
//!
//! ```text
//!                                   x = 0 < n ? load a[0] : 0
//! for i in 0..n:                    for i in 0..n:
//!     tile[id] = load a[i]    =>        tile[id] = x
//!     barrier                           x = i + 1 < n ? load a[i + 1] : 0
//!     use(tile)                         barrier
//!     barrier                           use(tile)
//!                                       barrier
//! ```
//!
//! A barrier makes a whole group wait for memory at once, and no driver moves a load across one. A load moves only if
//! nothing writes its buffer, and if both its address and whether it runs follow from the loop's counters. So nothing is
//! read that the kernel would not have read.

use cranelift_entity::EntitySet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::value_numbering;
use crate::analysis::{Loops, TripCounter};
use crate::error::Result;
use crate::ir::*;

/// What is loaded early stays in registers for a whole round.
const MAX_BYTES: u64 = 64;
/// Larger loops hide little by this, and the searches below take time with the square of their blocks.
const MAX_BLOCKS: usize = 64;
/// A loop that carries more from round to round has no registers to spare.
const MAX_CARRIED_BYTES: u64 = 160;
/// Beside an inner loop that runs more instructions, the wait for memory is short.
const MAX_INNER_WORK: usize = 2048;

/// Each branch's condition on the way to a block, and whether it must hold.
type Path = Vec<(Value, bool)>;

struct Plan {
    header: Block,
    entry: (Block, usize),
    back: (Block, usize),
    /// The way round the loop.
    again: Path,
    /// The loads of each block that has any to move.
    loads: Vec<(Path, Vec<Value>)>,
    /// The first barrier that every round passes after them.
    barrier: (Block, Value),
    /// The instructions that the addresses and conditions are made from, in order.
    repeated: Vec<Value>,
}

pub fn run(func: Function) -> Result<Function> {
    if !func.values.values().any(|inst| inst.op == Op::Barrier) {
        return Ok(func);
    }
    let cfg = Cfg::new(&func);
    let (loops, dominators) = (Loops::new(&cfg)?, Dominators::new(&cfg));
    let bodies = loops.bodies(&cfg);
    let mut plans = Vec::new();
    // Later loops first, since the edge into one may leave the one before. A change would spoil an outer loop's plan.
    let mut taken: EntitySet<Block> = EntitySet::new();
    for &header in cfg.order.iter().rev() {
        let body = &bodies[header];
        if (1..=MAX_BLOCKS).contains(&body.len()) && !body.iter().any(|&block| taken.contains(block)) {
            let round = Round { func: &func, cfg: &cfg, loops: &loops, dominators: &dominators, body };
            if let Some(plan) = round.plan() {
                taken.extend(body.iter().copied());
                plans.push(plan);
            }
        }
    }
    if plans.is_empty() {
        return Ok(func);
    }
    let mut b = Builder::edit(func);
    plans.iter().for_each(|plan| apply(&mut b, plan));
    value_numbering::run(simplify(&b.finish()?)?)
}

/// A loop, whose `body` starts with its header.
struct Round<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    loops: &'a Loops,
    dominators: &'a Dominators,
    body: &'a [Block],
}

impl Round<'_> {
    fn plan(&self) -> Option<Plan> {
        let (func, header) = (self.func, self.body[0]);
        let &[entry, back] = &self.cfg.preds[header][..] else { return None };
        let own_blocks = self.body.iter().copied().filter(|&block| self.loops.innermost(block) == Some(header));
        let insts = own_blocks.flat_map(|block| func.blocks[block].insts.iter().map(move |&value| (block, value)));
        let is_barrier = |&(block, value): &(Block, Value)| {
            func.op(value) == Op::Barrier && self.dominators.dominates(block, back.0)
        };
        insts.clone().find(is_barrier).filter(|_| self.cfg.is_backward(back.0, header))?;

        let unforeseen = self.unforeseen(back);
        let is_foreseen = |path: &Path| path.iter().all(|(condition, _)| !unforeseen.contains(condition));
        let mut again = self.path_to(back.0)?;
        again.extend(condition_of(func, back));
        // A load from one address finds it in the cache after the first round.
        let mut varying: FxHashSet<Value> = func.blocks[header].params.iter().copied().collect();
        for value in self.insts() {
            if func.args(value).iter().any(|arg| varying.contains(arg)) {
                varying.insert(value);
            }
        }
        let can_move = |value: Value| {
            matches!(func.op(value), Op::Load(Access { space: Space::Global, invariant: true, lanes: 1, .. }))
                && !unforeseen.contains(&func.args(value)[0])
                && varying.contains(&func.args(value)[0])
        };
        let from_first_load = insts.skip_while(|&(_, value)| !can_move(value));
        let barrier = from_first_load.clone().find(is_barrier).filter(|_| is_foreseen(&again))?;
        let found: Vec<_> =
            from_first_load.take_while(|&inst| inst != barrier).filter(|inst| can_move(inst.1)).collect();

        let mut loads = Vec::new();
        for of_block in found.chunk_by(|a, b| a.0 == b.0) {
            let path = self.path_to(of_block[0].0).filter(is_foreseen);
            loads.extend(path.map(|path| (path, of_block.iter().map(|inst| inst.1).collect::<Vec<_>>())));
        }
        let moved = || loads.iter().flat_map(|(_, loads)| loads.iter().copied());
        let conditions = loads.iter().flat_map(|(path, _)| path).chain(&again).map(|&(condition, _)| condition);
        self.is_worthwhile(moved(), self.sources(conditions.clone().collect(), back).len()).then_some(())?;
        let repeated = self.sources(conditions.chain(moved().map(|load| func.args(load)[0])).collect(), back);
        Some(Plan { header, entry, back, again, loads, barrier, repeated })
    }

    /// Addresses only move, but the conditions' instructions are `added` to each round.
    fn is_worthwhile(&self, loads: impl Iterator<Item = Value>, added: usize) -> bool {
        let bytes = |value: Value| self.func.ty(value).bytes().max(4);
        let carried: u64 = self.func.blocks[self.body[0]].params.iter().copied().map(bytes).sum();
        let is_short = |&header: &Block| {
            let inner = Vec::from_iter(self.body.iter().copied().filter(|&block| self.loops.contains(header, block)));
            let size: usize = inner.iter().map(|&block| self.func.blocks[block].insts.len() + 1).sum();
            let mut counter = TripCounter::entering(self.func, self.cfg, header);
            counter.trips(self.loops, self.dominators, &inner, MAX_INNER_WORK / size).is_some()
        };
        (1..=MAX_BYTES).contains(&loads.map(bytes).sum())
            && carried <= MAX_CARRIED_BYTES
            && 4 * added <= self.insts().count()
            && self.body[1..].iter().filter(|&&block| self.loops.is_header(block)).all(is_short)
    }

    fn insts(&self) -> impl Iterator<Item = Value> {
        self.body.iter().flat_map(|&block| self.func.blocks[block].insts.iter().copied())
    }

    /// The header's parameters, each with its value in the next round.
    fn steps(&self, (latch, edge): (Block, usize)) -> impl Iterator<Item = (Value, Value)> {
        let next = &self.func.blocks[latch].terminator.edges()[edge].args;
        self.func.blocks[self.body[0]].params.iter().copied().zip(next.iter().copied())
    }

    /// The loop's values that cannot be worked out a round ahead. Floats count, as a driver may round a copy otherwise.
    fn unforeseen(&self, back: (Block, usize)) -> FxHashSet<Value> {
        let func = self.func;
        let mut found: FxHashSet<_> =
            self.body[1..].iter().flat_map(|&block| func.blocks[block].params.iter().copied()).collect();
        // A counter that is stepped by another takes a further sweep. Past a few, none is trusted.
        for sweeps in 1.. {
            for value in self.insts() {
                let is_exact = func.op(value).is_pure() && !func.ty(value).is_float();
                if !is_exact || func.args(value).iter().any(|arg| found.contains(arg)) {
                    found.insert(value);
                }
            }
            let is_lost =
                |(param, next): &(Value, Value)| !found.contains(param) && (sweeps > 4 || found.contains(next));
            let lost: Vec<_> = self.steps(back).filter(is_lost).map(|(param, _)| param).collect();
            if lost.is_empty() {
                break;
            }
            found.extend(lost);
        }
        found
    }

    /// The branches that decide whether a round reaches `block`, if they are a simple chain.
    fn path_to(&self, mut block: Block) -> Option<Path> {
        let mut path = Path::new();
        while block != self.body[0] {
            let above = self.dominators.parent(block)?;
            if !self.always_leads(above, block) {
                let &[edge] = &self.cfg.preds[block][..] else { return None };
                path.extend(condition_of(self.func, edge));
            }
            block = above;
        }
        Some(path)
    }

    /// Whether every way on from `from` comes to `to` in the same round.
    fn always_leads(&self, from: Block, to: Block) -> bool {
        let (mut seen, mut work) = (FxHashSet::from_iter([to]), vec![from]);
        while let Some(block) = work.pop() {
            for edge in self.func.blocks[block].terminator.edges() {
                if !self.body[1..].contains(&edge.to) {
                    return false;
                }
                work.extend(seen.insert(edge.to).then_some(edge.to));
            }
        }
        true
    }

    /// The loop's instructions that `values` are made from, in this round and the one before.
    fn sources(&self, mut values: Vec<Value>, back: (Block, usize)) -> Vec<Value> {
        let (inside, steps): (FxHashSet<_>, FxHashMap<_, _>) = (self.insts().collect(), self.steps(back).collect());
        let mut needed = FxHashSet::default();
        while let Some(value) = values.pop() {
            if needed.insert(value) {
                values.extend(steps.get(&value));
                values.extend(self.func.args(value).iter().filter(|_| inside.contains(&value)));
            }
        }
        self.insts().filter(|value| needed.contains(value)).collect()
    }
}

fn condition_of(func: &Function, (block, edge): (Block, usize)) -> Option<(Value, bool)> {
    let Terminator::Branch(condition, _) = func.blocks[block].terminator else { return None };
    Some((condition, edge == 0))
}

/// What the loop's values are in one round. Those from outside it are absent.
struct Copies(FxHashMap<Value, Value>);

impl Copies {
    /// Builds the repeated instructions for the round in which the header has `args`.
    fn build(b: &mut Builder, plan: &Plan, args: &[Value]) -> Self {
        let mut copies = Copies(b.blocks[plan.header].params.iter().copied().zip(args.iter().copied()).collect());
        for &value in &plan.repeated {
            let args: Values = b.args(value).iter().map(|&arg| copies.of(arg)).collect();
            copies.0.insert(value, b.ins(b.op(value), b.ty(value), &args));
        }
        copies
    }

    fn of(&self, value: Value) -> Value {
        *self.0.get(&value).unwrap_or(&value)
    }

    /// Whether `so_far` holds and the round takes `path`.
    fn takes(&self, b: &mut Builder, path: &Path, so_far: Value) -> Value {
        path.iter().fold(so_far, |all, &(condition, holds)| {
            let is_taken = b.binary_imm(IntOp::Xor, self.of(condition), (!holds).into());
            b.binary(IntOp::And, all, is_taken)
        })
    }

    /// Does the round's loads, if it `begins`.
    fn load(&self, b: &mut Builder, plan: &Plan, begins: Value) -> Vec<Value> {
        let mut loaded = Vec::new();
        for (path, loads) in &plan.loads {
            let (runs, taken, merge) = (self.takes(b, path, begins), b.new_block(), b.new_block());
            let zeros = loads.iter().map(|&load| b.int(b.ty(load), 0)).collect();
            b.terminate(Terminator::Branch(runs, [Edge::to(taken), Edge { to: merge, args: zeros }]));
            b.block = taken;
            let copy = |&load: &Value| b.ins(b.op(load), b.ty(load), &[self.of(b.args(load)[0])]);
            let copies: Vec<_> = loads.iter().map(copy).collect();
            b.jump(merge, &copies);
            b.block = merge;
            loaded.extend(copies.iter().map(|&copy| b.func.add_param(merge, b.func.ty(copy))));
        }
        loaded
    }
}

fn apply(b: &mut Builder, plan: &Plan) {
    let (always, params) = (b.bool(true), b.blocks[plan.header].params.clone());
    let args_of = |b: &Builder, (block, edge): (Block, usize)| b.blocks[block].terminator.edges()[edge].args.clone();

    let mut args = args_of(b, plan.entry);
    b.block = b.func.split_edge(plan.entry.0, plan.entry.1);
    args.extend(Copies::build(b, plan, &args).load(b, plan, always));
    b.jump(plan.header, &args);

    let (block, barrier) = plan.barrier;
    let (steps, terminator) = (args_of(b, plan.back), b.blocks[block].terminator.clone());
    let insts = b.reopen(block);
    let (before, after) = insts.split_at(insts.iter().take_while(|&&value| value != barrier).count());
    before.iter().for_each(|&value| b.keep(value));
    let this_round = Copies::build(b, plan, &params);
    let goes_on = this_round.takes(b, &plan.again, always);
    let steps: Vec<_> = steps.into_iter().map(|step| this_round.of(step)).collect();
    let loaded = Copies::build(b, plan, &steps).load(b, plan, goes_on);
    after.iter().for_each(|&value| b.keep(value));
    b.terminate(terminator);
    let latch = if plan.back.0 == block { b.block } else { plan.back.0 };
    b.func.blocks[latch].terminator.edges_mut()[plan.back.1].args.extend(loaded);

    for &load in plan.loads.iter().flat_map(|(_, loads)| loads) {
        let param = b.func.add_param(plan.header, b.func.ty(load));
        b.func.alias(load, param);
    }
}
