//! Unrolls loops whose trip count is constant, when that is asked for, is cheap, or lets a private array become values.
//!
//! The counted rounds are peeled off in front of the loop, and folding then finds the loop itself unreachable. So the
//! count only has to be right for speed.
//!
//! ```text
//! for i in 0..2:                    s = add s, load a[0]
//!     s = add s, load a[i]    =>    s = add s, load a[1]
//! ```

use cranelift_entity::SecondaryMap;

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
        let mut counter = TripCounter::entering(&func, &cfg, header);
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
