//! Vulkan devices, memory, pipelines and command streams for compute work. It knows nothing of OpenCL.
//!
//! The modules are layers, and each imports only from those below it in this list:
//!
//! | Layer | Has |
//! |---|---|
//! | `stream` | recording and submitting commands, barriers, timers |
//! | `resource` | buffers, images and pipelines |
//! | `device` | an open device: its queues, timelines and memory |
//! | `adapter` | a physical device: its capabilities and quirks |
//!
//! A device has several [`Stream`]s. [`Stream::record`] adds commands to one and returns a [`Ticket`], which
//! [`Stream::wait`] takes. Within a stream, barriers follow from what commands read and write. Between streams there
//! is no order but the one that is asked for. A resource may be dropped while commands still use it.

mod adapter;
mod device;
mod error;
mod resource;
mod stream;

pub use adapter::capabilities::{Capabilities, Identity, Kind};
pub use adapter::libraries::driver_libraries;
pub use adapter::loader_log::loader_errors;
pub use adapter::memory_types::MemoryUsage;
pub use adapter::profile::Profile;
pub use adapter::quirks::Quirks;
pub use adapter::{Adapter, Instance, adapters};
pub use ash::vk;
pub use device::exit::{is_exiting, on_exit};
pub use device::pool::Reuse;
pub use device::samplers::Sampler;
pub use device::ticket::{Frontier, STREAMS, StreamId, Ticket};
pub use device::timeline::new_timeline;
pub use device::{Device, Faults};
pub use error::{Error, Result};
pub use resource::buffer::Buffer;
pub use resource::image::{Image, ImageDesc, TexelView};
pub use resource::layout::{Extent, Layout};
pub use resource::pipeline::{Pipeline, PipelineDesc};
pub use resource::region::{DeviceRegion, HostRegion};
pub use stream::dispatch::{Descriptor, Dispatch};
pub use stream::hazards::Access;
pub use stream::recorder::{Recorder, Recording};
pub use stream::set::{Streams, open_devices, settle_where};
pub use stream::staging::{STAGING_BYTES, Staged};
pub use stream::timer::{TimeFrom, Timer};
pub use stream::{Stream, Work};
