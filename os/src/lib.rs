//! What a library must do to live in another program's process. It knows nothing of OpenCL or Vulkan.

pub mod exit_handlers;
pub mod float_mode;
pub mod fork;
pub mod libraries;
pub mod signals;
