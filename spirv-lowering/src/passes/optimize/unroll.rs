//! Unrolls loops whose trip count is constant, when that is asked for, is cheap, or lets a private array become values.
//!
//! The counted rounds are peeled off in front of the loop, and folding then finds the loop itself unreachable. So the
//! count only has to be right for speed.
//!
//! ```text
//! for i in 0..2:                    s = add s, load a[0]
//!     s = add s, load a[i]    =>    s = add s, load a[1]
//! ```

use cranelift_entity::{EntitySet, SecondaryMap};

use super::demote;
use super::peel::peel;
use crate::analysis::{Loops, TripCounter};
use crate::error::Result;
use crate::ir::*;

/// The most instructions that an unrolled loop may have: if it has no reason, if its counter indexes a private array,
/// and if the source asks.
const SMALL: usize = 256;
const FREES_ARRAY: usize = 4096;
const ASKED: usize = 65536;
/// The most rounds, unless the source asks, and if it does.
const MAX_TRIPS: usize = 256;
const MAX_ASKED_TRIPS: usize = 1024;
/// Past this size a kernel gets no more unrolling than it asks for.
const LARGE_KERNEL: usize = 100_000;

/// The loops of a function.
struct Nest<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    loops: Loops,
    dominators: Dominators,
    /// The blocks of each loop, from its header on.
    bodies: SecondaryMap<Block, Vec<Block>>,
}

impl<'a> Nest<'a> {
    fn new(func: &'a Function, cfg: &'a Cfg) -> Result<Self> {
        let loops = Loops::new(cfg)?;
        let bodies = loops.bodies(cfg);
        Ok(Nest { func, cfg, loops, dominators: Dominators::new(cfg), bodies })
    }

    /// Inner loops first.
    fn headers(&self) -> impl Iterator<Item = Block> {
        self.cfg.order.iter().rev().copied().filter(|&block| self.loops.is_header(block))
    }

    fn has_call(&self, header: Block) -> bool {
        let mut insts = self.bodies[header].iter().flat_map(|&block| &self.func.blocks[block].insts);
        insts.any(|&value| self.func.op(value).callee().is_some())
    }

    /// How many rounds to peel off a loop of `size` instructions, in a function that has `total`.
    fn rounds(&self, header: Block, size: usize, total: usize) -> Option<usize> {
        let Nest { func, cfg, .. } = *self;
        let (body, mut counter) = (&self.bodies[header], TripCounter::entering(func, cfg, header));
        let walks_small_array = TripCounter::walks_small_array(func, cfg, body);
        if walks_small_array {
            counter.see_through_conjunctions(body);
        }
        let budget = match func.blocks[header].unroll {
            Unroll::No | Unroll::Dispatch => return None,
            Unroll::Yes if total < 10 * LARGE_KERNEL => ASKED,
            _ if total > LARGE_KERNEL => return None,
            _ if walks_small_array || counter.indexes_private_array(body) => FREES_ARRAY,
            _ => SMALL,
        };
        let most = if budget == ASKED { MAX_ASKED_TRIPS } else { MAX_TRIPS };
        counter.trips(&self.loops, &self.dominators, body, most.min(budget / size))
    }
}

/// About how many copies of each block there will be once the function is unrolled.
pub fn expected_copies(func: &Function, cfg: &Cfg) -> Result<SecondaryMap<Block, u64>> {
    let mut copies = SecondaryMap::with_default(1);
    if !cfg.order.iter().any(|&block| cfg.is_header(block)) {
        return Ok(copies);
    }
    let nest = Nest::new(func, cfg)?;
    // What a call will be inlined to seldom leaves a loop small enough.
    for header in nest.headers().filter(|&header| func.blocks[header].unroll == Unroll::Yes || !nest.has_call(header)) {
        let body = &nest.bodies[header];
        let size = body.iter().map(|&block| copies[block] as usize * (func.blocks[block].insts.len() + 1)).sum();
        let rounds = nest.rounds(header, size, 0).unwrap_or(1).max(1);
        body.iter().for_each(|&block| copies[block] *= rounds as u64);
    }
    Ok(copies)
}

/// For a kernel that is too large already: marks each loop to stay as it is, unless it indexes a variable that no
/// callee is given, or is asked for and that is to count.
pub fn forbid_unless_freeing(func: &mut Function, obeys_pragmas: bool) -> Result<()> {
    let cfg = Cfg::new(func);
    let slot_of = |pointer: Value| match func.object_of(pointer) {
        Some(Object::Slot(slot)) => Some(slot),
        _ => None,
    };
    let mut passed = EntitySet::new();
    let calls = func.insts(&cfg).filter(|&value| func.op(value).callee().is_some());
    passed.extend(calls.flat_map(|call| func.args(call)).filter_map(|&arg| slot_of(arg)));
    let may_free = |&value: &Value| match (func.op(value), func.args(value)) {
        (Op::Offset(_), &[pointer, index]) if func.constant(index).is_none() => {
            slot_of(pointer).is_some_and(|slot| !passed.contains(slot))
        }
        _ => false,
    };
    let nest = Nest::new(func, &cfg)?;
    let is_wanted = |header: Block| {
        obeys_pragmas && func.blocks[header].unroll == Unroll::Yes
            || nest.bodies[header].iter().any(|&block| func.blocks[block].insts.iter().any(may_free))
    };
    let unwanted: Vec<Block> = nest.headers().filter(|&header| !is_wanted(header)).collect();
    unwanted.into_iter().for_each(|header| func.blocks[header].unroll = Unroll::No);
    Ok(())
}

/// Also says whether anything was unrolled. Of a nest of loops, one call unrolls one level.
pub fn run(mut func: Function) -> Result<(Function, bool)> {
    let cfg = Cfg::new(&func);
    let nest = Nest::new(&func, &cfg)?;
    let mut chosen_loop: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
    let mut chosen = Vec::new();
    let mut total = func.values.len();
    for header in nest.headers() {
        let body = &nest.bodies[header];
        // A call that is still there enters a shared body, which takes far longer than the loop's own test.
        if body.iter().any(|&block| chosen_loop[block].is_some()) || nest.has_call(header) {
            continue;
        }
        let size: usize = body.iter().map(|&block| func.blocks[block].insts.len() + 1).sum();
        if let Some(trips) = nest.rounds(header, size, total) {
            body.iter().for_each(|&block| chosen_loop[block] = Some(header));
            chosen.push((header, trips));
            total += trips * size;
        }
    }
    if chosen.is_empty() {
        // The driver would obey the source without any bound. A loop with no constant count is safe to leave to it.
        let is_declined = |&header: &Block| {
            let mut counter = TripCounter::entering(&func, &cfg, header);
            func.blocks[header].unroll == Unroll::Yes
                && counter.trips(&nest.loops, &nest.dominators, &nest.bodies[header], ASKED).is_some()
        };
        let declined: Vec<Block> = nest.headers().filter(is_declined).collect();
        declined.into_iter().for_each(|header| func.blocks[header].unroll = Unroll::Unspecified);
        return Ok((func, false));
    }
    let bodies = nest.bodies;
    let mut b = Builder::edit(func);
    demote::to_variables(&mut b, &cfg, |home, user| {
        chosen_loop[home].is_some() && chosen_loop[home] != chosen_loop[user]
    });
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
