//! Counts the rounds of a loop, by running the part of it that depends only on constants.

use rustc_hash::FxHashMap;

use super::Loops;
use crate::error::Result;
use crate::ir::*;

/// An array of up to this many elements is worth unrolling several loops for.
pub const SMALL_ARRAY_ELEMENTS: u64 = 64;

/// The loops, each given by its blocks, whose trip count is constant and that would unroll to at most `budget`
/// instructions.
pub fn short_loops(func: &Function, cfg: &Cfg, bodies: &[Vec<Block>], budget: usize) -> Result<Vec<Block>> {
    let (loops, dominators) = (Loops::new(cfg)?, Dominators::new(cfg));
    let is_short = |body: &&Vec<Block>| {
        let size: usize = body.iter().map(|&block| func.blocks[block].insts.len() + 1).sum();
        TripCounter::entering(func, cfg, body[0]).trips(&loops, &dominators, body, budget / size).is_some()
    };
    Ok(bodies.iter().filter(is_short).map(|body| body[0]).collect())
}

/// One loop, part of the way through its rounds.
pub struct TripCounter<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    header: Block,
    /// The header's parameters in this round, and what has been computed from them.
    values: FxHashMap<Value, Option<u64>>,
    /// The parameters of the loop's other blocks that are looked through, each with its block and its index.
    inner_params: FxHashMap<Value, (Block, usize)>,
}

impl<'a> TripCounter<'a> {
    pub fn entering(func: &'a Function, cfg: &'a Cfg, header: Block) -> Self {
        let (values, inner_params) = Default::default();
        let mut counter = TripCounter { func, cfg, header, values, inner_params };
        counter.arrive(false);
        counter
    }

    /// Starts a round, by the back edges or by the others.
    fn arrive(&mut self, again: bool) {
        let (func, cfg, header) = (self.func, self.cfg, self.header);
        let mut values = FxHashMap::default();
        for (index, &param) in func.blocks[header].params.iter().enumerate() {
            let edges = cfg.preds[header].iter().filter(|&&(from, _)| cfg.is_backward(from, header) == again);
            let passed =
                edges.map(|&(from, edge)| self.value(func.blocks[from].terminator.edges()[edge].args[index], 0));
            values.insert(param, passed.reduce(|a, b| a.filter(|_| a == b)).flatten());
        }
        self.values = values;
    }

    fn value(&mut self, value: Value, depth: u32) -> Option<u64> {
        let Inst { op, ty, args, .. } = &self.func.values[value];
        if let Some(&known) = self.values.get(&value) {
            return known;
        }
        if let Some(&(block, index)) = self.inner_params.get(&value).filter(|_| depth <= 8) {
            let result = self.first_arrival(block, index, depth + 1);
            self.values.insert(value, result);
            return result;
        }
        if args.is_empty() || !op.is_pure() || depth > 8 {
            return self.func.constant(value);
        }
        let operands: Vec<Option<u64>> = args.iter().map(|&arg| self.value(arg, depth + 1)).collect();
        let result = match (op, &operands[..]) {
            (Op::Int(IntOp::And, _), [Some(0), _] | [_, Some(0)]) => Some(0),
            (Op::Int(IntOp::Or, _), [Some(1), _] | [_, Some(1)]) if *ty == Ty::Bool => Some(1),
            (Op::Select, &[Some(condition), if_true, if_false]) => {
                if condition != 0 {
                    if_true
                } else {
                    if_false
                }
            }
            _ => {
                let operands: Option<Vec<u64>> = operands.into_iter().collect();
                operands
                    .and_then(|operands| evaluate(*op, *ty, self.func.ty(args[0]), &operands))
                    .map(|bits| bits & ty.mask())
            }
        };
        self.values.insert(value, result);
        result
    }

    /// What the first edge to a block passes, if that edge is surely taken or enters a loop.
    fn first_arrival(&mut self, block: Block, index: usize, depth: u32) -> Option<u64> {
        let (from, edge) = self.cfg.preds[block][0];
        let terminator = &self.func.blocks[from].terminator;
        let is_taken = self.cfg.is_header(block)
            || matches!(*terminator, Terminator::Branch(condition, _) if self.value(condition, depth) == Some(1 - edge as u64));
        is_taken.then(|| self.value(terminator.edges()[edge].args[index], depth))?
    }

    /// From now on follows values into the blocks of `body` that `is_wanted` picks.
    fn look_into(&mut self, body: &[Block], is_wanted: impl Fn(Block) -> bool) {
        for &block in body[1..].iter().filter(|&&block| is_wanted(block)) {
            let params = self.func.blocks[block].params.iter().enumerate();
            self.inner_params.extend(params.map(|(index, &param)| (param, (block, index))));
        }
    }

    /// Also counts a loop whose test is `counted && other`, where the other part cannot be computed ahead.
    pub fn see_through_conjunctions(&mut self, body: &[Block]) {
        let cfg = self.cfg;
        self.look_into(body, |block| !cfg.is_header(block));
    }

    /// Whether the loop's counters index a small private array, themselves or as the start of inner loops' counters.
    pub fn walks_small_array(func: &'a Function, cfg: &'a Cfg, body: &[Block]) -> bool {
        let is_small = |pointer: Value, stride: i64| {
            let Some(Object::Slot(slot)) = func.object_of(pointer) else { return false };
            func.slots[slot].size <= SMALL_ARRAY_ELEMENTS * stride.unsigned_abs().min(8)
        };
        let insts = body.iter().flat_map(|&block| &func.blocks[block].insts);
        let indices = insts.filter_map(|&value| match (func.op(value), func.args(value)) {
            (Op::Offset(stride), &[pointer, index]) if is_small(pointer, stride) => Some(index),
            _ => None,
        });
        let mut indices = indices.peekable();
        if indices.peek().is_none() {
            return false;
        }
        let [mut started, mut blind] = [(); 2].map(|()| TripCounter::entering(func, cfg, body[0]));
        blind.values.clear();
        for counter in [&mut started, &mut blind] {
            counter.look_into(body, |block| cfg.is_header(block));
        }
        indices.any(|index| started.value(index, 0).is_some() && blind.value(index, 0).is_none())
    }

    /// Whether a private variable is indexed by something that is known in the loop's first round.
    pub fn indexes_private_array(&mut self, body: &[Block]) -> bool {
        let func = self.func;
        body.iter().flat_map(|&block| &func.blocks[block].insts).any(|&value| {
            let Op::Offset(_) = func.op(value) else { return false };
            let (pointer, index) = (func.args(value)[0], func.args(value)[1]);
            matches!(func.object_of(pointer), Some(Object::Slot(_)))
                && func.constant(index).is_none()
                && self.value(index, 0).is_some()
        })
    }

    /// How often the loop goes back to its header at most, if that is `limit` or less.
    pub fn trips(&mut self, loops: &Loops, dominators: &Dominators, body: &[Block], limit: usize) -> Option<usize> {
        let (func, cfg, header) = (self.func, self.cfg, self.header);
        let mut exits = Vec::new();
        for &block in body {
            if let Terminator::Branch(condition, edges) = &func.blocks[block].terminator
                && let Some(leaving) = edges.iter().position(|edge| !loops.contains(header, edge.to))
                && cfg.back_edges(header).all(|(latch, _)| dominators.dominates(block, latch))
            {
                exits.push((*condition, u64::from(leaving == 0)));
            }
        }
        for trips in 0..=limit {
            if exits.iter().any(|&(condition, leaves_on)| self.value(condition, 0) == Some(leaves_on)) {
                return Some(trips);
            }
            self.arrive(true);
            if self.values.values().all(Option::is_none) {
                break;
            }
        }
        None
    }
}
