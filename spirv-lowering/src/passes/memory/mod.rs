//! Passes that map OpenCL's memory, and the order of accesses to it, onto Vulkan's.

pub mod address_scratch;
mod arrays;
pub mod cell;
pub mod forward_arguments;
mod frames;
pub mod lay_out_memory;
pub mod lay_out_parameters;
pub mod lockstep;
pub mod look_up_addresses;
mod overlay;
mod private_arrays;
pub mod sequential_consistency;
mod straddle;
pub mod vectorize_local_arrays;
pub mod widen_barriers;
