//! The C entry points. Each is a safe function that checks its arguments in the specification's order and calls
//! `runtime`; `entry_points` lists them, and `boundary` turns their results into what C expects.

mod absent;
mod args;
mod boundary;
mod command_buffer;
mod context;
mod device;
mod entry_points;
mod event;
mod external;
mod flags;
mod image;
mod image_transfer;
mod info;
mod interop_info;
mod kernel;
mod kernel_info;
mod launch;
mod memory;
mod mutable_dispatch;
mod platform;
mod program;
mod property_list;
mod queue;
mod sampler;
mod semaphore;
mod spirv_queries;
mod svm;
mod transfer;

pub use entry_points::dispatch_table;
