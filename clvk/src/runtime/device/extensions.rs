//! The extensions and optional OpenCL C features, each with the condition on which a device has it. The device's
//! other queries and the compiler's macros follow from these lists.

use interop::{HardwareBuffer, MemoryKind, SemaphoreKind};
use opencl_sys::cl_version;
use vk_backend::Adapter;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Named {
    pub name: &'static str,
    pub version: cl_version,
}

pub const fn version(major: u32, minor: u32, patch: u32) -> cl_version {
    major << 22 | minor << 12 | patch
}

const V1: cl_version = version(1, 0, 0);

pub(super) const ICD: Named = Named { name: "cl_khr_icd", version: V1 };

/// Whether the device falls short of the limits that OpenCL's full profile demands.
pub(super) fn is_embedded(adapter: &Adapter) -> bool {
    let limits = &adapter.capabilities.limits;
    let demands = [
        (limits.max_compute_shared_memory_size, 32_768),
        (limits.max_per_stage_descriptor_sampled_images, 128),
        (limits.max_per_stage_descriptor_storage_images, 64),
        (limits.max_image_dimension1_d.min(limits.max_image_dimension2_d), 16_384),
        (limits.max_image_dimension3_d, 2048),
        (limits.max_image_array_layers, 2048),
    ];
    demands.iter().any(|(limit, least)| limit < least)
}

pub(super) fn of_device(adapter: &Adapter) -> Vec<Named> {
    let has = &adapter.capabilities;
    let [opaque_memory, dma_buf] = [MemoryKind::OpaqueFd, MemoryKind::DmaBuf].map(|kind| kind.is_supported(adapter));
    let [opaque_semaphores, sync_files] =
        [SemaphoreKind::OpaqueFd, SemaphoreKind::SyncFd].map(|kind| kind.is_supported(adapter));
    let (host_import, hardware_buffers) = (has.host_import_alignment.is_some(), HardwareBuffer::is_supported(adapter));
    let table = [
        (ICD.name, ICD.version, true),
        ("cl_khr_3d_image_writes", V1, true),
        ("cl_khr_byte_addressable_store", V1, true),
        ("cl_khr_command_buffer", version(0, 9, 8), true),
        ("cl_khr_command_buffer_mutable_dispatch", version(0, 9, 5), true),
        ("cl_khr_create_command_queue", V1, true),
        ("cl_khr_depth_images", V1, true),
        ("cl_khr_device_uuid", V1, true),
        ("cl_khr_expect_assume", V1, true),
        ("cl_khr_extended_bit_ops", V1, true),
        ("cl_khr_extended_versioning", V1, true),
        ("cl_khr_external_memory", version(1, 0, 1), opaque_memory || dma_buf),
        ("cl_khr_external_memory_dma_buf", V1, dma_buf),
        ("cl_khr_external_memory_opaque_fd", V1, opaque_memory),
        ("cl_khr_external_semaphore", version(1, 0, 1), opaque_semaphores || sync_files),
        ("cl_khr_external_semaphore_opaque_fd", V1, opaque_semaphores),
        ("cl_khr_external_semaphore_sync_fd", V1, sync_files),
        ("cl_khr_fp16", V1, has.float16),
        ("cl_khr_fp64", V1, has.float64),
        ("cl_khr_global_int32_base_atomics", V1, true),
        ("cl_khr_global_int32_extended_atomics", V1, true),
        ("cl_khr_il_program", V1, true),
        ("cl_khr_image2d_from_buffer", V1, true),
        ("cl_khr_int64_base_atomics", V1, has.int64_atomics),
        ("cl_khr_int64_extended_atomics", V1, has.int64_atomics),
        ("cl_khr_integer_dot_product", version(2, 0, 0), true),
        ("cl_khr_kernel_clock", V1, has.device_clock || has.subgroup_clock),
        ("cl_khr_local_int32_base_atomics", V1, true),
        ("cl_khr_local_int32_extended_atomics", V1, true),
        ("cl_khr_pci_bus_info", V1, adapter.identity.pci_address.is_some()),
        ("cl_khr_spirv_linkonce_odr", V1, true),
        ("cl_khr_spirv_no_integer_wrap_decoration", V1, true),
        ("cl_khr_spirv_queries", V1, true),
        ("cl_khr_subgroup_ballot", V1, has.subgroups),
        ("cl_khr_subgroup_clustered_reduce", V1, has.subgroups),
        ("cl_khr_subgroup_extended_types", V1, has.subgroups),
        ("cl_khr_subgroup_non_uniform_arithmetic", V1, has.subgroups),
        ("cl_khr_subgroup_non_uniform_vote", V1, has.subgroups),
        ("cl_khr_subgroup_rotate", V1, has.subgroups),
        ("cl_khr_subgroup_shuffle", V1, has.subgroups),
        ("cl_khr_subgroup_shuffle_relative", V1, has.subgroups),
        ("cl_khr_subgroups", V1, has.subgroups && adapter.quirks.independent_subgroups),
        ("cl_khr_semaphore", V1, true),
        ("cl_khr_suggested_local_work_size", V1, true),
        ("cles_khr_int64", V1, is_embedded(adapter)),
        ("cl_ext_buffer_device_address", version(1, 0, 2), has.device_addresses),
        ("cl_ext_float_atomics", V1, true),
        ("cl_ext_cxx_for_opencl", V1, true),
        ("cl_ext_immutable_memory_objects", V1, true),
        ("cl_arm_import_memory", version(1, 1, 0), host_import || dma_buf || hardware_buffers),
        ("cl_arm_import_memory_android_hardware_buffer", version(1, 1, 0), hardware_buffers),
        ("cl_arm_import_memory_dma_buf", version(1, 1, 0), dma_buf),
        ("cl_arm_import_memory_host", version(1, 1, 0), host_import),
        ("cl_intel_required_subgroup_size", V1, has.subgroups),
        ("cl_intel_subgroups", V1, has.subgroups),
        ("cl_intel_subgroups_char", V1, has.subgroups),
        ("cl_intel_subgroups_short", V1, has.subgroups),
    ];
    table.into_iter().filter(|row| row.2).map(|(name, version, _)| Named { name, version }).collect()
}

pub(super) fn c_features(adapter: &Adapter) -> Vec<Named> {
    let has = &adapter.capabilities;
    let double_atomics = has.float64 && has.int64_atomics;
    let table = [
        ("__opencl_c_3d_image_writes", true),
        ("__opencl_c_atomic_order_acq_rel", true),
        ("__opencl_c_atomic_order_seq_cst", true),
        ("__opencl_c_atomic_scope_all_devices", true),
        ("__opencl_c_atomic_scope_device", true),
        ("__opencl_c_ext_fp32_global_atomic_add", true),
        ("__opencl_c_ext_fp32_global_atomic_min_max", true),
        ("__opencl_c_ext_fp32_local_atomic_add", true),
        ("__opencl_c_ext_fp32_local_atomic_min_max", true),
        ("__opencl_c_ext_fp64_global_atomic_add", double_atomics),
        ("__opencl_c_ext_fp64_global_atomic_min_max", double_atomics),
        ("__opencl_c_ext_fp64_local_atomic_add", double_atomics),
        ("__opencl_c_ext_fp64_local_atomic_min_max", double_atomics),
        ("__opencl_c_fp64", has.float64),
        ("__opencl_c_generic_address_space", true),
        ("__opencl_c_images", true),
        ("__opencl_c_int64", true),
        ("__opencl_c_integer_dot_product_input_4x8bit", true),
        ("__opencl_c_integer_dot_product_input_4x8bit_packed", true),
        ("__opencl_c_kernel_clock_scope_device", has.device_clock),
        ("__opencl_c_kernel_clock_scope_sub_group", has.device_clock || has.subgroup_clock),
        ("__opencl_c_kernel_clock_scope_work_group", has.device_clock),
        ("__opencl_c_program_scope_global_variables", true),
        ("__opencl_c_read_write_images", true),
        ("__opencl_c_subgroups", has.subgroups),
        ("__opencl_c_work_group_collective_functions", true),
    ];
    table.into_iter().filter(|row| row.1).map(|(name, _)| Named { name, version: version(3, 0, 0) }).collect()
}
