//! Keeps the work-items of a sub-group in step around their volatile accesses to local memory.
//!
//! ```text
//! if (id < 2) part[id] += part[id + 2];          if (id < 2) { sum = part[id] + part[id + 2]; SYNC; part[id] = sum; }
//!                                          =>    SYNC;
//! if (id < 1) part[id] += part[id + 1];          if (id < 1) ...
//! ```
//!
//! OpenCL does not promise that order, but GPUs once ran sub-groups in lockstep, and much code ends its reductions
//! without barriers. A Vulkan driver may let the work-items drift apart unless a sub-group barrier stops it. One goes
//! between accesses that could conflict, and wherever the work-items come together again after one.

use cranelift_entity::{EntitySet, SecondaryMap};
use spirv::{MemorySemantics, Scope};

use crate::Target;
use crate::analysis::Loops;
use crate::error::Result;
use crate::ir::*;

pub fn run(func: Function, target: &Target) -> Result<Function> {
    // A software device's sub-group is the lanes of one vector, which cannot drift.
    if target.features.is_software || !func.values.values().any(|inst| is_watched(&func, inst.op)) {
        return Ok(func);
    }
    let cfg = Cfg::new(&func);
    let has_access = |block: Block| func.blocks[block].insts.iter().any(|&value| is_watched(&func, func.op(value)));
    let meetings = meeting_points(&cfg, has_access)?;

    let mut b = Builder::edit(func);
    let mut pending_after = SecondaryMap::<Block, Pending>::new();
    for &block in &cfg.order {
        let insts = b.reopen(block);
        let mut pending = Pending::Nothing;
        if meetings.contains(block) {
            synchronize(&mut b);
        } else {
            pending = cfg.preds[block].iter().map(|&(from, _)| pending_after[from]).max().unwrap_or(pending);
        }
        for value in insts {
            let op = b.op(value);
            if op == Op::Barrier {
                pending = Pending::Nothing;
            } else if is_watched(&b, op) {
                let kind = if matches!(op, Op::Store(_)) { Pending::Stores } else { Pending::Loads };
                if pending != Pending::Nothing && (pending, kind) != (Pending::Loads, Pending::Loads) {
                    synchronize(&mut b);
                }
                pending = kind;
            }
            b.keep(value);
        }
        // A barrier in each arm would not wait for the work-items in the other.
        if pending == Pending::Stores && matches!(b.blocks[block].terminator, Terminator::Branch(..)) {
            synchronize(&mut b);
            pending = Pending::Nothing;
        }
        pending_after[block] = pending;
    }
    b.finish()
}

/// Whether the operation is a volatile load or store of local memory.
fn is_watched(func: &Function, op: Op) -> bool {
    matches!(op, Op::Load(access) | Op::Store(access) if access.volatile) && func.accesses_local_array(op)
}

/// The accesses since the last barrier.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Pending {
    #[default]
    Nothing,
    Loads,
    Stores,
}

/// The blocks that end a branch or a loop with an access in it, or that start a round of such a loop.
fn meeting_points(cfg: &Cfg, has_access: impl Fn(Block) -> bool) -> Result<EntitySet<Block>> {
    let (dominators, loops) = (Dominators::new(cfg), Loops::new(cfg)?);
    let mut points = EntitySet::new();
    // For each place in the order of blocks, how many of those before it have an access.
    let mut counts = vec![0];
    for &block in &cfg.order {
        let found = has_access(block);
        counts.push(counts[counts.len() - 1] + u32::from(found));
        points.extend(loops.around(block).filter(|_| found));
    }
    let headers = points.clone();
    for &block in &cfg.order {
        let Some(above) = dominators.parent(block) else { continue };
        let ends_branch = cfg.preds[block].len() > 1
            && counts[cfg.position(block) as usize] > counts[cfg.position(above) as usize + 1];
        let leaves = |from: Block| loops.around(from).any(|own| headers.contains(own) && !loops.contains(own, block));
        if ends_branch || cfg.preds[block].iter().any(|&(from, _)| leaves(from)) {
            points.insert(block);
        }
    }
    Ok(points)
}

/// It waits only for the work-items that are active, so it is valid under any branch.
fn synchronize(b: &mut Builder) {
    let scope = b.word(Scope::Subgroup as u32);
    let semantics = b.word((MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::ACQUIRE_RELEASE).bits());
    b.ins(Op::Barrier, Ty::Void, &[scope, scope, semantics]);
}
