//! Has every work-item of a work-group pass through every block, so that all meet at each sub-group operation.
//!
//! ```text
//!                                           do {
//! while (c) {                                   is_active = next == body
//!     store p, x                  =>            if is_active { store p, x }
//!     y = reduce_add x                          y = reduce_add (is_active ? x : 0)
//! }                                         } while any work-item's next == header
//! ```
//!
//! The variable `next` names the block that a work-item is really on its way to, and it is active only there. Blocks
//! follow one another in a [`NestedOrder`], so work-items that took different paths meet again as early as they can.
//! A loop with no operation or barrier in it takes no vote: each work-item leaves when it is done.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::arithmetic::Arithmetic;
use super::exchange::Exchange;
use crate::analysis::{Loops, NestedOrder};
use crate::error::Result;
use crate::ir::*;
use crate::subgroups::Subgroups;

/// Work-items that are not active also run up to this many instructions that have no effect, which spares a branch.
const MAX_UNGUARDED: usize = 32;
/// The value of `next` after the kernel's end.
const FINISHED: u32 = u32::MAX;

struct Converger<'a> {
    source: &'a Function,
    loops: &'a Loops,
    b: Builder,
    next: Value,
    /// Each value's copy. It means nothing in a work-item that was not active where it was made.
    copies: SecondaryMap<Value, Option<Value>>,
    homes: SecondaryMap<Value, Option<Block>>,
    /// The values that are used after the loop that makes them. A work-item keeps these from its own last round.
    outlives_loop: EntitySet<Value>,
    /// A private variable for each of those, and for each block's parameters.
    variables: SecondaryMap<Value, Option<Value>>,
}

/// Whether all work-items must run the instruction, whether they are active or not.
fn is_collective(func: &Function, value: Value) -> bool {
    match func.op(value) {
        Op::Lane(_) => is_collective(func, func.args(value)[0]),
        op => matches!(op, Op::Subgroup(_) | Op::Barrier),
    }
}

fn variable_access() -> Access {
    Access::new(Space::Private, 8)
}

pub fn run(source: &Function, loops: &Loops, order: &NestedOrder, subgroups: Subgroups) -> Result<(Builder, Exchange)> {
    let mut b = Builder::new();
    let (exchange, next) = (Exchange::new(&mut b, subgroups), b.slot(Layout { size: 8, align: 8 }));
    let (copies, homes, outlives_loop, variables) = Default::default();
    let mut this = Converger { source, loops, b, next, copies, homes, outlives_loop, variables };
    this.prepare(order);

    let mut voting = EntitySet::new();
    for &block in &order.blocks {
        if source.blocks[block].insts.iter().any(|&value| is_collective(source, value)) {
            voting.extend(loops.around(block));
        }
    }
    let mut open = Vec::new();
    for (place, &block) in order.blocks.iter().enumerate() {
        if loops.is_header(block) {
            let start = this.b.new_block();
            this.b.jump(start, &[]);
            (this.b.block, this.b.func.blocks[start].unroll) = (start, Unroll::No);
            open.push((block, start));
        }
        this.copy_block(block)?;
        while let Some((header, start)) = open.pop_if(|(header, _)| order.spans[*header].end == place + 1) {
            let (is_going_round, after) = (this.is_next(header), this.b.new_block());
            let again =
                if voting.contains(header) { exchange.any(&mut this.b, is_going_round) } else { is_going_round };
            this.b.branch(again, start, after);
            this.b.block = after;
        }
    }
    Ok((this.b, exchange))
}

impl Converger<'_> {
    /// Copies the leaves, and makes the variables.
    fn prepare(&mut self, order: &NestedOrder) {
        let source = self.source;
        for (value, inst) in source.values.iter().filter(|(_, inst)| inst.op.is_leaf()) {
            self.copies[value] = Some(match inst.op {
                Op::Address(Object::Slot(slot), _) => self.b.copy_slot(source, slot),
                op => self.b.ins(op, inst.ty, &[]),
            });
        }
        for &block in &order.blocks {
            let data = &source.blocks[block];
            data.params.iter().chain(&data.insts).for_each(|&value| self.homes[value] = Some(block));
            for used in data.insts.iter().flat_map(|&value| source.args(value)).copied().chain(data.terminator.uses()) {
                if self.has_left_loop(used, block) {
                    self.outlives_loop.insert(used);
                }
            }
        }
        let params = order.blocks.iter().flat_map(|&block| &source.blocks[block].params).copied();
        for value in params.chain(self.outlives_loop.iter()).collect::<Vec<_>>() {
            if self.variables[value].is_none() {
                self.variables[value] = Some(self.b.slot(Layout { size: 8, align: 8 }));
                self.clear(value);
            }
        }
        let entry = self.b.word(Function::ENTRY.as_u32());
        self.b.store(variable_access(), self.next, 0, entry);
    }

    fn has_left_loop(&self, used: Value, user: Block) -> bool {
        let header = self.homes[used].and_then(|home| self.loops.innermost(home));
        header.is_some_and(|header| !self.loops.contains(header, user))
    }

    fn variable(&self, value: Value) -> Value {
        self.variables[value].expect("parameters, and values that outlive their loops, have variables")
    }

    fn load(&mut self, value: Value) -> Value {
        self.b.load(variable_access(), self.variable(value), 0, self.source.ty(value))
    }

    fn clear(&mut self, value: Value) {
        let zero = self.b.int(self.source.ty(value), 0);
        self.b.store(variable_access(), self.variable(value), 0, zero);
    }

    fn assign_if(&mut self, condition: Value, variable: Value, new: Value) {
        let old = self.b.load(variable_access(), variable, 0, self.b.ty(new));
        let chosen = self.b.select(condition, new, old);
        self.b.store(variable_access(), variable, 0, chosen);
    }

    fn operand(&mut self, used: Value, user: Block) -> Value {
        if self.has_left_loop(used, user) {
            self.load(used)
        } else {
            self.copies[used].expect("definitions come before uses")
        }
    }

    fn is_next(&mut self, block: Block) -> Value {
        let next = self.b.load(variable_access(), self.next, 0, Ty::I32);
        self.b.compare_imm(IntCompare::Eq, next, block.as_u32().into())
    }

    fn copy_block(&mut self, block: Block) -> Result<()> {
        let (source, is_active) = (self.source, self.is_next(block));
        let data = &source.blocks[block];
        for &param in &data.params {
            self.copies[param] = Some(self.load(param));
            // Otherwise the old value would be carried round every loop that holds the block.
            if !self.outlives_loop.contains(param) {
                self.clear(param);
            }
        }
        for run in data.insts.chunk_by(|&a, &b| is_collective(source, a) == is_collective(source, b)) {
            let is_harmless = run.len() <= MAX_UNGUARDED && run.iter().all(|&value| source.op(value).is_pure());
            if is_harmless || is_collective(source, run[0]) {
                self.copy_run(run, block, is_active)?;
            } else {
                self.copy_guarded(run, block, is_active)?;
            }
        }
        for &value in &data.insts {
            if self.outlives_loop.contains(value) {
                let copy = self.operand(value, block);
                self.assign_if(is_active, self.variable(value), copy);
            }
        }
        self.leave(block, is_active);
        self.b.check()
    }

    fn copy_run(&mut self, run: &[Value], block: Block, is_active: Value) -> Result<()> {
        for &value in run {
            let Inst { op, ty, args, .. } = &self.source.values[value];
            let mut args: Values = args.iter().map(|&arg| self.operand(arg, block)).collect();
            match op {
                Op::Subgroup(SubgroupOp::Ballot) => args[0] = self.b.binary(IntOp::And, args[0], is_active),
                Op::Subgroup(SubgroupOp::Combine) => {
                    args[2] = Arithmetic::of(&self.b, &args)?.masked(&mut self.b, is_active, args[2])
                }
                _ => {}
            }
            self.copies[value] = Some(self.b.ins(*op, *ty, &args));
        }
        Ok(())
    }

    /// The run's values are zero in the work-items that skip it. The next rewrite removes those that are not used.
    fn copy_guarded(&mut self, run: &[Value], block: Block, is_active: Value) -> Result<()> {
        let (source, before, inside, after) = (self.source, self.b.block, self.b.new_block(), self.b.new_block());
        self.b.block = inside;
        self.copy_run(run, block, is_active)?;
        let (mut made, mut zeros) = (Vec::new(), Vec::new());
        for &value in run.iter().filter(|&&value| source.ty(value) != Ty::Void && source.op(value).lanes() == 1) {
            made.extend(self.copies[value].replace(self.b.func.add_param(after, source.ty(value))));
            zeros.push(self.b.int(source.ty(value), 0));
        }
        self.b.jump(after, &made);
        self.b.block = before;
        self.b.terminate(Terminator::Branch(is_active, [Edge::to(inside), Edge { to: after, args: zeros }]));
        self.b.block = after;
        Ok(())
    }

    /// Sends the active work-items on their way along the block's edges.
    fn leave(&mut self, block: Block, is_active: Value) {
        let terminator = &self.source.blocks[block].terminator;
        let mut takers = [is_active; 2];
        match *terminator {
            Terminator::Jump(_) => {}
            Terminator::Branch(condition, _) => {
                let condition = self.operand(condition, block);
                takers = [condition, self.b.not(condition)].map(|holds| self.b.binary(IntOp::And, is_active, holds));
            }
            Terminator::Return(_) => {
                let finished = self.b.word(FINISHED);
                self.assign_if(is_active, self.next, finished);
            }
        }
        for (edge, takes) in terminator.edges().iter().zip(takers) {
            let args: Vec<_> = edge.args.iter().map(|&arg| self.operand(arg, block)).collect();
            for (&param, arg) in self.source.blocks[edge.to].params.iter().zip(args) {
                self.assign_if(takes, self.variable(param), arg);
            }
            let destination = self.b.word(edge.to.as_u32());
            self.assign_if(takes, self.next, destination);
        }
    }
}
