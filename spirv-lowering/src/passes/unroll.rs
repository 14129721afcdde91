//! Unrolls loops whose trip count is constant, when that is asked for, is cheap, or lets a private array become values.
//!
//! The counted rounds are peeled off in front of the loop, and folding then finds the loop itself unreachable. So the
//! count only has to be right for speed.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::demote;
use crate::error::Result;
use crate::ir::*;

/// The most instructions that an unrolled loop may have: if it has no reason, if its counter indexes a private array,
/// and if the source asks.
const SMALL: usize = 256;
const FREES_ARRAY: usize = 4096;
const ASKED: usize = 65536;
const MAX_TRIPS: usize = 256;
/// Past this size a kernel gets no more unrolling than it asks for.
const LARGE_KERNEL: usize = 100_000;

/// Also says whether anything was unrolled. Of a nest of loops, one call unrolls one level.
pub fn run(func: Function) -> Result<(Function, bool)> {
    let cfg = Cfg::new(&func);
    let (loops, dominators) = (Loops::new(&cfg)?, Dominators::new(&cfg));
    let mut bodies: SecondaryMap<Block, Vec<Block>> = SecondaryMap::new();
    for &block in &cfg.order {
        loops.around(block).for_each(|header| bodies[header].push(block));
    }
    let mut chosen_loop: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
    let mut chosen = Vec::new();
    let mut total = func.values.len();
    for &header in cfg.order.iter().rev().filter(|&&block| loops.is_header(block)) {
        let body = &bodies[header];
        if body.iter().any(|&block| chosen_loop[block].is_some()) {
            continue;
        }
        let size: usize = body.iter().map(|&block| func.blocks[block].insts.len() + 1).sum();
        let mut counter = Counter::entering(&func, &cfg, header);
        let budget = match func.blocks[header].unroll {
            Unroll::No => continue,
            Unroll::Yes if total < 10 * LARGE_KERNEL => ASKED,
            _ if total > LARGE_KERNEL => continue,
            _ if counter.indexes_private_array(body) => FREES_ARRAY,
            _ => SMALL,
        };
        if let Some(trips) = counter.trips(&loops, &dominators, body, MAX_TRIPS.min(budget / size)) {
            body.iter().for_each(|&block| chosen_loop[block] = Some(header));
            chosen.push((header, trips));
            total += trips * size;
        }
    }
    if chosen.is_empty() {
        return Ok((func, false));
    }
    let mut b = Builder::edit(func);
    demote::run(&mut b, &cfg, |home, user| chosen_loop[home].is_some() && chosen_loop[home] != chosen_loop[user]);
    // Earlier loops last, since their copies must take over the edges that lead to later loops' copies.
    for (header, trips) in chosen {
        let mut first = header;
        for _ in 0..=trips {
            first = peel(&mut b.func, &bodies[header], first);
        }
        for &(from, edge) in cfg.preds[header].iter().filter(|&&(from, _)| !cfg.is_backward(from, header)) {
            b.func.blocks[from].terminator.edges_mut()[edge].to = first;
        }
    }
    Ok((b.finish()?, true))
}

/// The loops, each given by its blocks, whose trip count is constant and that would unroll to at most `budget`
/// instructions.
pub fn short_loops(func: &Function, cfg: &Cfg, bodies: &[Vec<Block>], budget: usize) -> Result<Vec<Block>> {
    let (loops, dominators) = (Loops::new(cfg)?, Dominators::new(cfg));
    let is_short = |body: &&Vec<Block>| {
        let size: usize = body.iter().map(|&block| func.blocks[block].insts.len() + 1).sum();
        Counter::entering(func, cfg, body[0]).trips(&loops, &dominators, body, budget / size).is_some()
    };
    Ok(bodies.iter().filter(is_short).map(|body| body[0]).collect())
}

/// Copies one round of the loop whose blocks are `body`, going on to `next`, and returns its first block.
pub fn peel(func: &mut Function, body: &[Block], next: Block) -> Block {
    let blocks: FxHashMap<Block, Block> =
        body.iter().map(|&block| (block, func.blocks.push(BlockData::default()))).collect();
    let mut copies: FxHashMap<Value, Value> = FxHashMap::default();
    for &block in body {
        let mut data = func.blocks[block].clone();
        for value in data.params.iter_mut().chain(&mut data.insts) {
            let mut inst = func.values[*value].clone();
            inst.args.iter_mut().for_each(|arg| *arg = *copies.get(arg).unwrap_or(arg));
            let copy = func.values.push(inst);
            copies.insert(std::mem::replace(value, copy), copy);
        }
        data.terminator.replace_uses(|used| *copies.get(&used).unwrap_or(&used));
        for edge in data.terminator.edges_mut() {
            edge.to = if edge.to == body[0] { next } else { *blocks.get(&edge.to).unwrap_or(&edge.to) };
        }
        func.blocks[blocks[&block]] = data;
    }
    blocks[&body[0]]
}

/// Runs the part of a loop that does not depend on data.
struct Counter<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    header: Block,
    /// The header's parameters in this round, and what has been computed from them.
    values: FxHashMap<Value, Option<u64>>,
}

impl<'a> Counter<'a> {
    fn entering(func: &'a Function, cfg: &'a Cfg, header: Block) -> Self {
        let mut counter = Counter { func, cfg, header, values: FxHashMap::default() };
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

    fn indexes_private_array(&mut self, body: &[Block]) -> bool {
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
    fn trips(&mut self, loops: &Loops, dominators: &Dominators, body: &[Block], limit: usize) -> Option<usize> {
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
