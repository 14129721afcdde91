//! Which blocks the work-items of a work-group may not all run together.

use std::ops::Range;

use cranelift_entity::{EntitySet, SecondaryMap};
use spirv::BuiltIn;

use super::Loops;
use crate::ir::*;

/// The reachable blocks, in an order in which each loop is unbroken and only its back edges lead backwards.
pub struct NestedOrder {
    pub blocks: Vec<Block>,
    /// The places of a block, or of the whole loop that it heads.
    pub spans: SecondaryMap<Block, Range<usize>>,
}

impl NestedOrder {
    pub fn new(cfg: &Cfg, loops: &Loops) -> Self {
        let mut lengths = SecondaryMap::<Block, usize>::with_default(1);
        for &block in cfg.order.iter().rev() {
            if let Some(header) = loops.enclosing(block) {
                lengths[header] += lengths[block];
            }
        }
        let mut order = NestedOrder { blocks: cfg.order.clone(), spans: SecondaryMap::new() };
        let (mut next_outside, mut next_within) = (0, SecondaryMap::<Block, usize>::new());
        for &block in &cfg.order {
            let next = match loops.enclosing(block) {
                Some(header) => &mut next_within[header],
                None => &mut next_outside,
            };
            let place = *next;
            *next += lengths[block];
            next_within[block] = place + 1;
            (order.blocks[place], order.spans[block]) = (block, place..place + lengths[block]);
        }
        order
    }
}

/// The blocks that lie between a branch on which work-items may differ and the place where its paths have all met. It
/// errs towards too many. Only for a kernel that has been specialised.
pub fn divergent_blocks(func: &Function, cfg: &Cfg, order: &NestedOrder) -> EntitySet<Block> {
    let (mut blocks, mut values) = (EntitySet::new(), EntitySet::new());
    for (value, inst) in &func.values {
        let is_shared = |builtin| matches!(builtin, BuiltIn::WorkgroupId | BuiltIn::NumWorkgroups);
        if matches!(inst.op, Op::Input(Input::Builtin(builtin, ..)) if !is_shared(builtin)) {
            values.insert(value);
        }
    }
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &order.blocks {
            let (data, is_divergent) = (&func.blocks[block], blocks.contains(block));
            for (index, &param) in data.params.iter().enumerate() {
                let passed = |&(from, edge): &(Block, usize)| func.blocks[from].terminator.edges()[edge].args[index];
                if is_divergent || cfg.preds[block].iter().any(|pred| values.contains(passed(pred))) {
                    changed |= values.insert(param);
                }
            }
            for &value in &data.insts {
                // Even at one address, work-items may see another work-group's store at different times.
                let is_repeatable =
                    func.op(value).is_pure() || matches!(func.op(value), Op::Load(access) if access.invariant);
                if is_divergent || !is_repeatable || func.args(value).iter().any(|&arg| values.contains(arg)) {
                    changed |= values.insert(value);
                }
            }
            // A branch within another's region has its own region there too.
            if !is_divergent
                && matches!(data.terminator, Terminator::Branch(condition, _) if values.contains(condition))
            {
                let region = region(func, order, block);
                if let Some(&meeting) = order.blocks.get(region.end) {
                    func.blocks[meeting].params.iter().for_each(|&param| changed |= values.insert(param));
                }
                order.blocks[region].iter().for_each(|&inside| changed |= blocks.insert(inside));
            }
        }
    }
    blocks
}

/// The shortest run of places that holds every path from the end of `branch` up to one block.
fn region(func: &Function, order: &NestedOrder, branch: Block) -> Range<usize> {
    let start = order.spans[branch].start;
    let (mut region, mut place) = (start + 1..start + 1, start);
    while place < region.end {
        let edges = func.blocks[order.blocks[place]].terminator.edges();
        place += 1;
        if edges.is_empty() {
            region.end = order.blocks.len();
        }
        for target in edges.iter().map(|edge| &order.spans[edge.to]) {
            if target.start < region.start {
                // Work-items may go round this loop different numbers of times.
                (region, place) = (target.start..region.end.max(target.end), target.start);
            }
            region.end = region.end.max(target.start);
        }
    }
    region
}
