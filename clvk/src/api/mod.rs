//! The C entry points. Each is a safe function that checks its arguments in the specification's order and calls
//! `runtime`; `entry_points` lists them, and `boundary` turns their results into what C expects.

mod args;
mod boundary;
mod context;
mod device;
mod entry_points;
mod info;
mod platform;
mod program;

pub use entry_points::dispatch_table;
