//! The nest of loops in a reducible function. A loop is named by its header.

use cranelift_entity::SecondaryMap;

use crate::error::{Error, Result};
use crate::ir::{Block, Cfg};
use crate::limits::MAX_LOOP_DEPTH;

pub struct Loops {
    /// The innermost loop around each block, not counting the one that it heads.
    enclosing: SecondaryMap<Block, Option<Block>>,
    is_header: SecondaryMap<Block, bool>,
}

impl Loops {
    pub fn new(cfg: &Cfg) -> Result<Self> {
        let mut loops = Loops { enclosing: SecondaryMap::new(), is_header: SecondaryMap::new() };
        let mut height: SecondaryMap<Block, usize> = SecondaryMap::new();
        // Inner headers come later in the order, so each loop is found after those inside it.
        for &header in cfg.order.iter().rev().filter(|&&block| cfg.is_header(block)) {
            loops.is_header[header] = true;
            let mut inner_height = 0;
            let mut work: Vec<Block> = cfg.back_edges(header).map(|(from, _)| from).collect();
            while let Some(mut block) = work.pop() {
                while let Some(outer) = loops.enclosing[block] {
                    block = outer;
                }
                if block != header {
                    loops.enclosing[block] = Some(header);
                    inner_height = inner_height.max(height[block]);
                    work.extend(cfg.preds[block].iter().map(|&(from, _)| from));
                }
            }
            height[header] = inner_height + 1;
            if height[header] > MAX_LOOP_DEPTH {
                return Err(Error::Limit(format!("loops are nested more than {MAX_LOOP_DEPTH} deep")));
            }
        }
        Ok(loops)
    }

    pub fn is_header(&self, block: Block) -> bool {
        self.is_header[block]
    }

    pub fn enclosing(&self, block: Block) -> Option<Block> {
        self.enclosing[block]
    }

    pub fn innermost(&self, block: Block) -> Option<Block> {
        if self.is_header[block] { Some(block) } else { self.enclosing[block] }
    }

    /// The loops that hold `block`, from the inside out.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Block> {
        std::iter::successors(self.innermost(block), |&header| self.enclosing[header])
    }

    /// For each header, the blocks of its loop and of the loops inside that, in order.
    pub fn bodies(&self, cfg: &Cfg) -> SecondaryMap<Block, Vec<Block>> {
        let mut bodies: SecondaryMap<Block, Vec<Block>> = SecondaryMap::new();
        for &block in &cfg.order {
            self.around(block).for_each(|header| bodies[header].push(block));
        }
        bodies
    }

    /// For each block, the first and the last place in the order of blocks of the outermost loop that holds it, or else
    /// its own place. Control never returns to a block from past its span.
    pub fn spans(&self, cfg: &Cfg) -> SecondaryMap<Block, (u32, u32)> {
        let outermost = |block: Block| self.around(block).last().unwrap_or(block);
        let mut ends: SecondaryMap<Block, u32> = SecondaryMap::new();
        cfg.order.iter().for_each(|&block| ends[outermost(block)] = cfg.position(block));
        let mut spans = SecondaryMap::new();
        cfg.order.iter().for_each(|&block| spans[block] = (cfg.position(outermost(block)), ends[outermost(block)]));
        spans
    }

    pub fn contains(&self, header: Block, block: Block) -> bool {
        self.around(block).any(|around| around == header)
    }
}
