//! Gives every loop a single entry, which all later passes rely on.
//!
//! A cycle with several entries gets a new header that all edges to those entries pass through, and which switches on
//! where they were going. Nothing is duplicated, and loops that had one entry are untouched.
//!
//! ```text
//! branch c, a, b           branch c, header(0), header(1)
//! a:  ..; jump b     =>    header(next):  branch next == 1, b, a
//! b:  ..; jump a           a:  ..; jump header(1)
//!                          b:  ..; jump header(0)
//! ```

use rustc_hash::FxHashSet;

use crate::error::{Error, Result};
use crate::ir::*;
use crate::limits::MAX_LOOP_DEPTH;
use crate::passes::optimize::demote;

pub fn run(func: Function) -> Result<Function> {
    let cfg = Cfg::new(&func);
    if !cfg.order.iter().any(|&block| cfg.is_header(block)) || Dominators::new(&cfg).is_reducible(&cfg) {
        return Ok(func);
    }
    let mut b = Builder::edit(func);
    demote::to_variables(&mut b, &cfg, |home, user| home != user && home != Function::ENTRY);
    let mut work = vec![(cfg.order.clone(), 0)];
    while let Some((blocks, depth)) = work.pop() {
        if depth > MAX_LOOP_DEPTH {
            return Err(Error::Limit(format!("loops are nested more than {MAX_LOOP_DEPTH} deep")));
        }
        for mut cycle in cycles(&b, &cfg, &blocks) {
            let inside: FxHashSet<Block> = cycle.iter().copied().collect();
            let is_entry = |block: &Block| cfg.preds[*block].iter().any(|(from, _)| !inside.contains(from));
            let entries: Vec<Block> = cycle.iter().copied().filter(is_entry).collect();
            if entries.len() > 1 {
                add_header(&mut b, &cfg, &entries);
            }
            cycle.retain(|block| !is_entry(block));
            work.push((cycle, depth + 1));
        }
    }
    b.finish()
}

/// The strongly connected components of more than one block among `blocks`, by Kosaraju's algorithm.
fn cycles(func: &Function, cfg: &Cfg, blocks: &[Block]) -> Vec<Vec<Block>> {
    let mut unvisited: FxHashSet<Block> = blocks.iter().copied().collect();
    let mut finished = Vec::new();
    for &root in blocks {
        let mut stack = if unvisited.remove(&root) { vec![(root, 0)] } else { continue };
        while let Some((block, next)) = stack.pop() {
            match func.blocks[block].terminator.edges().get(next) {
                Some(edge) => {
                    stack.push((block, next + 1));
                    stack.extend(unvisited.remove(&edge.to).then_some((edge.to, 0)));
                }
                None => finished.push(block),
            }
        }
    }
    let mut unassigned: FxHashSet<Block> = blocks.iter().copied().collect();
    let mut cycles = Vec::new();
    for root in finished.into_iter().rev() {
        let mut members = if unassigned.remove(&root) { vec![root] } else { continue };
        let mut next = 0;
        while let Some(&block) = members.get(next) {
            members.extend(cfg.preds[block].iter().map(|&(from, _)| from).filter(|from| unassigned.remove(from)));
            next += 1;
        }
        if members.len() > 1 {
            cycles.push(members);
        }
    }
    cycles
}

/// The reader passes values to a source block through memory, so `entries` have no parameters.
fn add_header(b: &mut Builder, cfg: &Cfg, entries: &[Block]) {
    let header = b.new_block();
    let cases: Vec<(u64, Block)> = (0..).zip(entries.iter().copied()).collect();
    for &(number, entry) in &cases {
        let args = vec![b.int(Ty::I32, number)];
        for &(from, edge) in &cfg.preds[entry] {
            b.func.blocks[from].terminator.edges_mut()[edge] = Edge { to: header, args: args.clone() };
        }
    }
    b.block = header;
    let selector = b.func.add_param(header, Ty::I32);
    b.switch(selector, &cases[1..], entries[0]);
}
