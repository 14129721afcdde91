//! The control-flow graph of a function's reachable blocks, and its dominator tree.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::{Block, Function};

const UNREACHABLE: u32 = u32::MAX;

pub struct Cfg {
    /// Reverse postorder: only edges that close a loop lead backwards.
    pub order: Vec<Block>,
    position: SecondaryMap<Block, u32>,
    /// For each block, the edges that lead to it, as a block and the index of its edge, in the order of `order`.
    pub preds: SecondaryMap<Block, SmallVec<[(Block, usize); 2]>>,
}

impl Cfg {
    pub fn new(func: &Function) -> Self {
        let mut position = SecondaryMap::with_default(UNREACHABLE);
        let mut order = Vec::with_capacity(func.blocks.len());
        let mut stack = vec![(Function::ENTRY, 0)];
        position[Function::ENTRY] = 0;
        while let Some((block, visited)) = stack.pop() {
            // The last edge is walked first, which puts the first one first in the reversed order.
            match func.blocks[block].terminator.edges().iter().rev().nth(visited) {
                Some(edge) => {
                    stack.push((block, visited + 1));
                    if std::mem::replace(&mut position[edge.to], 0) == UNREACHABLE {
                        stack.push((edge.to, 0));
                    }
                }
                None => order.push(block),
            }
        }
        order.reverse();
        let mut preds: SecondaryMap<Block, SmallVec<_>> = SecondaryMap::with_capacity(func.blocks.len());
        for (index, &block) in order.iter().enumerate() {
            position[block] = index as u32;
            for (slot, edge) in func.blocks[block].terminator.edges().iter().enumerate() {
                preds[edge.to].push((block, slot));
            }
        }
        Cfg { order, position, preds }
    }

    pub fn position(&self, block: Block) -> u32 {
        self.position[block]
    }

    pub fn is_backward(&self, from: Block, to: Block) -> bool {
        self.position[to] <= self.position[from]
    }

    /// The edges that lead back to `block`. A block that has any heads a loop.
    pub fn back_edges(&self, block: Block) -> impl Iterator<Item = (Block, usize)> {
        self.preds[block].iter().rev().copied().take_while(move |&(from, _)| self.is_backward(from, block))
    }

    pub fn is_header(&self, block: Block) -> bool {
        self.back_edges(block).next().is_some()
    }
}

pub struct Dominators {
    parent: SecondaryMap<Block, Option<Block>>,
    /// Each block's place in `preorder`, and the size of its subtree.
    span: SecondaryMap<Block, (u32, u32)>,
    /// The tree's blocks, each before its subtree, with siblings in reverse postorder.
    pub preorder: Vec<Block>,
}

impl Dominators {
    /// The iterative algorithm of Cooper, Harvey and Kennedy.
    pub fn new(cfg: &Cfg) -> Self {
        let mut parent: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
        parent[Function::ENTRY] = Some(Function::ENTRY);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &cfg.order[1..] {
                // Latest first, so that a long chain of edges to one exit is climbed once.
                let seen = cfg.preds[block].iter().rev().map(|pred| pred.0).filter(|&pred| parent[pred].is_some());
                let common = seen.reduce(|mut a, mut b| {
                    while a != b {
                        let later = if cfg.position(a) > cfg.position(b) { &mut a } else { &mut b };
                        *later = parent[*later].unwrap_or(Function::ENTRY);
                    }
                    a
                });
                changed |= std::mem::replace(&mut parent[block], common) != common;
            }
        }
        parent[Function::ENTRY] = None;

        let mut span = SecondaryMap::with_default((0, 1));
        for &block in cfg.order.iter().rev() {
            if let Some(above) = parent[block] {
                span[above].1 += span[block].1;
            }
        }
        let mut next_child: SecondaryMap<Block, u32> = SecondaryMap::new();
        let mut preorder = cfg.order.clone();
        for &block in &cfg.order {
            if let Some(above) = parent[block] {
                span[block].0 = next_child[above];
                next_child[above] += span[block].1;
            }
            next_child[block] = span[block].0 + 1;
            preorder[span[block].0 as usize] = block;
        }
        Dominators { parent, span, preorder }
    }

    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parent[block]
    }

    /// Every block dominates itself.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let (start, size) = self.span[above];
        (start..start + size).contains(&self.span[below].0)
    }

    /// Whether every loop has a single entry.
    pub fn is_reducible(&self, cfg: &Cfg) -> bool {
        cfg.order.iter().all(|&block| cfg.back_edges(block).all(|(from, _)| self.dominates(block, from)))
    }
}
