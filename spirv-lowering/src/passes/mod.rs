//! Everything that is done to the IR between reading and writing.
//!
//! `table` lists the passes in order, and `runner` carries it out. A pass lies in one of six folders, each of
//! which imports only from those after it: `check`, `tiers`, `workarounds`, `legalize`, `memory`, `optimize`.

mod check;
mod legalize;
mod memory;
mod optimize;
mod pass;
mod runner;
mod table;
mod tiers;
mod workarounds;

pub use runner::{Cache, Runner};
pub use table::all_passes;

#[cfg(test)]
pub use pass::Environment;
