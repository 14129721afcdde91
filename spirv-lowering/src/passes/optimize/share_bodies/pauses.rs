//! Cuts a body at its pauses: the places where control leaves it for the dispatch loop, and later comes back.
//!
//! Work-items that take different paths drift into different rounds of that loop. So an instruction that needs them
//! together gets a pause too, at which they wait for each other. Every loop that holds a pause is cut open, since
//! control could not come back into the middle of it.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use spirv::Scope;

use crate::analysis::Loops;
use crate::error::Result;
use crate::ir::*;

pub enum Reason {
    /// With these arguments. The results are the parameters of the block that follows.
    Call(FunctionId, Values),
    /// A work-group barrier, with its memory scope and its semantics where they are constant.
    Barrier([Option<u64>; 2]),
    /// A sub-group goes on from the earliest turn that any of its work-items waits for.
    Turn(u32),
    NextRound,
}

/// The block `before` ends with a jump to `after`, which nothing else leads to.
pub struct Pause {
    pub before: Block,
    pub after: Block,
    pub reason: Reason,
}

/// Whether what the instruction does depends on which work-items of a sub-group run it together.
pub fn depends_on_lanes(func: &Function, value: Value) -> bool {
    match func.op(value) {
        Op::Subgroup(_) => true,
        Op::Barrier => func.constant(func.args(value)[0]) != Some(Scope::Workgroup as u64),
        // Programs count on sub-groups running these in lockstep.
        op => {
            op.access().is_some_and(|access| access.volatile && matches!(access.space, Space::Local | Space::Generic))
        }
    }
}

/// A place in an order in which each loop is in one piece: the places of the loops around it, and then its own.
type Rank = Vec<u32>;

struct Cutter<'a> {
    func: &'a mut Function,
    pauses: Vec<Pause>,
    /// The pauses that wait for a turn.
    ranks: Vec<(Rank, usize)>,
    /// The values that stand for each call's results.
    results: FxHashMap<Value, Vec<Value>>,
}

/// `results_of` gives the types that a function returns.
pub fn cut(func: &mut Function, results_of: impl Fn(FunctionId) -> Vec<Ty>) -> Result<Vec<Pause>> {
    let cfg = Cfg::new(func);
    let (loops, dominators) = (Loops::new(&cfg)?, Dominators::new(&cfg));
    let rank_within = |block: Block, last: &[u32]| -> Rank {
        let mut rank: Rank = loops.around(block).map(|header| cfg.position(header)).collect();
        rank.reverse();
        [&rank, last].concat()
    };
    let mut cutter = Cutter { func, pauses: Vec::new(), ranks: Vec::new(), results: FxHashMap::default() };
    let (mut paused, mut has_turns) = (SecondaryMap::<Block, Vec<Block>>::new(), EntitySet::new());
    // The block that now has each block's terminator.
    let mut ends = SecondaryMap::with_default(Function::ENTRY);
    for &block in &cfg.order {
        let turns = cutter.ranks.len();
        ends[block] = cutter.cut_block(block, &results_of, |index| rank_within(block, &[cfg.position(block), index]));
        for header in loops.around(block).filter(|_| ends[block] != block) {
            paused[header].push(block);
            has_turns.extend((cutter.ranks.len() > turns).then_some(header));
        }
    }
    for &header in cfg.order.iter().filter(|&&header| !paused[header].is_empty()) {
        for (latch, edge) in cfg.back_edges(header) {
            let always_pauses = paused[header].iter().any(|&block| dominators.dominates(block, latch));
            if always_pauses && !has_turns.contains(header) {
                continue;
            }
            let before = cutter.func.split_edge(ends[latch], edge);
            let after = cutter.func.split_edge(before, 0);
            // No work-item starts a loop's next round before all have finished this one.
            let rank = has_turns.contains(header).then(|| rank_within(header, &[u32::MAX]));
            cutter.ranks.extend(rank.map(|rank| (rank, cutter.pauses.len())));
            cutter.pauses.push(Pause { before, after, reason: Reason::NextRound });
        }
    }
    cutter.ranks.sort();
    for (turn, &(_, index)) in cutter.ranks.iter().enumerate() {
        cutter.pauses[index].reason = Reason::Turn(turn as u32);
    }
    Ok(cutter.pauses)
}

impl Cutter<'_> {
    /// Returns the last of the blocks that `block` has become.
    fn cut_block(
        &mut self,
        mut block: Block,
        results_of: &impl Fn(FunctionId) -> Vec<Ty>,
        rank_of: impl Fn(u32) -> Rank,
    ) -> Block {
        let mut are_together = false;
        for (index, value) in (0..).zip(std::mem::take(&mut self.func.blocks[block].insts)) {
            let (op, args) = (self.func.op(value), Values::from_slice(self.func.args(value)));
            if let Some(callee) = op.callee() {
                (block, are_together) = (self.pause(block, Reason::Call(callee, args)), false);
                let results = results_of(callee).into_iter().map(|ty| self.func.add_param(block, ty)).collect();
                self.results.insert(value, results);
                continue;
            }
            if depends_on_lanes(self.func, value) {
                if !std::mem::replace(&mut are_together, true) {
                    self.ranks.push((rank_of(index), self.pauses.len()));
                    block = self.pause(block, Reason::NextRound);
                }
            } else if op == Op::Barrier {
                let operands = [1, 2].map(|operand| self.func.constant(args[operand]));
                (block, are_together) = (self.pause(block, Reason::Barrier(operands)), false);
                continue;
            } else if let Op::Lane(lane) = op
                && let Some(results) = self.results.get(&args[0])
            {
                self.func.alias(value, results[lane as usize]);
            }
            self.func.blocks[block].insts.push(value);
        }
        block
    }

    /// Ends `before` here, and returns the block that takes over its terminator.
    fn pause(&mut self, before: Block, reason: Reason) -> Block {
        let after = self.func.blocks.next_key();
        let terminator = std::mem::replace(&mut self.func.blocks[before].terminator, Terminator::Jump(Edge::to(after)));
        self.func.blocks.push(BlockData { terminator, ..BlockData::default() });
        self.pauses.push(Pause { before, after, reason });
        after
    }
}
