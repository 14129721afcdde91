//! Turns a reducible control-flow graph into nested ifs and loops, with no code duplicated.
//!
//! A block that one edge leads to goes inside that edge's arm. Any other comes after the construct of its immediate
//! dominator, which is where lanes reconverge. Control that is on its way to a later block simply falls out of the
//! constructs in between. Where it has to pass a block that is not its destination, that block is guarded by a test
//! of the variable `next`. Source without goto, break or continue needs no such guard.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashSet;

use crate::analysis::Loops;
use crate::error::Result;
use crate::ir::*;

/// Past this depth blocks follow each other under guards instead of nesting. Drivers have limits near 80.
const MAX_DEPTH: usize = 24;

pub enum Statement {
    /// A block's instructions.
    Code(Block),
    /// Taking one of a block's edges: passes its arguments, and sets `next` if its destination is announced.
    Pass(Block, usize),
    If(Condition, Vec<Statement>, Vec<Statement>),
    /// Repeats its body until a `Break`. The block is its header.
    Loop(Block, Vec<Statement>),
    Break,
    Return,
}

pub enum Condition {
    Value(Value),
    /// `next` is one of these blocks.
    Next(Vec<Block>),
}

pub struct Structure {
    pub body: Vec<Statement>,
    /// The blocks that control is on its way to at some test of `next`.
    pub announced: EntitySet<Block>,
}

/// The blocks that control may be on its way to at some point.
#[derive(Default)]
struct Pending {
    blocks: FxHashSet<Block>,
    unannounced: Vec<Block>,
}

impl Pending {
    fn of(block: Block) -> Self {
        Pending { blocks: FxHashSet::from_iter([block]), unannounced: vec![block] }
    }

    fn add(&mut self, mut other: Pending) {
        if other.blocks.len() > self.blocks.len() {
            std::mem::swap(self, &mut other);
        }
        self.blocks.extend(other.blocks);
        self.unannounced.extend(other.unannounced);
    }
}

struct Structuriser<'a> {
    func: &'a Function,
    loops: Loops,
    /// Blocks with a single forward edge to them, from their own loop.
    in_arm: EntitySet<Block>,
    /// For each block, the others that come after its construct, in order.
    followers: SecondaryMap<Block, Vec<Block>>,
    /// For each loop, the blocks that come after it, in order.
    loop_followers: SecondaryMap<Block, Vec<Block>>,
    /// The loops being written, each with the destinations of its breaks.
    open: Vec<(Block, Pending)>,
    announced: EntitySet<Block>,
}

pub fn structure(func: &Function) -> Result<Structure> {
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(&cfg);
    let mut this = Structuriser {
        func,
        loops: Loops::new(&cfg)?,
        in_arm: EntitySet::new(),
        followers: SecondaryMap::new(),
        loop_followers: SecondaryMap::new(),
        open: Vec::new(),
        announced: EntitySet::new(),
    };
    for &block in &cfg.order {
        let Some(dominator) = dominators.parent(block) else { continue };
        let home = this.loops.enclosing(block);
        match this.loops.around(dominator).take_while(|&header| Some(header) != home).last() {
            Some(left) => this.loop_followers[left].push(block),
            None if cfg.preds[block].len() - cfg.back_edges(block).count() == 1 => drop(this.in_arm.insert(block)),
            None => this.followers[dominator].push(block),
        }
    }
    let (body, _) = this.sequence(Function::ENTRY, 0);
    Ok(Structure { body, announced: this.announced })
}

impl Structuriser<'_> {
    /// `first` and all that it dominates within the current loop, and where control goes from there.
    fn sequence(&mut self, first: Block, depth: usize) -> (Vec<Statement>, Pending) {
        let (mut out, mut pending, mut stack) = (Vec::new(), Pending::of(first), vec![first]);
        while let Some(block) = stack.pop() {
            pending.blocks.remove(&block);
            if pending.blocks.is_empty() {
                pending = self.construct(block, &mut out, &mut stack, depth);
                continue;
            }
            self.announce(&mut pending);
            self.announced.insert(block);
            let mut body = Vec::new();
            if depth < MAX_DEPTH {
                let (nested, onward) = self.sequence(block, depth + 1);
                body = nested;
                pending.add(onward);
            } else {
                pending.add(self.construct(block, &mut body, &mut stack, depth + 1));
            }
            out.push(Statement::If(Condition::Next(vec![block]), body, Vec::new()));
        }
        (out, pending)
    }

    fn announce(&mut self, pending: &mut Pending) {
        self.announced.extend(pending.unannounced.drain(..).filter(|block| pending.blocks.contains(block)));
    }

    /// Writes a block or a whole loop, and pushes the blocks that must come after it.
    fn construct(&mut self, block: Block, out: &mut Vec<Statement>, stack: &mut Vec<Block>, depth: usize) -> Pending {
        if self.loops.is_header(block) && self.open.last().is_none_or(|&(header, _)| header != block) {
            stack.extend(self.loop_followers[block].iter().rev());
            return self.whole_loop(block, out, depth);
        }
        stack.extend(self.followers[block].iter().rev());
        out.push(Statement::Code(block));
        match &self.func.blocks[block].terminator {
            Terminator::Return(_) => {
                out.push(Statement::Return);
                Pending::default()
            }
            Terminator::Jump(_) => self.edge(block, 0, out, Some(stack), depth),
            Terminator::Branch(condition, edges) => {
                let mut arms = [Vec::new(), Vec::new()];
                let breaking = (0..2).find(|&index| self.leaves_loop(edges[index].to));
                let mut pending = Pending::default();
                for index in (0..2).filter(|&index| breaking.is_none_or(|breaking| breaking == index)) {
                    let stack = (depth >= MAX_DEPTH).then_some(&mut *stack);
                    pending.add(self.edge(block, index, &mut arms[index], stack, depth + 1));
                }
                let [if_true, if_false] = arms;
                out.push(Statement::If(Condition::Value(*condition), if_true, if_false));
                // After an arm that breaks, the other needs no nesting.
                breaking.map_or(pending, |breaking| self.edge(block, 1 - breaking, out, Some(stack), depth))
            }
        }
    }

    fn leaves_loop(&self, to: Block) -> bool {
        self.open.last().is_some_and(|&(header, _)| !self.loops.contains(header, to))
    }

    /// Takes an edge. A destination that only this edge leads to is pushed on `stack`, or without one is written here.
    fn edge(
        &mut self,
        from: Block,
        index: usize,
        out: &mut Vec<Statement>,
        stack: Option<&mut Vec<Block>>,
        depth: usize,
    ) -> Pending {
        let to = self.func.blocks[from].terminator.edges()[index].to;
        out.push(Statement::Pass(from, index));
        if self.leaves_loop(to) {
            out.push(Statement::Break);
            self.open.last_mut().into_iter().for_each(|(_, breaks)| breaks.add(Pending::of(to)));
            return Pending::default();
        }
        let repeats = self.open.last().is_some_and(|&(header, _)| header == to);
        match stack {
            _ if repeats || !self.in_arm.contains(to) => {}
            Some(stack) => stack.push(to),
            None => {
                let (nested, pending) = self.sequence(to, depth);
                out.extend(nested);
                return pending;
            }
        }
        Pending::of(to)
    }

    fn whole_loop(&mut self, header: Block, out: &mut Vec<Statement>, depth: usize) -> Pending {
        self.open.push((header, Pending::default()));
        let (body, _) = self.sequence(header, depth);
        let mut breaks = self.open.pop().map(|(_, breaks)| breaks).unwrap_or_default();
        out.push(Statement::Loop(header, body));

        // A break out of several loops goes on from here.
        let mut further: Vec<Block> = breaks.blocks.iter().copied().filter(|&to| self.leaves_loop(to)).collect();
        if !further.is_empty() {
            further.sort_unstable();
            self.announce(&mut breaks);
            for &to in &further {
                breaks.blocks.remove(&to);
                self.open.last_mut().into_iter().for_each(|(_, outer)| outer.add(Pending::of(to)));
            }
            out.push(Statement::If(Condition::Next(further), vec![Statement::Break], Vec::new()));
        }
        breaks
    }
}
