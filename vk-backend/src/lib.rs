//! Vulkan devices, memory, pipelines and command streams for compute work. It knows nothing of OpenCL.
//!
//! A [`Device`] has one stream of commands. [`Device::record`] adds to it and returns a [`Ticket`], which
//! [`Device::wait`] takes. Barriers follow from what commands read and write, and a resource may be dropped while
//! commands still use it.

mod adapter;
mod buffer;
mod capabilities;
mod clock;
mod copy;
mod device;
mod error;
mod features;
mod hazards;
mod image;
mod layout;
mod libraries;
mod memory;
mod pipeline;
mod profile;
mod quirks;
mod recorder;
mod shader_fma;
mod staging;
mod stream;
mod target;
mod transfer;

pub use adapter::{Adapter, Instance, adapters};
pub use ash::vk;
pub use buffer::Buffer;
pub use capabilities::{Capabilities, Identity, Kind};
pub use clock::Timer;
pub use copy::Place;
pub use device::{Device, Faults, is_exiting, on_exit, open_devices, settle_where};
pub use error::{Error, Result};
pub use hazards::Access;
pub use image::{Image, ImageDesc, Sampler, TexelView};
pub use layout::{Extent, HostPlace, Layout};
pub use libraries::driver_libraries;
pub use memory::Location;
pub use pipeline::{Descriptor, Pipeline, PipelineDesc};
pub use profile::Profile;
pub use quirks::Quirks;
pub use recorder::{Recorder, Recording};
pub use staging::{STAGING_BYTES, Staged};
pub use stream::{Ticket, new_timeline};
