//! The C entry points. Each is a safe function that checks its arguments in the specification's order and calls
//! `runtime`. `entry_points` lists them, and `ffi` turns their arguments and results into what C expects.

mod device;
mod entry_points;
mod ext;
mod ffi;
mod memory;
mod program;
mod queue;

pub use entry_points::dispatch_table;
