//! An OpenCL 3.1 driver that runs on Vulkan.
//!
//! `api` holds the C entry points, which check their arguments and call `runtime`. `frontend` runs Clang.

mod api;
pub mod check;
pub mod error;
pub mod frontend;
pub mod object;
pub mod runtime;
pub mod settings;
mod trace;

pub use api::dispatch_table;
