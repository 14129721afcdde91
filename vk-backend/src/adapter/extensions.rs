//! What a physical device offers as an extension, or as a part of its version of Vulkan.

use std::ffi::{CStr, CString};

use ash::{android, ext, khr, vk};

use crate::error::Result;

/// The newest version of Vulkan that this crate asks for.
pub(crate) const NEWEST_VERSION: u32 = vk::API_VERSION_1_3;

/// A driver need not list an extension that its version includes. The feature structures stay the same.
const PROMOTED: [(&CStr, u32); 13] = [
    (khr::_8bit_storage::NAME, vk::API_VERSION_1_2),
    (khr::buffer_device_address::NAME, vk::API_VERSION_1_2),
    (khr::driver_properties::NAME, vk::API_VERSION_1_2),
    (khr::shader_atomic_int64::NAME, vk::API_VERSION_1_2),
    (khr::shader_float16_int8::NAME, vk::API_VERSION_1_2),
    (khr::shader_float_controls::NAME, vk::API_VERSION_1_2),
    (khr::shader_subgroup_extended_types::NAME, vk::API_VERSION_1_2),
    (khr::timeline_semaphore::NAME, vk::API_VERSION_1_2),
    (khr::vulkan_memory_model::NAME, vk::API_VERSION_1_2),
    (ext::scalar_block_layout::NAME, vk::API_VERSION_1_2),
    (khr::maintenance4::NAME, vk::API_VERSION_1_3),
    (khr::shader_integer_dot_product::NAME, vk::API_VERSION_1_3),
    (ext::subgroup_size_control::NAME, vk::API_VERSION_1_3),
];

#[derive(Clone)]
pub(crate) struct Extensions {
    listed: Vec<CString>,
    /// The lower of the instance's version and the device's.
    version: u32,
}

impl Extensions {
    pub(crate) fn of(instance: &ash::Instance, instance_version: u32, device: vk::PhysicalDevice) -> Result<Self> {
        // SAFETY: the device belongs to the instance.
        let (offered, properties) = unsafe {
            (instance.enumerate_device_extension_properties(device)?, instance.get_physical_device_properties(device))
        };
        let mut listed: Vec<CString> =
            offered.iter().filter_map(|extension| extension.extension_name_as_c_str().ok()).map(Into::into).collect();
        // Lavapipe 25.0 lists this on any Linux. It is of use only where Android's library is there to describe a buffer.
        let hardware_buffers = android::external_memory_android_hardware_buffer::NAME;
        // SAFETY: the library's initialisers are fit to run in any process.
        let has_android = || unsafe { libloading::Library::new("libnativewindow.so") }.is_ok();
        listed.retain(|name| name.as_c_str() != hardware_buffers || has_android());
        Ok(Self { listed, version: properties.api_version.min(instance_version) })
    }

    pub(crate) fn has(&self, name: &CStr) -> bool {
        self.is_core(name) || self.listed.iter().any(|listed| listed.as_c_str() == name)
    }

    /// If so, the extension need not be enabled, and its functions have no suffix.
    pub(crate) fn is_core(&self, name: &CStr) -> bool {
        PROMOTED.iter().any(|&(promoted, version)| promoted == name && version <= self.version)
    }
}
