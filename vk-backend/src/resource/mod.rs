//! What commands work on. Each resource is freed, or kept for reuse, once the commands that use it have finished.

pub mod buffer;
mod host_access;
pub mod image;
pub mod layout;
pub mod pipeline;
pub mod region;
mod sparse;
