//! Loop-invariant code motion, for a loop's test: what the header computes afresh each round moves in front of the loop.
//!
//! ```text
//! loop:  end = load starts[row + 1]          end = load starts[row + 1]
//!        branch k < end                =>    loop:  branch k < end
//! ```
//!
//! Only headers are looked at. They run whenever their loop is reached, so even a load can move, if nothing writes its
//! memory.

use rustc_hash::FxHashSet;

use crate::error::Result;
use crate::ir::*;

pub fn run(mut func: Function) -> Result<Function> {
    let cfg = Cfg::new(&func);
    for &header in cfg.order.iter().filter(|&&block| cfg.is_header(block)) {
        let &[(from, edge), (latch, _), ..] = &cfg.preds[header][..] else { continue };
        if !cfg.is_backward(latch, header) {
            continue;
        }
        // Whatever a header uses and does not define comes from before the loop.
        let mut varying = FxHashSet::default();
        varying.extend(func.blocks[header].params.iter().copied());
        let (mut hoisted, mut kept) = (Vec::new(), Vec::new());
        for value in std::mem::take(&mut func.blocks[header].insts) {
            let op = func.op(value);
            let is_movable = op.is_pure() || matches!(op, Op::Load(Access { invariant: true, .. }));
            if is_movable && !func.args(value).iter().any(|arg| varying.contains(arg)) {
                hoisted.push(value);
            } else {
                varying.insert(value);
                kept.push(value);
            }
        }
        func.blocks[header].insts = kept;
        if !hoisted.is_empty() {
            let before = func.split_edge(from, edge);
            func.blocks[before].insts = hoisted;
        }
    }
    simplify(&func)
}
