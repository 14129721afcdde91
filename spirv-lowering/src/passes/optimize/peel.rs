//! Loop peeling, for the passes that copy loops.

use rustc_hash::FxHashMap;

use crate::ir::*;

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
