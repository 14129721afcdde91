//! The abilities of a device on which its extensions depend.

use interop::{HardwareBuffer, MemoryKind, SemaphoreKind};
use vk_backend::Adapter;

use super::identity::ReportedIdentity;

pub struct Support {
    pub halves: bool,
    pub doubles: bool,
    pub int64_atomics: bool,
    pub independent_subgroups: bool,
    pub subgroup_clock: bool,
    pub device_clock: bool,
    pub device_addresses: bool,
    pub host_import: bool,
    pub opaque_memory: bool,
    pub dma_buf: bool,
    pub win32_memory: bool,
    pub hardware_buffers: bool,
    pub opaque_semaphores: bool,
    pub sync_files: bool,
    pub win32_semaphores: bool,
    pub pci_address: bool,
    /// The device falls short of the limits that OpenCL's full profile demands.
    pub is_embedded: bool,
    pub nvidia_identity: bool,
}

impl Support {
    /// A device that has everything, and no vendor.
    pub const EVERYTHING: Self = Self {
        halves: true,
        doubles: true,
        int64_atomics: true,
        independent_subgroups: true,
        subgroup_clock: true,
        device_clock: true,
        device_addresses: true,
        host_import: true,
        opaque_memory: true,
        dma_buf: true,
        win32_memory: true,
        hardware_buffers: true,
        opaque_semaphores: true,
        sync_files: true,
        win32_semaphores: true,
        pci_address: true,
        is_embedded: false,
        nvidia_identity: false,
    };

    pub(super) fn of(adapter: &Adapter, identity: &ReportedIdentity) -> Self {
        let (has, limits) = (&adapter.capabilities, &adapter.capabilities.limits);
        let full_profile = [
            (limits.max_compute_shared_memory_size, 32_768),
            (limits.max_per_stage_descriptor_sampled_images, 128),
            (limits.max_per_stage_descriptor_storage_images, 64),
            (limits.max_image_dimension1_d.min(limits.max_image_dimension2_d), 16_384),
            (limits.max_image_dimension3_d, 2048),
            (limits.max_image_array_layers, 2048),
        ];
        Self {
            halves: has.float16,
            doubles: has.float64,
            int64_atomics: has.int64_atomics,
            independent_subgroups: adapter.quirks.independent_subgroups
                && has.subgroups
                && has.forced_subgroup_size.is_none(),
            subgroup_clock: has.subgroup_clock,
            device_clock: has.device_clock,
            device_addresses: has.device_addresses,
            host_import: has.host_import_alignment.is_some(),
            opaque_memory: MemoryKind::OpaqueFd.is_supported(adapter),
            dma_buf: MemoryKind::DmaBuf.is_supported(adapter),
            win32_memory: MemoryKind::OpaqueWin32.is_supported(adapter),
            hardware_buffers: HardwareBuffer::is_supported(adapter),
            opaque_semaphores: SemaphoreKind::OpaqueFd.is_supported(adapter),
            sync_files: SemaphoreKind::SyncFd.is_supported(adapter),
            win32_semaphores: SemaphoreKind::OpaqueWin32.is_supported(adapter),
            pci_address: adapter.identity.pci_address.is_some(),
            is_embedded: full_profile.iter().any(|(limit, least)| limit < least),
            nvidia_identity: identity.is_nvidia(),
        }
    }
}
