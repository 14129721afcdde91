//! For a driver that can crash or go wrong on computed indices into private arrays: hides those that depend on data.
//!
//! ```text
//! x = load.region0 i    =>    x = load.region0 (xor i, a run-time zero)
//! ```
//!
//! Indices made of constants and loop counters alone stay visible, so that unrolling can still put their arrays in
//! registers.

use cranelift_entity::EntitySet;

use super::opaque::opaque;
use crate::error::Result;
use crate::ir::*;

pub fn run(func: &Function) -> Result<Function> {
    let from_data = made_from_data(func, &Cfg::new(func));
    rewrite(func, |b, value, args| {
        let op = func.op(value);
        let Some(Access { space: Space::Region(region), .. }) = op.access() else { return Ok(None) };
        Ok((!func.regions[region].is_local && from_data.contains(func.args(value)[0])).then(|| {
            let index = opaque(b, args[0]);
            b.ins(op, func.ty(value), &[&[index], &args[1..]].concat())
        }))
    })
}

/// Values that depend on memory, on the arguments or on the work-item. A loop's variables count by how they start.
fn made_from_data(func: &Function, cfg: &Cfg) -> EntitySet<Value> {
    let mut found = EntitySet::new();
    found.extend(func.values.iter().filter(|(_, inst)| matches!(inst.op, Op::Input(_))).map(|(value, _)| value));
    for &block in &cfg.order {
        for &value in &func.blocks[block].insts {
            if func.op(value).access().is_some() || func.args(value).iter().any(|&arg| found.contains(arg)) {
                found.insert(value);
            }
        }
        for edge in func.blocks[block].terminator.edges().iter().filter(|edge| !cfg.is_backward(block, edge.to)) {
            for (&param, &arg) in func.blocks[edge.to].params.iter().zip(&edge.args) {
                if found.contains(arg) {
                    found.insert(param);
                }
            }
        }
    }
    found
}
