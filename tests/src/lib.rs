//! What the end-to-end tests, the demo and the benchmark share: OpenCL opened by name, small safe wrappers over it, and
//! a sandbox in which any complaint of the Vulkan validation layer or of `spirv-val` fails the test.
//!
//! A test starts with [`open`]. The wrappers panic on an error; to see the code, call through [`cl!`], [`create!`] or
//! [`info!`]. `docs/testing.md` lists the environment variables.

mod api;
mod child;
mod end_of_mapping;
mod objects;
mod paths;
mod sandbox;
mod session;
mod skip;

pub use api::{Code, ENTRY_POINTS, api, check, load, query, text};
pub use child::{Child, Output, in_child, run_with_limit};
pub use end_of_mapping::EndOfMapping;
pub use objects::{Arg, Event, Kernel, Local, Mem, Program, Queue};
pub use opencl_sys as sys;
pub use paths::{built, icd, repository};
pub use sandbox::Sandbox;
pub use session::{Cl, open, platform};
pub use skip::{have_tool, missing, skipped};
