//! Passes that make a kernel faster or smaller, and two tools that they share: `demote` and `peel`.

pub mod coalesce_accesses;
pub mod demote;
pub mod divide_by_constants;
pub mod fold_constant_loads;
pub mod fuse_multiply_add;
pub mod hoist_invariants;
pub mod if_conversion;
pub mod inline;
pub mod narrow_offsets;
pub mod peel;
pub mod promote_variables;
pub mod runtime_unroll;
pub mod share_indices;
pub mod specialize;
pub mod unroll;
pub mod value_numbering;
