//! Promotes private variables to SSA values, as LLVM's SROA and mem2reg do.
//!
//! ```text
//! store slot, a
//! if c { store slot, b }    =>    x = the parameter of the block after the branch: b if c, else a
//! x = load slot
//! ```
//!
//! A variable qualifies if it is only loaded and stored at constant offsets. It is cut wherever an access starts or
//! ends, so unions and casts need no special case, and each piece goes through the usual SSA construction with
//! dominance frontiers.

use std::ops::Range;

use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

use crate::error::Result;
use crate::ir::*;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Piece {
    slot: Slot,
    offset: u64,
    ty: Ty,
}

impl Piece {
    fn start(self) -> (Slot, u64) {
        (self.slot, self.offset)
    }

    fn end(self) -> (Slot, u64) {
        (self.slot, self.offset + self.ty.bytes())
    }
}

const MAX_ROUNDS: usize = 16;

/// Promoting a variable that holds a pointer can free the variable that it points to, so this takes several rounds.
pub fn run(mut func: Function) -> Result<Function> {
    for _ in 0..MAX_ROUNDS {
        let changed;
        (func, changed) = promote(simplify(&func)?)?;
        if !changed {
            break;
        }
    }
    Ok(func)
}

/// One round, which is enough for a function that is about to be inlined.
pub fn once(func: Function) -> Result<Function> {
    let (func, _) = promote(func)?;
    simplify(&func)
}

/// Also says whether anything was promoted.
fn promote(func: Function) -> Result<(Function, bool)> {
    if func.slots.is_empty() {
        return Ok((func, false));
    }
    let cfg = Cfg::new(&func);
    let accesses = promotable_accesses(&func, &cfg);
    if accesses.is_empty() {
        return Ok((func, false));
    }
    let pieces = cut(accesses.iter().map(|&(_, access)| access).collect());
    let mut plan = Plan { touched: SecondaryMap::new(), params: SecondaryMap::new(), pieces };
    for (value, access) in accesses {
        let first = plan.pieces.partition_point(|piece| piece.start() < access.start());
        let count = plan.pieces[first..].iter().take_while(|piece| piece.start() < access.end()).count();
        plan.touched[value] = first..first + count;
    }
    let dominators = Dominators::new(&cfg);
    plan.place_params(&func, &cfg, &dominators);
    Ok((plan.rename(func, &dominators)?, true))
}

fn slot_of(func: &Function, pointer: Value) -> Option<(Slot, i64)> {
    let (base, offset) = func.base_and_offset(pointer);
    match func.op(base) {
        Op::Address(Object::Slot(slot), _) => Some((slot, offset)),
        _ => None,
    }
}

fn promotable_accesses(func: &Function, cfg: &Cfg) -> Vec<(Value, Piece)> {
    let mut escaped = EntitySet::new();
    let mut accesses = Vec::new();
    for value in func.insts(cfg) {
        let inst = &func.values[value];
        for (position, &arg) in inst.args.iter().enumerate() {
            let Some((slot, offset)) = slot_of(func, arg) else { continue };
            let ty = match (inst.op, position) {
                (Op::Load(_), 0) => inst.ty,
                (Op::Store(_), 0) => func.ty(inst.args[1]),
                (Op::Offset(_), 0) if slot_of(func, value).is_some() => continue,
                _ => Ty::Void,
            };
            if ty != Ty::Void && offset >= 0 && offset as u64 + ty.bytes() <= func.slots[slot].size {
                accesses.push((value, Piece { slot, offset: offset as u64, ty }));
            } else {
                escaped.insert(slot);
            }
        }
    }
    let passed = cfg.order.iter().flat_map(|&block| func.blocks[block].terminator.uses());
    escaped.extend(passed.filter_map(|value| slot_of(func, value)).map(|(slot, _)| slot));
    accesses.retain(|(_, access)| !escaped.contains(access.slot));
    accesses
}

/// Sorted, disjoint pieces, such that each access is a run of them. A piece has a float type if some access does.
fn cut(mut accesses: Vec<Piece>) -> Vec<Piece> {
    accesses.sort_unstable();
    accesses.dedup();
    let mut cuts: Vec<_> = accesses.iter().flat_map(|access| [access.start(), access.end()]).collect();
    cuts.sort_unstable();
    cuts.dedup();
    let mut pieces = Vec::new();
    for access in accesses {
        let mut offset = access.offset;
        while (access.slot, offset) < access.end() {
            let next = cuts[cuts.partition_point(|&cut| cut <= (access.slot, offset))].1;
            let size = 1 << (next - offset).ilog2();
            pieces.push(Piece {
                slot: access.slot,
                offset,
                ty: if size == access.ty.bytes() { access.ty } else { Ty::int(size) },
            });
            offset += size;
        }
    }
    pieces.sort_unstable_by_key(|piece| (piece.start(), !piece.ty.is_float()));
    pieces.dedup_by_key(|piece| piece.start());
    pieces
}

struct Plan {
    pieces: Vec<Piece>,
    /// The pieces that each load or store covers.
    touched: SecondaryMap<Value, Range<usize>>,
    /// The pieces that become parameters of each block.
    params: SecondaryMap<Block, Vec<usize>>,
}

impl Plan {
    fn place_params(&mut self, func: &Function, cfg: &Cfg, dominators: &Dominators) {
        let mut stores: Vec<SmallVec<[Block; 2]>> = vec![SmallVec::new(); self.pieces.len()];
        let mut crosses_blocks = vec![false; self.pieces.len()];
        let mut frontiers: SecondaryMap<Block, SmallVec<[Block; 2]>> = SecondaryMap::new();
        for &block in &cfg.order {
            for &value in &func.blocks[block].insts {
                for piece in self.touched[value].clone() {
                    match (func.op(value), stores[piece].last() == Some(&block)) {
                        (_, true) => {}
                        (Op::Load(_), false) => crosses_blocks[piece] = true,
                        _ => stores[piece].push(block),
                    }
                }
            }
            for &(from, _) in &cfg.preds[block] {
                let mut runner = Some(from);
                while let Some(at) =
                    runner.filter(|&at| runner != dominators.parent(block) && frontiers[at].last() != Some(&block))
                {
                    frontiers[at].push(block);
                    runner = dominators.parent(at);
                }
            }
        }
        for (piece, mut work) in stores.into_iter().enumerate().filter(|&(piece, _)| crosses_blocks[piece]) {
            while let Some(block) = work.pop() {
                for &merge in &frontiers[block] {
                    if self.params[merge].last() != Some(&piece) {
                        self.params[merge].push(piece);
                        work.push(merge);
                    }
                }
            }
        }
    }

    fn rename(&self, func: Function, dominators: &Dominators) -> Result<Function> {
        let mut b = Builder::edit(func);
        // An uninitialised variable reads as zero.
        let mut current: Vec<Value> = self.pieces.iter().map(|piece| b.int(piece.ty, 0)).collect();
        let mut overwritten: Vec<(usize, Value)> = Vec::new();
        let mut open: Vec<(Block, usize)> = Vec::new();
        for &block in &dominators.preorder {
            while let Some((_, mark)) = open.pop_if(|(above, _)| !dominators.dominates(*above, block)) {
                overwritten.drain(mark..).rev().for_each(|(piece, old)| current[piece] = old);
            }
            open.push((block, overwritten.len()));
            for &piece in &self.params[block] {
                let param = b.func.add_param(block, self.pieces[piece].ty);
                overwritten.push((piece, std::mem::replace(&mut current[piece], param)));
            }
            for value in b.reopen(block) {
                let touched = self.touched[value].clone();
                let Some(start) = touched.clone().next().map(|piece| self.pieces[piece].offset) else {
                    b.keep(value);
                    continue;
                };
                if let Op::Load(_) = b.op(value) {
                    let pieces: SmallVec<[_; 4]> =
                        touched.map(|piece| (self.pieces[piece].offset, current[piece])).collect();
                    let ty = b.ty(value);
                    let loaded = b.assemble(&pieces, start, ty);
                    b.func.alias(value, loaded);
                    b.keep(value);
                } else {
                    let stored = [(start, b.args(value)[1])];
                    for piece in touched {
                        let part = b.assemble(&stored, self.pieces[piece].offset, self.pieces[piece].ty);
                        overwritten.push((piece, std::mem::replace(&mut current[piece], part)));
                    }
                }
            }
            let mut passed = 0;
            for edge in b.func.blocks[block].terminator.edges_mut() {
                edge.args.extend(self.params[edge.to].iter().map(|&piece| current[piece]));
                passed += edge.args.len();
            }
            b.charge(passed)?;
        }
        b.finish()
    }
}
