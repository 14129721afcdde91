//! Facts about a function that passes compute when they need them. Nothing here changes the IR.
//!
//! The control-flow graph, dominators and known bits are in [`crate::ir`], because its builder and verifier use them.

mod alignment;
mod chained_indices;
mod divergence;
mod flow;
mod loops;
mod plain_loop;
mod provenance;
mod trip_count;

pub use alignment::{Alignments, low_zeros};
pub use chained_indices::chained_indices;
pub use divergence::{NestedOrder, divergent_blocks};
pub use flow::Flow;
pub use loops::Loops;
pub use plain_loop::PlainLoop;
pub use provenance::{Pointee, Provenance};
pub use trip_count::{SMALL_ARRAY_ELEMENTS, TripCounter, short_loops};
