//! The ways in which a call into this crate fails.

use ash::vk;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the Vulkan driver is out of host memory")]
    OutOfHostMemory,
    #[error("the device is out of memory")]
    OutOfDeviceMemory,
    #[error("the device was lost")]
    DeviceLost,
    #[error("{0}")]
    Unsupported(String),
    #[error("Vulkan reported {0:?}")]
    Vulkan(vk::Result),
}

pub type Result<T> = std::result::Result<T, Error>;

impl From<vk::Result> for Error {
    fn from(result: vk::Result) -> Self {
        match result {
            vk::Result::ERROR_OUT_OF_HOST_MEMORY | vk::Result::ERROR_MEMORY_MAP_FAILED => Self::OutOfHostMemory,
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY | vk::Result::ERROR_TOO_MANY_OBJECTS => Self::OutOfDeviceMemory,
            vk::Result::ERROR_DEVICE_LOST => Self::DeviceLost,
            other => Self::Vulkan(other),
        }
    }
}

impl From<gpu_allocator::AllocationError> for Error {
    fn from(error: gpu_allocator::AllocationError) -> Self {
        match error {
            gpu_allocator::AllocationError::OutOfMemory | gpu_allocator::AllocationError::FailedToMap(_) => {
                Self::OutOfDeviceMemory
            }
            other => Self::Unsupported(other.to_string()),
        }
    }
}
