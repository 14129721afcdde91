//! Creates the `VkDevice` with exactly what the adapter's capabilities list, so that the validation layer reports any
//! use of more.

use ash::{android, ext, khr, vk};
use shader_target::PerWidth;

use super::Adapter;
use super::queues::MAX_COMPUTE_QUEUES;
use super::shader_fma::{self, ShaderFmaFeatures};
use crate::error::Result;

pub(crate) fn create_device(adapter: &Adapter) -> Result<ash::Device> {
    let has = &adapter.capabilities;
    let core = vk::PhysicalDeviceFeatures::default()
        .robust_buffer_access(!has.device_addresses)
        .sparse_binding(has.max_buffer_bytes > has.max_allocation_bytes)
        .shader_int16(has.int16)
        .shader_int64(has.int64)
        .shader_float64(has.float64)
        .shader_storage_image_extended_formats(has.extended_image_formats)
        .shader_storage_image_read_without_format(has.image_read_without_format)
        .shader_storage_image_write_without_format(has.image_write_without_format);
    let mut storage16 = vk::PhysicalDevice16BitStorageFeatures::default().storage_buffer16_bit_access(has.storage16);
    let mut storage8 = vk::PhysicalDevice8BitStorageFeatures::default().storage_buffer8_bit_access(true);
    let mut timeline = vk::PhysicalDeviceTimelineSemaphoreFeatures::default().timeline_semaphore(true);
    let mut addresses = vk::PhysicalDeviceBufferDeviceAddressFeatures::default().buffer_device_address(true);
    let mut small =
        vk::PhysicalDeviceShaderFloat16Int8Features::default().shader_int8(has.int8).shader_float16(has.float16);
    let mut scalar = vk::PhysicalDeviceScalarBlockLayoutFeatures::default().scalar_block_layout(true);
    let mut atomics = vk::PhysicalDeviceShaderAtomicInt64Features::default()
        .shader_buffer_int64_atomics(true)
        .shader_shared_int64_atomics(has.shared_int64_atomics);
    let mut float_atomics =
        vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT::default().shader_buffer_float32_atomic_add(true);
    let mut model = vk::PhysicalDeviceVulkanMemoryModelFeatures::default()
        .vulkan_memory_model(true)
        .vulkan_memory_model_device_scope(true);
    let mut size_control = vk::PhysicalDeviceSubgroupSizeControlFeatures::default()
        .subgroup_size_control(true)
        .compute_full_subgroups(true);
    let mut extended =
        vk::PhysicalDeviceShaderSubgroupExtendedTypesFeatures::default().shader_subgroup_extended_types(true);
    let mut clock = vk::PhysicalDeviceShaderClockFeaturesKHR::default()
        .shader_subgroup_clock(has.subgroup_clock)
        .shader_device_clock(has.device_clock);
    let mut dots = vk::PhysicalDeviceShaderIntegerDotProductFeatures::default().shader_integer_dot_product(true);
    let mut statistics =
        vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default().pipeline_executable_info(true);
    let mut fma = ShaderFmaFeatures::new(has.fma);

    let mut extensions = Vec::new();
    let mut info = vk::DeviceCreateInfo::default().enabled_features(&core).push_next(&mut storage16);
    macro_rules! enable {
        ($($wanted:expr, $extension:expr $(, $features:ident)?;)*) => {
            $(if $wanted && adapter.has_extension($extension) {
                extensions.extend((!adapter.has_in_core($extension)).then_some($extension.as_ptr()));
                $(info = info.push_next(&mut $features);)?
            })*
        };
    }
    enable! {
        true, khr::portability_subset::NAME;
        has.timeline_semaphores, khr::timeline_semaphore::NAME, timeline;
        true, khr::shader_float_controls::NAME;
        has.storage8, khr::_8bit_storage::NAME, storage8;
        has.device_addresses, khr::buffer_device_address::NAME, addresses;
        has.int8 || has.float16, khr::shader_float16_int8::NAME, small;
        has.scalar_block_layout, ext::scalar_block_layout::NAME, scalar;
        has.int64_atomics, khr::shader_atomic_int64::NAME, atomics;
        has.float32_atomic_add, ext::shader_atomic_float::NAME, float_atomics;
        has.memory_model, khr::vulkan_memory_model::NAME, model;
        has.subgroup_size_control, ext::subgroup_size_control::NAME, size_control;
        has.subgroup_extended_types, khr::shader_subgroup_extended_types::NAME, extended;
        has.subgroup_clock || has.device_clock, khr::shader_clock::NAME, clock;
        has.fast_dot_products != Default::default(), khr::shader_integer_dot_product::NAME, dots;
        has.fma != PerWidth::NONE, shader_fma::NAME, fma;
        has.max_push_descriptors > 0, khr::push_descriptor::NAME;
        has.host_import_alignment.is_some(), ext::external_memory_host::NAME;
        has.pipeline_statistics, khr::pipeline_executable_properties::NAME, statistics;
        has.calibrated_timestamps, ext::calibrated_timestamps::NAME;
        true, khr::external_memory_fd::NAME;
        true, khr::external_semaphore_fd::NAME;
        true, khr::external_memory_win32::NAME;
        true, khr::external_semaphore_win32::NAME;
        true, ext::external_memory_dma_buf::NAME;
        true, ext::queue_family_foreign::NAME;
        true, android::external_memory_android_hardware_buffer::NAME;
    }

    let priorities = [1.0; MAX_COMPUTE_QUEUES as usize + 1];
    let describe = |(family, count): (u32, u32)| {
        vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&priorities[..count as usize])
    };
    let queues: Vec<_> = has.queues.counts().into_iter().map(describe).collect();
    let info = info.queue_create_infos(&queues).enabled_extension_names(&extensions);
    // SAFETY: `info` and its chain outlive the call, and name only what the physical device offers.
    Ok(unsafe { adapter.instance.raw.create_device(adapter.raw, &info, None) }?)
}
