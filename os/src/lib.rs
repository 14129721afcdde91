//! What depends on the operating system: pages, clocks, threads, and living in another program's process. It knows
//! nothing of OpenCL or Vulkan.

pub mod c_output;
pub mod child;
pub mod clock;
pub mod exit_handlers;
pub mod files;
pub mod float_mode;
pub mod fork;
pub mod hardware;
pub mod libraries;
pub mod moment;
pub mod pages;
pub mod signals;
pub mod threads;
