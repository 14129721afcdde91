//! Finds the small private arrays that are indexed by what was read from a small private array.
//!
//! ```text
//! p = pointers[i]; *p = x        the array that `p` points into
//! y = values[order[i]]           `values`
//! y = values[order[2]]           `values`, if `order` has a computed index elsewhere
//! state.bytes[state.length]      nothing: a fixed place may index its own array
//! ```

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;

use super::{Flow, Pointee, Provenance};
use crate::ir::*;

/// Where in the arrays a value was read.
#[derive(Clone, Copy, Default, PartialEq)]
enum Source {
    #[default]
    Nowhere,
    FixedPlacesOf(usize),
    Anywhere,
}

impl Source {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nowhere, source) | (source, Self::Nowhere) => source,
            _ if self == other => self,
            _ => Self::Anywhere,
        }
    }
}

/// Returns classes. `is_small` picks the classes to look at, each of which has a computed index somewhere.
pub fn chained_indices(
    func: &Function,
    cfg: &Cfg,
    provenance: &Provenance,
    is_small: impl Fn(usize) -> bool,
) -> BTreeSet<usize> {
    let (mut sources, mut found) = (SecondaryMap::<Value, Source>::new(), BTreeSet::new());
    let flow = Flow::new(func, cfg);
    flow.settle(|value| {
        let (args, mut source) = (func.args(value), sources[value]);
        if let Some(access) = func.op(value).access() {
            for pointee in provenance.pointees(args[0], access.space) {
                if let Pointee::Class(class) = pointee
                    && is_small(class)
                {
                    let own = Source::FixedPlacesOf(class);
                    source = source.join(if func.is_fixed_place(args[0]) { own } else { Source::Anywhere });
                    found.extend((sources[args[0]].join(own) != own).then_some(class));
                }
            }
        } else {
            source = args.iter().chain(&flow.incoming[value]).fold(source, |all, &arg| all.join(sources[arg]));
        }
        std::mem::replace(&mut sources[value], source) != source
    });
    found
}
