//! Joins the kernel and its shared functions into one function.
//!
//! ```text
//! loop:                    only if the kernel has barriers
//!     loop:                only if it has sub-group operations
//!         loop(state):     the dispatch loop
//!             the kernel, and then each function after all of its callers
//!         the work-items with the sub-group's earliest turn go on
//!     barrier
//! ```
//!
//! A call is a jump forwards, so work-items that call a function from different places run it together. A return takes
//! another round. OpenCL has no recursion, so each body's frame has a fixed place, above those of its callers.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use spirv::{GroupOperation, MemorySemantics, Scope};

use super::frame::{Frame, RETURN_WORDS};
use super::pauses::{self, Pause, Reason};
use super::{Body, addresses};
use crate::error::Result;
use crate::ir::*;

/// The state of a work-item that has finished, and the turn of one that has finished or is at a barrier.
const LAST: u32 = u32::MAX;

/// A body with all that its callers need to know.
struct Part {
    body: Body,
    cfg: Cfg,
    pauses: Vec<Pause>,
    frame: Frame,
    /// Where its frame starts.
    base: u32,
    /// The longest chain of calls that leads to it.
    level: u32,
    /// The state in which it starts. Those in which it goes on after its pauses follow.
    first_state: u32,
    /// Its values' channels are numbered from here, and then those of its return state and its results.
    first_channel: u32,
    /// The block that takes one of its states.
    head: Block,
}

impl Part {
    fn channel_of(&self, value: Value) -> Option<Channel> {
        self.frame.words[value].map(|word| Channel { id: self.first_channel + value.as_u32(), word: self.base + word })
    }

    fn return_channel(&self) -> Channel {
        Channel { id: self.first_channel + self.body.func.values.len() as u32, word: self.base }
    }

    /// Results overwrite the rest of the frame.
    fn result_channels(&self) -> impl Iterator<Item = Channel> {
        let Channel { mut id, word } = self.return_channel();
        let mut next = word + RETURN_WORDS;
        self.body.func.results.iter().map(move |&ty| {
            id += 1;
            let after = next + Channel::words_for(ty);
            Channel { id, word: std::mem::replace(&mut next, after) }
        })
    }
}

struct Joiner<'a> {
    b: Builder,
    parts: &'a [Part],
    indices: &'a FxHashMap<FunctionId, usize>,
    /// Takes a state, and goes round the dispatch loop.
    again: Block,
    /// Takes a state and a turn, and is where that loop ends.
    stopped: Block,
    /// The calls that the variables' lifetimes have numbered so far.
    calls: u32,
}

/// `bodies` start with the kernel, and have callers before callees.
pub fn join(bodies: Vec<Body>) -> Result<Function> {
    let indices: FxHashMap<FunctionId, usize> =
        bodies.iter().enumerate().filter_map(|(index, body)| Some((body.id?, index))).collect();
    let mut b = Builder::new();
    let parts = plan(&mut b, bodies, &indices)?;
    let [again, dispatcher] = [(); 2].map(|()| block_with(&mut b, &[Ty::I32]));
    let stopped = block_with(&mut b, &[Ty::I32; 2]);
    outer_loops(&mut b, &parts, dispatcher, stopped);

    b.block = again;
    b.jump(dispatcher, &b.blocks[again].params.clone());
    b.block = dispatcher;
    b.func.blocks[dispatcher].unroll = Unroll::Dispatch;
    let resumed = parts.iter().filter(|part| !part.pauses.is_empty());
    let state = b.blocks[dispatcher].params[0];
    let heads = resumed.map(|part| (part.first_state, Edge { to: part.head, args: vec![state] }));
    search(&mut b, state, &heads.collect::<Vec<_>>());

    let mut joiner = Joiner { b, parts: &parts, indices: &indices, again, stopped, calls: 0 };
    parts.iter().try_for_each(|part| joiner.copy(part))?;
    let states = parts.iter().map(|part| 1 + part.pauses.len() as u64).sum();
    addresses::propagate(&simplify(&joiner.b.finish()?)?, states)
}

fn block_with(b: &mut Builder, types: &[Ty]) -> Block {
    let block = b.new_block();
    types.iter().for_each(|&ty| _ = b.func.add_param(block, ty));
    block
}

fn plan(b: &mut Builder, bodies: Vec<Body>, indices: &FxHashMap<FunctionId, usize>) -> Result<Vec<Part>> {
    let results: Vec<Vec<Ty>> = bodies.iter().map(|body| body.func.results.clone()).collect();
    let mut bases_and_levels = vec![(0, 0); bodies.len()];
    let (mut parts, mut first_state, mut first_channel) = (Vec::new(), 0, 0);
    for (index, mut body) in bodies.into_iter().enumerate() {
        let pauses = pauses::cut(&mut body.func, |id| results[indices[&id]].clone())?;
        let cfg = Cfg::new(&body.func);
        let (frame, (base, level)) = (Frame::new(&body.func, &cfg, &pauses), bases_and_levels[index]);
        for pause in &pauses {
            if let Reason::Call(callee, _) = pause.reason {
                let above = &mut bases_and_levels[indices[&callee]];
                *above = (above.0.max(base + frame.depths[pause.after]), above.1.max(level + 1));
            }
        }
        let (states, channels) = (1 + pauses.len(), body.func.values.len() + 1 + body.func.results.len());
        b.charge(channels)?;
        let head = block_with(b, &[Ty::I32]);
        parts.push(Part { body, cfg, pauses, frame, base, level, first_state, first_channel, head });
        first_state += states as u32;
        first_channel += channels as u32;
    }
    Ok(parts)
}

/// Ends the block with a binary search for the last of `cases` that is at most `state`.
fn search(b: &mut Builder, state: Value, cases: &[(u32, Edge)]) {
    if let [(_, only)] = cases {
        return b.terminate(Terminator::Jump(only.clone()));
    }
    let (low, high) = cases.split_at(cases.len() / 2);
    let (is_low, blocks) = (b.compare_imm(IntCompare::ULt, state, high[0].0.into()), [b.new_block(), b.new_block()]);
    b.branch(is_low, blocks[0], blocks[1]);
    for (block, half) in blocks.into_iter().zip([low, high]) {
        b.block = block;
        search(b, state, half);
    }
}

/// Builds all that leads from the entry to `dispatcher`, and from `stopped` on.
fn outer_loops(b: &mut Builder, parts: &[Part], dispatcher: Block, stopped: Block) {
    let reasons = || parts.iter().flat_map(|part| &part.pauses).map(|pause| &pause.reason);
    let (zero, always) = (b.word(0), b.bool(true));
    let (after_barrier, [state, turn]) = (block_with(b, &[Ty::I32]), [0, 1].map(|at| b.blocks[stopped].params[at]));
    b.jump(after_barrier, &[zero]);
    b.block = after_barrier;
    b.func.blocks[after_barrier].unroll = Unroll::No;
    let start = b.blocks[after_barrier].params[0];

    if reasons().any(|reason| matches!(reason, Reason::Turn(_))) {
        let (next_turn, waiting, left) = (block_with(b, &[Ty::I32, Ty::I32, Ty::Bool]), b.new_block(), b.new_block());
        b.jump(next_turn, &[start, zero, always]);
        b.block = next_turn;
        b.func.blocks[next_turn].unroll = Unroll::No;
        let params = b.blocks[next_turn].params.clone();
        let edges = [(dispatcher, 1), (stopped, 2)].map(|(to, count)| Edge { to, args: params[..count].to_vec() });
        b.terminate(Terminator::Branch(params[2], edges));

        b.block = stopped;
        let is_last = b.compare_imm(IntCompare::Eq, turn, LAST.into());
        b.branch(is_last, left, waiting);
        b.block = waiting;
        let (minimum, reduce) = (b.word(spirv::Op::GroupNonUniformUMin as u32), b.word(GroupOperation::Reduce as u32));
        let earliest = b.ins(Op::Subgroup(SubgroupOp::Combine), Ty::I32, &[minimum, reduce, turn]);
        let goes_on = b.compare(IntCompare::Eq, turn, earliest);
        b.jump(next_turn, &[state, turn, goes_on]);
        b.block = left;
    } else {
        b.jump(dispatcher, &[start]);
        b.block = stopped;
    }

    let barriers: Vec<[Option<u64>; 2]> = reasons()
        .filter_map(|reason| if let Reason::Barrier(operands) = reason { Some(*operands) } else { None })
        .collect();
    if barriers.is_empty() {
        return;
    }
    let (finished, barrier, is_finished) =
        (b.new_block(), b.new_block(), b.compare_imm(IntCompare::Eq, state, LAST.into()));
    b.branch(is_finished, finished, barrier);
    // One barrier stands for all, so it orders whatever any of them does.
    b.block = barrier;
    let is_narrow = barriers.iter().all(|&[scope, _]| scope == Some(Scope::Workgroup as u64));
    let all_memory =
        MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::CROSS_WORKGROUP_MEMORY | MemorySemantics::IMAGE_MEMORY;
    let everything = (all_memory | MemorySemantics::SEQUENTIALLY_CONSISTENT).bits();
    let semantics = barriers.iter().fold(0, |all, &[_, bits]| all | bits.map_or(everything, |bits| bits as u32));
    let scope = if is_narrow { Scope::Workgroup } else { Scope::Device };
    let operands = [Scope::Workgroup as u32, scope as u32, semantics].map(|word| b.word(word));
    b.ins(Op::Barrier, Ty::Void, &operands);
    b.jump(after_barrier, &[state]);
}

/// The copies of one body's values.
struct Copies<'a> {
    part: &'a Part,
    /// Each with the block that it is in. That of a saved or recomputed value serves only there.
    values: SecondaryMap<Value, Option<(Value, Block)>>,
}

impl Copies<'_> {
    fn get(&mut self, b: &mut Builder, value: Value) -> Value {
        let (source, channel) = (&self.part.body.func, self.part.channel_of(value));
        let is_lasting = channel.is_none() && !self.part.frame.recomputed.contains(value);
        match self.values[value] {
            Some((copy, block)) if is_lasting || block == b.block => copy,
            _ => {
                let copy = match channel {
                    Some(channel) => b.ins(Op::Restore(channel), source.ty(value), &[]),
                    None => self.recompute(b, value),
                };
                self.values[value] = Some((copy, b.block));
                copy
            }
        }
    }

    /// The operands need not be live here, so they are computed again too.
    fn recompute(&mut self, b: &mut Builder, value: Value) -> Value {
        let source = &self.part.body.func;
        if let Some((leaf, _)) = self.values[value].filter(|_| source.op(value).is_leaf()) {
            return leaf;
        }
        let args: Values = source.args(value).iter().map(|&arg| self.recompute(b, arg)).collect();
        b.ins(source.op(value), source.ty(value), &args)
    }

    fn all(&mut self, b: &mut Builder, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| self.get(b, value)).collect()
    }

    fn define(&mut self, b: &mut Builder, value: Value, copy: Value) {
        self.values[value] = Some((copy, b.block));
        if let Some(channel) = self.part.channel_of(value) {
            b.ins(Op::Save(channel), Ty::Void, &[copy]);
        }
    }
}

impl Joiner<'_> {
    fn copy(&mut self, part: &Part) -> Result<()> {
        let source = &part.body.func;
        let mut copies = Copies { part, values: SecondaryMap::new() };
        self.copy_variables(&mut copies);
        let mut blocks = SecondaryMap::with_default(Function::ENTRY);
        part.cfg.order.iter().for_each(|&block| blocks[block] = self.b.new_block());

        // In the order of the blocks, neighbouring states lead to neighbouring code.
        let mut pauses: Vec<&Pause> = part.pauses.iter().collect();
        pauses.sort_by_key(|pause| part.cfg.position(pause.after));
        let entries = [Function::ENTRY].into_iter().chain(pauses.iter().map(|pause| pause.after));
        let cases: Vec<(u32, Edge)> = (part.first_state..).zip(entries.map(|block| Edge::to(blocks[block]))).collect();
        self.b.block = part.head;
        let state = self.b.blocks[part.head].params[0];
        search(&mut self.b, state, &cases);
        let (mut starts, mut ends) = (FxHashMap::default(), FxHashMap::default());
        for (state, pause) in (part.first_state + 1..).zip(pauses) {
            starts.insert(pause.after, &pause.reason);
            ends.insert(pause.before, (state, &pause.reason));
        }

        for &block in &part.cfg.order {
            let (data, b) = (&source.blocks[block], &mut self.b);
            b.block = blocks[block];
            b.func.blocks[blocks[block]].unroll = data.unroll;
            let types = data.params.iter().map(|&param| source.ty(param));
            let params: Vec<Value> = match starts.get(&block) {
                Some(Reason::Call(callee, _)) => {
                    let channels = self.parts[self.indices[callee]].result_channels();
                    channels.zip(types).map(|(channel, ty)| b.ins(Op::Restore(channel), ty, &[])).collect()
                }
                // The caller has saved the arguments.
                _ if block == Function::ENTRY => Vec::new(),
                _ => types.map(|ty| b.func.add_param(blocks[block], ty)).collect(),
            };
            data.params.iter().zip(params).for_each(|(&param, copy)| copies.define(b, param, copy));
            for &value in &data.insts {
                let args = copies.all(b, source.args(value));
                let copy = b.ins(source.op(value), source.ty(value), &args);
                copies.define(b, value, copy);
            }
            match (ends.get(&block), &data.terminator) {
                (Some(&(state, reason)), _) => self.pause(&mut copies, state, reason),
                (None, Terminator::Return(results)) => self.leave(&mut copies, results),
                (None, terminator) => {
                    let mut terminator = terminator.clone();
                    terminator.replace_uses(|used| copies.get(b, used));
                    terminator.edges_mut().iter_mut().for_each(|edge| edge.to = blocks[edge.to]);
                    b.terminate(terminator);
                }
            }
            self.b.check()?;
        }
        Ok(())
    }

    /// Two bodies of one level never run inside each other, so their variables' lifetimes are disjoint in one tree.
    fn copy_variables(&mut self, copies: &mut Copies) {
        let (source, first) = (&copies.part.body.func, self.calls);
        let inlined = source.lifetimes.values().filter(|lifetime| lifetime.tree == 1);
        let last = first + inlined.map(|lifetime| lifetime.last).max().unwrap_or(0);
        self.calls = last + 1;
        for (value, inst) in &source.values {
            let Op::Address(Object::Slot(slot), _) = inst.op else { continue };
            let (own, tree) = (source.lifetimes[slot], copies.part.level + 1);
            let (first, last) = if own.tree == 1 { (first + own.first, first + own.last) } else { (first, last) };
            let copy = self.b.slots.next_key();
            self.b.func.lifetimes[copy] = Lifetime { tree, first, last };
            copies.values[value] = Some((self.b.slot(source.slots[slot]), Function::ENTRY));
        }
    }

    fn pause(&mut self, copies: &mut Copies, state: u32, reason: &Reason) {
        let b = &mut self.b;
        let state = b.word(state);
        match *reason {
            Reason::Call(callee, ref args) => {
                let callee = &self.parts[self.indices[&callee]];
                let passed = args.iter().zip(&callee.body.fixed).filter(|(_, fixed)| fixed.is_none());
                // The callee's frame may overlap the words that the arguments come from, so all are read first.
                let args: Vec<Value> = passed.map(|(&arg, _)| copies.get(b, arg)).collect();
                let channels = callee.body.func.blocks[Function::ENTRY].params.iter();
                for (channel, arg) in channels.filter_map(|&param| callee.channel_of(param)).zip(args) {
                    b.ins(Op::Save(channel), Ty::Void, &[arg]);
                }
                b.ins(Op::Save(callee.return_channel()), Ty::Void, &[state]);
                let start = b.word(callee.first_state);
                b.jump(callee.head, &[start]);
            }
            Reason::Barrier(_) | Reason::Turn(_) => {
                let turn = b.word(if let Reason::Turn(turn) = *reason { turn } else { LAST });
                b.jump(self.stopped, &[state, turn]);
            }
            Reason::NextRound => b.jump(self.again, &[state]),
        }
    }

    fn leave(&mut self, copies: &mut Copies, results: &[Value]) {
        let (b, part) = (&mut self.b, copies.part);
        if part.body.id.is_none() {
            let last = b.word(LAST);
            return b.jump(self.stopped, &[last, last]);
        }
        for (channel, result) in part.result_channels().zip(copies.all(b, results)) {
            b.ins(Op::Save(channel), Ty::Void, &[result]);
        }
        let state = b.ins(Op::Restore(part.return_channel()), Ty::I32, &[]);
        b.jump(self.again, &[state]);
    }
}
