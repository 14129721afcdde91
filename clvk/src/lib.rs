//! An OpenCL 3.0 driver that runs on Vulkan.

pub mod frontend;
