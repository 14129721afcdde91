//! Passes that map OpenCL's memory, and the order of accesses to it, onto Vulkan's.

mod arrays;
pub mod cell;
pub mod lay_out_memory;
pub mod lay_out_parameters;
pub mod lockstep;
pub mod sequential_consistency;
mod straddle;
pub mod vectorize_local_arrays;
