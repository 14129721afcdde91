//! Finds the values of a body that are live across a pause, and gives each some words of the body's frame. Values that
//! are never live in the same block share words.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::pauses::{Pause, Reason};
use crate::ir::*;

/// The first word of every frame holds the state in which the caller goes on.
pub const RETURN_WORDS: u32 = 1;
/// A value that takes this few levels of arithmetic from leaves is computed again where it is used.
const RECOMPUTED_DEPTH: u32 = 2;

pub struct Frame {
    /// The first word of each saved value. Parameters are among them.
    pub words: SecondaryMap<Value, Option<u32>>,
    /// The values that are live across a pause, and not saved.
    pub recomputed: EntitySet<Value>,
    /// For each block that follows a pause, how many words must outlast that pause.
    pub depths: SecondaryMap<Block, u32>,
}

fn is_cheap(func: &Function, value: Value, depth: u32) -> bool {
    let is_simple = matches!(func.op(value), Op::Offset(_) | Op::Pack | Op::Part(_) | Op::Cast(_) | Op::Copy);
    func.op(value).is_leaf()
        || is_simple && depth > 0 && func.args(value).iter().all(|&arg| is_cheap(func, arg, depth - 1))
}

impl Frame {
    pub fn new(func: &Function, cfg: &Cfg, pauses: &[Pause]) -> Self {
        let mut users: SecondaryMap<Value, Vec<Block>> = SecondaryMap::new();
        let mut resumes = EntitySet::new();
        for &block in &cfg.order {
            let data = &func.blocks[block];
            let used = data.insts.iter().flat_map(|&value| func.args(value)).copied().chain(data.terminator.uses());
            used.filter(|&value| !func.op(value).is_leaf()).for_each(|value| users[value].push(block));
        }
        for Pause { before, after, reason } in pauses {
            resumes.insert(*after);
            if let Reason::Call(_, args) = reason {
                args.iter().for_each(|&arg| users[arg].push(*before));
            }
        }

        let mut frame = Frame {
            words: SecondaryMap::new(),
            recomputed: EntitySet::new(),
            depths: SecondaryMap::with_default(RETURN_WORDS),
        };
        let mut taken: SecondaryMap<Block, Vec<u64>> = SecondaryMap::new();
        let mut visitor: SecondaryMap<Block, Option<Value>> = SecondaryMap::new();
        for &home in &cfg.order {
            let data = &func.blocks[home];
            for &value in data.params.iter().chain(&data.insts) {
                // The blocks at whose start the value is live.
                let (mut live, mut work) = (Vec::new(), std::mem::take(&mut users[value]));
                while let Some(block) = work.pop() {
                    if block != home && visitor[block].replace(value) != Some(value) {
                        live.push(block);
                        work.extend(cfg.preds[block].iter().map(|&(from, _)| from));
                    }
                }
                let is_argument = home == Function::ENTRY && func.op(value) == Op::Param;
                if !is_argument && !live.iter().any(|&block| resumes.contains(block)) {
                    continue;
                }
                if is_cheap(func, value, RECOMPUTED_DEPTH) {
                    frame.recomputed.insert(value);
                    continue;
                }
                let count = Channel::words_for(func.ty(value));
                let first = take_words(&mut taken, &[&live[..], &[home]].concat(), count);
                frame.words[value] = Some(first);
                live.into_iter().for_each(|block| frame.depths[block] = frame.depths[block].max(first + count));
            }
        }
        frame
    }
}

/// Takes the first `count` words in a row that are free in all of `blocks`. Each block has a set of bits.
fn take_words(taken: &mut SecondaryMap<Block, Vec<u64>>, blocks: &[Block], count: u32) -> u32 {
    let mut anywhere: Vec<u64> = Vec::new();
    for &block in blocks {
        anywhere.resize(anywhere.len().max(taken[block].len()), 0);
        anywhere.iter_mut().zip(&taken[block]).for_each(|(all, bits)| *all |= bits);
    }
    let is_free = |word: u32| anywhere.get(word as usize / 64).is_none_or(|bits| bits >> (word % 64) & 1 == 0);
    let first = (RETURN_WORDS..).find(|&first| (first..first + count).all(is_free)).unwrap_or(0);
    for &block in blocks {
        let bits = &mut taken[block];
        bits.resize(bits.len().max((first + count).div_ceil(64) as usize), 0);
        (first..first + count).for_each(|word| bits[word as usize / 64] |= 1 << (word % 64));
    }
    first
}
