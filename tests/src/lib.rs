//! What the end-to-end tests, the demo and the benchmark share: OpenCL opened by name, the wrappers of `test-kit`, and
//! a sandbox in which any complaint of the Vulkan validation layer or of `spirv-val` fails the test.
//!
//! A test starts with [`open`]. The wrappers panic on an error; to see the code, call through [`cl!`], [`create!`] or
//! [`info!`]. `docs/testing.md` lists the environment variables.

mod child;
mod end_of_mapping;
mod loader;
mod paths;
mod sandbox;
mod skip;
mod usage;

pub use child::{Child, in_child, run_with_limit};
pub use end_of_mapping::EndOfMapping;
pub use loader::{ENTRY_POINTS, load, load_in_sandbox, open, platform};
pub use opencl_sys as sys;
pub use paths::{built, icd, repository};
pub use sandbox::Sandbox;
pub use skip::{have_tool, missing, skipped};
pub use test_kit::*;
pub use usage::Usage;
