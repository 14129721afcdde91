//! Entry points and queries of extensions, a file for each.

pub mod absent;
pub mod command_buffer;
pub mod egl;
pub mod external;
pub mod gl;
pub mod image_requirements;
pub mod interop_info;
pub mod motion;
pub mod mutable_dispatch;
pub mod nvidia;
pub mod semaphore;
pub mod spirv_queries;
pub mod usm;
