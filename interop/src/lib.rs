//! Imports and exports memory and semaphores, for a `vk_backend` device that works with other Vulkan programs.
//!
//! Imports borrow their handle, so the caller decides what becomes of it. Vulkan gets a duplicate of a descriptor.

mod android;
mod descriptor;
mod export;
mod memory;
mod relay;
mod semaphore;

pub use android::HardwareBuffer;
pub use export::{Exported, export_buffer, export_image};
pub use memory::{Direction, MemoryKind, Shared, import_buffer, import_image};
pub use relay::{Arrival, Relay};
pub use semaphore::{Semaphore, SemaphoreKind};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The handle is not what it was said to be, or is too small.
    #[error("{0}")]
    Handle(String),
    #[error(transparent)]
    Device(#[from] vk_backend::Error),
}

impl From<ash::vk::Result> for Error {
    fn from(result: ash::vk::Result) -> Self {
        Self::Device(result.into())
    }
}

type Result<T, E = Error> = std::result::Result<T, E>;
