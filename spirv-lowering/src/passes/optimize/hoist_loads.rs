//! Moves the global loads that every round of a loop does to the round's start, so that they are in flight together.
//! Drivers seldom move a load past a branch.
//!
//! ```text
//! x = load a[i]                     x = load a[i]
//! if x < r { s += f(x) }            y = load a[i + 1]
//! y = load a[i + 1]          =>     if x < r { s += f(x) }
//! if y < r { s += f(y) }            if y < r { s += f(y) }
//! ```

use rustc_hash::FxHashSet;

use crate::analysis::PlainLoop;
use crate::error::Result;
use crate::ir::*;

/// What is loaded early stays in registers.
const MAX_BYTES: u64 = 128;

pub fn run(mut func: Function) -> Result<Function> {
    let cfg = Cfg::new(&func);
    let dominators = Dominators::new(&cfg);
    for plain in PlainLoop::all(&func, &cfg)? {
        if plain.has_branches() && !plain.writes_buffers(&func) {
            hoist(&mut func, &plain, &dominators);
        }
    }
    Ok(func)
}

fn hoist(func: &mut Function, plain: &PlainLoop, dominators: &Dominators) {
    let (&first, later) = plain.body.split_first().expect("a loop has a body");
    let (mut staying, mut movable) = (FxHashSet::default(), Vec::new());
    let mut bytes = 0;
    for &block in later {
        staying.extend(func.blocks[block].params.iter().copied());
        let always_runs = dominators.dominates(block, plain.latch());
        for &value in &func.blocks[block].insts {
            let is_ready = always_runs && !func.args(value).iter().any(|arg| staying.contains(arg));
            let can_move = match func.op(value) {
                Op::Load(Access { space: Space::Global, volatile: false, .. }) if is_ready => {
                    bytes += func.accessed_type(value).bytes();
                    bytes <= MAX_BYTES
                }
                op => is_ready && op.is_pure(),
            };
            if can_move {
                movable.push(value);
            } else {
                staying.insert(value);
            }
        }
    }
    // Of the rest, only what the addresses are made from goes along.
    let mut moved = FxHashSet::default();
    let mut needed = FxHashSet::default();
    for &value in movable.iter().rev() {
        if matches!(func.op(value), Op::Load(_)) || needed.contains(&value) {
            moved.insert(value);
            needed.extend(func.args(value).iter().copied());
        }
    }
    later.iter().for_each(|&block| func.blocks[block].insts.retain(|value| !moved.contains(value)));
    func.blocks[first].insts.extend(movable.into_iter().filter(|value| moved.contains(value)));
}
