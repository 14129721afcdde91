//! Passes that replace what Vulkan, or this device, cannot express with what it can.

pub mod emulate_denormals;
pub mod lock_local_atomics;
pub mod make_reducible;
pub mod resize_subgroups;
pub mod split_int64;
pub mod widen_accesses;
pub mod widen_integers;
