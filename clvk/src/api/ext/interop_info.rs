//! The device and platform queries of the semaphore, external memory and command buffer extensions.

use opencl_sys::*;

use crate::api::ext::command_buffer;
use crate::api::ext::external;
use crate::api::ext::semaphore;
use crate::api::ffi::info::Info;
use crate::runtime::device::{Device, platform};

pub fn of_device(device: &Device, name: cl_uint) -> Option<Info> {
    Some(match name {
        CL_DEVICE_SEMAPHORE_TYPES_KHR => Info::of(CL_SEMAPHORE_TYPE_BINARY_KHR),
        CL_DEVICE_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR => Info::list(&semaphore::import_types(device)),
        CL_DEVICE_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR => Info::list(&semaphore::export_types(device)),
        CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR => Info::list(&external::handle_types(device)),
        CL_DEVICE_EXTERNAL_MEMORY_IMPORT_ASSUME_LINEAR_IMAGES_HANDLE_TYPES_KHR => Info::list(
            external::handle_types(device)
                .into_iter()
                .find(|&kind| kind == CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR)
                .as_slice(),
        ),
        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => {
            Info::of(CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR | CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR)
        }
        CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => {
            Info::of(CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        }
        CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => Info::of::<cl_command_queue_properties>(0),
        CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR => Info::of(command_buffer::UPDATABLE_FIELDS),
        _ => return None,
    })
}

pub fn of_platform(name: cl_uint) -> Option<Info> {
    let common = |of_device: fn(&Device) -> Vec<cl_uint>| {
        let lists = platform::get().devices().map(|device| of_device(device));
        Info::list(
            &lists.reduce(|all, list| all.into_iter().filter(|kind| list.contains(kind)).collect()).unwrap_or_default(),
        )
    };
    Some(match name {
        CL_PLATFORM_SEMAPHORE_TYPES_KHR => Info::of(CL_SEMAPHORE_TYPE_BINARY_KHR),
        CL_PLATFORM_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR => common(semaphore::import_types),
        CL_PLATFORM_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR => common(semaphore::export_types),
        CL_PLATFORM_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR => common(external::handle_types),
        _ => return None,
    })
}
