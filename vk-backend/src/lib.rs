//! Vulkan devices, memory, pipelines and command streams for compute work. It knows nothing of OpenCL.

mod adapter;
mod capabilities;
mod error;
mod quirks;

pub use adapter::{Adapter, Instance, adapters};
pub use ash::vk;
pub use capabilities::{Capabilities, Identity, Kind};
pub use error::{Error, Result};
pub use quirks::Quirks;
