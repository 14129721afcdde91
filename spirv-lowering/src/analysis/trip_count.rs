//! Counts the rounds of a loop, by running the part of it that depends only on constants.

use rustc_hash::FxHashMap;

use super::Loops;
use crate::error::Result;
use crate::ir::*;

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
}

impl<'a> TripCounter<'a> {
    pub fn entering(func: &'a Function, cfg: &'a Cfg, header: Block) -> Self {
        let mut counter = TripCounter { func, cfg, header, values: FxHashMap::default() };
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
