//! Finds the loops that are simple to rearrange.

use cranelift_entity::SecondaryMap;

use super::Loops;
use crate::error::Result;
use crate::ir::*;

/// A loop that is entered once, is left only by its header, and holds no loop, barrier or call.
pub struct PlainLoop {
    pub header: Block,
    /// The other blocks, in order. The header branches to the first, and only the last jumps back.
    pub body: Vec<Block>,
    /// The edge into the loop.
    pub entry: (Block, usize),
}

impl PlainLoop {
    /// In the order of their headers.
    pub fn all(func: &Function, cfg: &Cfg) -> Result<Vec<Self>> {
        let loops = Loops::new(cfg)?;
        let mut bodies: SecondaryMap<Block, Vec<Block>> = SecondaryMap::new();
        for &block in &cfg.order {
            loops.enclosing(block).into_iter().for_each(|header| bodies[header].push(block));
        }
        let plain = |&header: &Block| {
            let (body, &[entry, (latch, _)]) = (&bodies[header], &cfg.preds[header][..]) else { return None };
            let Terminator::Branch(_, [onward, exit]) = &func.blocks[header].terminator else { return None };
            let is_inside = |block: Block| loops.innermost(block) == Some(header);
            let is_plain = |&block: &Block| {
                let BlockData { insts, terminator, .. } = &func.blocks[block];
                let is_simple = |op: Op| op.is_pure() || op.access().is_some();
                is_inside(block)
                    && terminator.edges().iter().all(|edge| is_inside(edge.to))
                    && insts.iter().all(|&value| is_simple(func.op(value)))
            };
            let is_whole = body.first() == Some(&onward.to) && body.last() == Some(&latch) && !is_inside(exit.to);
            (is_whole && matches!(func.blocks[latch].terminator, Terminator::Jump(_)) && body.iter().all(is_plain))
                .then(|| PlainLoop { header, body: body.clone(), entry })
        };
        Ok(cfg.order.iter().filter_map(plain).collect())
    }

    pub fn latch(&self) -> Block {
        self.body[self.body.len() - 1]
    }

    pub fn has_branches(&self) -> bool {
        self.body.len() > 1
    }

    /// Those of the body.
    pub fn insts<'a>(&'a self, func: &'a Function) -> impl Iterator<Item = Value> + 'a {
        self.body.iter().flat_map(|&block| func.blocks[block].insts.iter().copied())
    }

    /// Whether the body may change global memory, or learn of a change through an atomic or volatile access.
    pub fn writes_buffers(&self, func: &Function) -> bool {
        self.insts(func).any(|value| match func.op(value) {
            Op::Store(access) => access.volatile || matches!(access.space, Space::Global | Space::Generic),
            op => op.has_effect(),
        })
    }
}
