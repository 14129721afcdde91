//! Passes that make a kernel faster or smaller, and the tools that they use: `demote`, `peel` and `predicate`.

pub mod align_accesses;
pub mod coalesce_accesses;
pub mod demote;
pub mod divide_by_constants;
pub mod divide_by_invariants;
pub mod fold_constant_loads;
pub mod funnel_rotates;
pub mod fuse_multiply_add;
pub mod hoist_arithmetic;
pub mod hoist_invariants;
pub mod hoist_loads;
pub mod if_conversion;
pub mod inline;
pub mod narrow_offsets;
pub mod peel;
mod predicate;
pub mod promote_accumulators;
pub mod promote_variables;
pub mod runtime_unroll;
pub mod scalarize_arrays;
pub mod select_majorities;
pub mod share_bodies;
pub mod share_indices;
pub mod specialize;
pub mod thread_exits;
pub mod unroll;
pub mod value_numbering;
