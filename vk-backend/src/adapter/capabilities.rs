//! What a physical device is and what it offers, read from Vulkan's features and properties.

use std::ffi::CStr;

use ash::{amd, arm, ext, khr, nv, vk};
use shader_target::{FloatControl, PerWidth, SharedPointers};

use super::extensions::Extensions;
use super::hardware;
use super::queues::QueuePlan;
use super::shader_fma::{self, ShaderFmaFeatures};

/// The order of the variants is the order in which devices are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Discrete,
    Integrated,
    Other,
    Software,
}

#[derive(Clone, Debug)]
pub struct Identity {
    pub name: String,
    pub kind: Kind,
    pub vendor_id: u32,
    pub api_version: u32,
    pub driver_id: vk::DriverId,
    pub driver_version: u32,
    /// The driver's name and version, for people.
    pub driver: String,
    pub device_uuid: [u8; 16],
    pub driver_uuid: [u8; 16],
    /// On Windows, the adapter's locally unique identifier and the mask of this device's node in it.
    pub luid: Option<([u8; 8], u32)>,
    pub pipeline_cache_uuid: [u8; 16],
    /// Domain, bus, device and function.
    pub pci_address: Option<[u32; 4]>,
}

#[derive(Clone, Debug, Default)]
pub struct Capabilities {
    pub limits: vk::PhysicalDeviceLimits,
    pub queues: QueuePlan,
    /// The system resets the device when one submission runs for longer than this.
    pub watchdog: Option<std::time::Duration>,
    pub calibrated_timestamps: bool,
    /// The driver says how many registers a pipeline needs, and the like.
    pub pipeline_statistics: bool,
    pub compute_units: u32,
    /// About how many work-items the device runs at once.
    pub resident_items: u64,
    /// NVIDIA's version of the hardware, if Vulkan tells it.
    pub compute_capability: Option<[u32; 2]>,
    /// The size of the largest device-local heap.
    pub memory_bytes: u64,
    /// The largest `VkDeviceMemory`.
    pub max_allocation_bytes: u64,
    /// The largest buffer. If that is more, a large buffer is bound to several allocations.
    pub max_buffer_bytes: u64,
    pub sparse_binding: bool,
    /// The host reaches the device's memory at full speed, so nothing needs staging.
    pub unified_memory: bool,
    /// The alignment at which host memory can be imported.
    pub host_import_alignment: Option<u64>,
    pub timeline_semaphores: bool,
    pub device_addresses: bool,
    pub shared_pointers: SharedPointers,
    /// 0 where descriptors cannot be pushed.
    pub max_push_descriptors: u32,
    pub int8: bool,
    pub int16: bool,
    pub int64: bool,
    pub float16: bool,
    pub float64: bool,
    pub storage8: bool,
    pub storage16: bool,
    pub scalar_block_layout: bool,
    /// On buffers.
    pub int64_atomics: bool,
    pub shared_int64_atomics: bool,
    /// On buffers.
    pub float32_atomic_add: bool,
    pub memory_model: bool,
    pub preserve_special_values: PerWidth,
    pub preserve_denormals: FloatControl,
    pub round_to_nearest: FloatControl,
    /// `VK_KHR_shader_fma`.
    pub fma: PerWidth,
    pub extended_image_formats: bool,
    pub image_read_without_format: bool,
    pub image_write_without_format: bool,
    /// The usual size of a sub-group.
    pub subgroup_size: u32,
    /// Sub-groups always have that size, and the basic, vote, ballot, arithmetic and shuffle operations.
    pub subgroups: bool,
    /// The driver picks among several sizes unless a pipeline asks for one.
    pub subgroup_size_varies: bool,
    /// A pipeline can ask for that size, and for full sub-groups.
    pub subgroup_size_control: bool,
    /// The sizes that it can ask for.
    pub subgroup_sizes: Option<shader_target::SubgroupSizeControl>,
    /// The size that kernels are to see in place of the usual one.
    pub forced_subgroup_size: Option<u32>,
    pub subgroup_extended_types: bool,
    pub fast_dot_products: shader_target::DotProducts,
    pub subgroup_clock: bool,
    pub device_clock: bool,
}

impl Capabilities {
    /// Lowers the limits on a work-group and on each of its sides to `most` work-items.
    pub(crate) fn limit_work_group_size(&mut self, most: u32) {
        let limits = &mut self.limits;
        limits.max_compute_work_group_invocations = limits.max_compute_work_group_invocations.min(most);
        limits.max_compute_work_group_size = limits.max_compute_work_group_size.map(|side| side.min(most));
    }

    pub fn limit_allocations(&mut self, bytes: u64) {
        self.max_allocation_bytes = self.max_allocation_bytes.min(bytes);
        self.max_buffer_bytes = self.max_buffer_bytes.min(bytes);
    }
}

/// Chains each structure onto `$head` if the device has the extension that defines it.
macro_rules! chain {
    ($head:ident, $has:expr, $($extension:expr => $part:expr,)*) => {
        $(if $has($extension) {
            $head = $head.push_next(&mut $part);
        })*
    };
}

pub(crate) fn query(
    instance: &ash::Instance,
    device: vk::PhysicalDevice,
    extensions: &Extensions,
) -> (Identity, Capabilities) {
    let has = |name: &CStr| extensions.has(name);
    // SAFETY: the device belongs to the instance.
    let basic = unsafe { instance.get_physical_device_properties(device) };
    let mut identity = Identity {
        name: text(basic.device_name_as_c_str().ok()),
        kind: match basic.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => Kind::Discrete,
            vk::PhysicalDeviceType::INTEGRATED_GPU => Kind::Integrated,
            vk::PhysicalDeviceType::CPU => Kind::Software,
            _ => Kind::Other,
        },
        vendor_id: basic.vendor_id,
        api_version: basic.api_version,
        driver_id: vk::DriverId::default(),
        driver_version: basic.driver_version,
        driver: String::new(),
        device_uuid: [0; 16],
        driver_uuid: [0; 16],
        luid: None,
        pipeline_cache_uuid: basic.pipeline_cache_uuid,
        pci_address: None,
    };
    let mut capabilities = Capabilities { limits: basic.limits, ..Default::default() };
    if basic.api_version >= vk::API_VERSION_1_1 {
        read_features(instance, device, &has, &mut capabilities);
        read_memory_and_queues(instance, device, &has, identity.kind, &mut capabilities);
        read_properties(instance, device, &has, &mut identity, &mut capabilities);
    }
    (identity, capabilities)
}

fn text(name: Option<&CStr>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

fn on(flag: vk::Bool32) -> bool {
    flag != vk::FALSE
}

fn read_features(
    instance: &ash::Instance,
    device: vk::PhysicalDevice,
    has: &dyn Fn(&CStr) -> bool,
    out: &mut Capabilities,
) {
    let mut storage16 = vk::PhysicalDevice16BitStorageFeatures::default();
    let mut storage8 = vk::PhysicalDevice8BitStorageFeatures::default();
    let mut timeline = vk::PhysicalDeviceTimelineSemaphoreFeatures::default();
    let mut addresses = vk::PhysicalDeviceBufferDeviceAddressFeatures::default();
    let mut small = vk::PhysicalDeviceShaderFloat16Int8Features::default();
    let mut scalar = vk::PhysicalDeviceScalarBlockLayoutFeatures::default();
    let mut atomics = vk::PhysicalDeviceShaderAtomicInt64Features::default();
    let mut float_atomics = vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT::default();
    let mut model = vk::PhysicalDeviceVulkanMemoryModelFeatures::default();
    let mut size_control = vk::PhysicalDeviceSubgroupSizeControlFeatures::default();
    let mut extended = vk::PhysicalDeviceShaderSubgroupExtendedTypesFeatures::default();
    let mut clock = vk::PhysicalDeviceShaderClockFeaturesKHR::default();
    let mut fma = ShaderFmaFeatures::new(PerWidth::NONE);
    let mut all = vk::PhysicalDeviceFeatures2::default().push_next(&mut storage16);
    chain!(all, has,
        khr::_8bit_storage::NAME => storage8,
        khr::timeline_semaphore::NAME => timeline,
        khr::buffer_device_address::NAME => addresses,
        khr::shader_float16_int8::NAME => small,
        ext::scalar_block_layout::NAME => scalar,
        khr::shader_atomic_int64::NAME => atomics,
        ext::shader_atomic_float::NAME => float_atomics,
        khr::vulkan_memory_model::NAME => model,
        ext::subgroup_size_control::NAME => size_control,
        khr::shader_subgroup_extended_types::NAME => extended,
        khr::shader_clock::NAME => clock,
        shader_fma::NAME => fma,
    );
    // SAFETY: the device belongs to the instance, and knows every structure in the chain.
    unsafe { instance.get_physical_device_features2(device, &mut all) };
    let core = all.features;

    out.timeline_semaphores = on(timeline.timeline_semaphore);
    out.device_addresses = on(addresses.buffer_device_address);
    out.sparse_binding = on(core.sparse_binding);
    out.int8 = on(small.shader_int8);
    out.int16 = on(core.shader_int16);
    out.int64 = on(core.shader_int64);
    out.float16 = on(small.shader_float16);
    out.float64 = on(core.shader_float64);
    out.storage8 = on(storage8.storage_buffer8_bit_access);
    out.storage16 = on(storage16.storage_buffer16_bit_access);
    out.scalar_block_layout = on(scalar.scalar_block_layout);
    out.int64_atomics = on(atomics.shader_buffer_int64_atomics);
    out.shared_int64_atomics = out.int64_atomics && on(atomics.shader_shared_int64_atomics);
    out.float32_atomic_add = on(float_atomics.shader_buffer_float32_atomic_add);
    out.fma = fma.widths();
    out.memory_model = on(model.vulkan_memory_model) && on(model.vulkan_memory_model_device_scope);
    out.extended_image_formats = on(core.shader_storage_image_extended_formats);
    out.image_read_without_format = on(core.shader_storage_image_read_without_format);
    out.image_write_without_format = on(core.shader_storage_image_write_without_format);
    out.subgroup_size_control = on(size_control.subgroup_size_control) && on(size_control.compute_full_subgroups);
    out.subgroup_extended_types = on(extended.shader_subgroup_extended_types);
    out.subgroup_clock = on(clock.shader_subgroup_clock);
    out.device_clock = on(clock.shader_device_clock);
    out.pipeline_statistics = has(khr::pipeline_executable_properties::NAME);
    out.calibrated_timestamps = has(ext::calibrated_timestamps::NAME);
}

fn read_memory_and_queues(
    instance: &ash::Instance,
    device: vk::PhysicalDevice,
    has: &dyn Fn(&CStr) -> bool,
    kind: Kind,
    out: &mut Capabilities,
) {
    // SAFETY: the device belongs to the instance.
    let (memory, families) = unsafe {
        (
            instance.get_physical_device_memory_properties(device),
            instance.get_physical_device_queue_family_properties(device),
        )
    };
    let local = memory.memory_heaps_as_slice().iter().filter(|h| h.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
    out.memory_bytes = local.map(|heap| heap.size).max().unwrap_or(0);
    out.unified_memory = matches!(kind, Kind::Integrated | Kind::Software);
    let shares_semaphores = has(khr::external_semaphore_fd::NAME) || has(khr::external_semaphore_win32::NAME);
    out.queues = QueuePlan::new(&families, shares_semaphores);
    out.sparse_binding &= out.queues.binds_sparse_memory;
}

fn read_properties(
    instance: &ash::Instance,
    device: vk::PhysicalDevice,
    has: &dyn Fn(&CStr) -> bool,
    identity: &mut Identity,
    out: &mut Capabilities,
) {
    let mut ids = vk::PhysicalDeviceIDProperties::default();
    let mut subgroup = vk::PhysicalDeviceSubgroupProperties::default();
    let mut allocation = vk::PhysicalDeviceMaintenance3Properties::default();
    let mut buffer = vk::PhysicalDeviceMaintenance4Properties::default().max_buffer_size(u64::MAX);
    let mut driver = vk::PhysicalDeviceDriverProperties::default();
    let mut pci = vk::PhysicalDevicePCIBusInfoPropertiesEXT::default();
    let mut floats = vk::PhysicalDeviceFloatControlsProperties::default();
    let mut push = vk::PhysicalDevicePushDescriptorPropertiesKHR::default();
    let mut import = vk::PhysicalDeviceExternalMemoryHostPropertiesEXT::default();
    let mut sizes = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
    let mut dots = vk::PhysicalDeviceShaderIntegerDotProductProperties::default();
    let mut nvidia = vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV::default();
    let mut cuda = vk::PhysicalDeviceCudaKernelLaunchPropertiesNV::default();
    let mut drm = vk::PhysicalDeviceDrmPropertiesEXT::default();
    let mut radeon = vk::PhysicalDeviceShaderCoreProperties2AMD::default();
    let mut mali = vk::PhysicalDeviceShaderCoreBuiltinsPropertiesARM::default();
    let mut all = vk::PhysicalDeviceProperties2::default()
        .push_next(&mut ids)
        .push_next(&mut subgroup)
        .push_next(&mut allocation);
    chain!(all, has,
        khr::maintenance4::NAME => buffer,
        khr::driver_properties::NAME => driver,
        ext::pci_bus_info::NAME => pci,
        khr::shader_float_controls::NAME => floats,
        khr::push_descriptor::NAME => push,
        ext::external_memory_host::NAME => import,
        ext::subgroup_size_control::NAME => sizes,
        khr::shader_integer_dot_product::NAME => dots,
        nv::shader_sm_builtins::NAME => nvidia,
        nv::cuda_kernel_launch::NAME => cuda,
        ext::physical_device_drm::NAME => drm,
        amd::shader_core_properties2::NAME => radeon,
        arm::shader_core_builtins::NAME => mali,
    );
    // SAFETY: the device belongs to the instance, and knows every structure in the chain.
    unsafe { instance.get_physical_device_properties2(device, &mut all) };

    identity.driver_id = driver.driver_id;
    identity.driver = [driver.driver_name_as_c_str().ok(), driver.driver_info_as_c_str().ok()].map(text).join(" ");
    identity.device_uuid = ids.device_uuid;
    identity.driver_uuid = ids.driver_uuid;
    identity.luid = on(ids.device_luid_valid).then_some((ids.device_luid, ids.device_node_mask));
    identity.pci_address =
        has(ext::pci_bus_info::NAME).then_some([pci.pci_domain, pci.pci_bus, pci.pci_device, pci.pci_function]);

    let told = nvidia.shader_sm_count.max(radeon.active_compute_unit_count).max(mali.shader_core_count);
    let render_node = on(drm.has_render).then_some(drm.render_minor as u32);
    out.compute_units = if told > 0 { told } else { hardware::compute_units(identity, render_node).unwrap_or(1) };
    out.resident_items = u64::from(out.compute_units) * u64::from(hardware::items_per_unit(identity));
    out.compute_capability =
        (cuda.compute_capability_major > 0).then_some([cuda.compute_capability_major, cuda.compute_capability_minor]);
    out.watchdog = hardware::watchdog(identity);
    out.max_allocation_bytes = allocation.max_memory_allocation_size.min(buffer.max_buffer_size).min(out.memory_bytes);
    // A quarter of the memory is the least that OpenCL once demanded, and what applications still expect.
    let sparse_bytes = (out.memory_bytes / 4).min(buffer.max_buffer_size).min(out.limits.sparse_address_space_size);
    let may_be_sparse = out.sparse_binding && !out.unified_memory;
    out.max_buffer_bytes = out.max_allocation_bytes.max(if may_be_sparse { sparse_bytes } else { 0 });
    out.max_push_descriptors = push.max_push_descriptors;
    out.host_import_alignment = Some(import.min_imported_host_pointer_alignment).filter(|&alignment| alignment != 0);

    out.preserve_special_values = [
        floats.shader_signed_zero_inf_nan_preserve_float16,
        floats.shader_signed_zero_inf_nan_preserve_float32,
        floats.shader_signed_zero_inf_nan_preserve_float64,
    ]
    .map(on)
    .into();
    out.preserve_denormals = float_control(
        floats.denorm_behavior_independence,
        [
            floats.shader_denorm_preserve_float16,
            floats.shader_denorm_preserve_float32,
            floats.shader_denorm_preserve_float64,
        ],
    );
    out.round_to_nearest = float_control(
        floats.rounding_mode_independence,
        [
            floats.shader_rounding_mode_rte_float16,
            floats.shader_rounding_mode_rte_float32,
            floats.shader_rounding_mode_rte_float64,
        ],
    );

    // The extension makes its feature mandatory.
    out.fast_dot_products = shader_target::DotProducts {
        signed: on(dots.integer_dot_product4x8_bit_packed_signed_accelerated),
        unsigned: on(dots.integer_dot_product4x8_bit_packed_unsigned_accelerated),
        mixed: on(dots.integer_dot_product4x8_bit_packed_mixed_signedness_accelerated),
    };

    use vk::SubgroupFeatureFlags as Operations;
    let needed =
        Operations::BASIC | Operations::VOTE | Operations::BALLOT | Operations::ARITHMETIC | Operations::SHUFFLE;
    out.subgroup_size = subgroup.subgroup_size.max(1);
    out.subgroup_size_control &= sizes.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE);
    out.subgroup_size_varies = sizes.min_subgroup_size != sizes.max_subgroup_size;
    out.subgroup_sizes = out.subgroup_size_varies.then_some(shader_target::SubgroupSizeControl {
        least: sizes.min_subgroup_size,
        most: sizes.max_subgroup_size,
        most_in_work_group: sizes.max_compute_workgroup_subgroups,
    });
    out.subgroups = subgroup.supported_stages.contains(vk::ShaderStageFlags::COMPUTE)
        && subgroup.supported_operations.contains(needed)
        && (out.subgroup_size_control || !out.subgroup_size_varies);
}

fn float_control(independence: vk::ShaderFloatControlsIndependence, offered: [vk::Bool32; 3]) -> FloatControl {
    let tied = match independence {
        vk::ShaderFloatControlsIndependence::ALL => PerWidth::NONE,
        vk::ShaderFloatControlsIndependence::TYPE_32_ONLY => PerWidth { f32: false, ..PerWidth::ALL },
        _ => PerWidth::ALL,
    };
    FloatControl::new(offered.map(on).into(), tied)
}
