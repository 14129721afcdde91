//! Finds the small private arrays that are indexed by what was read from a small private array at a computed index.
//!
//! ```text
//! p = pointers[i]; *p = x        the array that `p` points into
//! y = values[order[i]]           `values`
//! ```

use std::collections::BTreeSet;

use cranelift_entity::EntitySet;

use super::{Pointee, Provenance};
use crate::ir::*;

/// Returns classes. `is_small` picks the classes to look at.
pub fn chained_indices(
    func: &Function,
    cfg: &Cfg,
    provenance: &Provenance,
    is_small: impl Fn(usize) -> bool,
) -> BTreeSet<usize> {
    let (mut derived, mut found) = (EntitySet::new(), BTreeSet::new());
    let saved = func.saved_and_restored(cfg);
    // Each round follows values once more round their loops.
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for &block in &cfg.order {
            for &value in &func.blocks[block].insts {
                let args = func.args(value);
                let Some(access) = func.op(value).access() else {
                    if args.iter().any(|&arg| derived.contains(arg)) {
                        derived.insert(value);
                    }
                    continue;
                };
                let is_fixed = func.is_fixed_place(args[0]);
                for pointee in provenance.pointees(args[0], access.space).into_iter().filter(|_| !is_fixed) {
                    if let Pointee::Class(class) = pointee
                        && is_small(class)
                    {
                        derived.insert(value);
                        found.extend(derived.contains(args[0]).then_some(class));
                    }
                }
            }
            for edge in func.blocks[block].terminator.edges() {
                for (&param, &arg) in func.blocks[edge.to].params.iter().zip(&edge.args) {
                    has_grown |= derived.contains(arg) && derived.insert(param) && cfg.is_backward(block, edge.to);
                }
            }
        }
        saved.iter().for_each(|&(from, to)| has_grown |= derived.contains(from) && derived.insert(to));
    }
    found
}
