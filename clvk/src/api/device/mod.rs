//! Entry points of devices. Every answer follows from the Vulkan device's capabilities.

pub mod context;
pub mod platform;

use opencl_sys::*;

use crate::api::device::platform::{check_listing, profile};
use crate::api::ext::motion;
use crate::api::ffi::args::{Handle, In, Out};
use crate::api::ffi::info::Info;
use crate::error::{Result, ensure, fail};
use crate::runtime::device::extensions::{self, Extension, Named, version};
use crate::runtime::device::platform::{Platform, VERSION, get as the_platform};
use crate::runtime::device::{Device, DeviceRef, PRINTF_BYTES, missing_gpu};

/// `only_counts` says that the caller will not be given the devices.
pub fn of_type(wanted: cl_device_type, only_counts: bool) -> Result<Vec<DeviceRef>> {
    let known = CL_DEVICE_TYPE_DEFAULT
        | CL_DEVICE_TYPE_CPU
        | CL_DEVICE_TYPE_GPU
        | CL_DEVICE_TYPE_ACCELERATOR
        | CL_DEVICE_TYPE_CUSTOM;
    let valid = wanted == CL_DEVICE_TYPE_ALL || (wanted != 0 && wanted & !known == 0);
    ensure!(valid, CL_INVALID_DEVICE_TYPE, "{wanted:#x} is not a device type");
    let is_wanted = |device: &DeviceRef| {
        wanted & device.device_type() != 0 || (wanted & CL_DEVICE_TYPE_DEFAULT != 0 && device.index == 0)
    };
    let devices: Vec<_> = the_platform().devices().filter(is_wanted).collect();
    if devices.is_empty() && wanted & CL_DEVICE_TYPE_GPU != 0 && the_platform().devices().next().is_some() {
        missing_gpu::note_refusal(only_counts);
    }
    ensure!(!devices.is_empty(), CL_DEVICE_NOT_FOUND, "there is no device of type {wanted:#x}");
    missing_gpu::note_found_device();
    Ok(devices)
}

pub fn get_ids(
    platform: Handle<Platform>,
    wanted: cl_device_type,
    capacity: cl_uint,
    list: Out<Handle<Device>>,
    count: Out<cl_uint>,
) -> Result<()> {
    platform.platform()?;
    check_listing(capacity, list, count)?;
    count.set(0);
    let handles: Vec<_> = of_type(wanted, list.is_null())?.into_iter().map(Handle::of).collect();
    // SAFETY: the application has made this much room at `list`.
    unsafe { list.set_all(capacity as usize, &handles) };
    count.set(handles.len() as cl_uint);
    Ok(())
}

/// Every device is a root device, and those are not counted.
pub fn retain_or_release(device: Handle<Device>) -> Result<()> {
    device.device().map(drop)
}

pub fn partition(
    device: Handle<Device>,
    _: In<isize>,
    _: cl_uint,
    _: Out<Handle<Device>>,
    _: Out<cl_uint>,
) -> Result<()> {
    fail!(CL_INVALID_VALUE, "{} cannot be partitioned", device.device()?.name())
}

pub fn get_info(device: Handle<Device>, name: cl_uint) -> Result<Info> {
    let device = device.device()?;
    let groups = [
        identity,
        execution,
        memory,
        images,
        language,
        builtin_extensions,
        crate::api::ext::spirv_queries::answer,
        crate::api::ext::nvidia::answer,
        crate::api::ext::usm::answer,
        absent_features,
        crate::api::ext::interop_info::of_device,
    ];
    groups.iter().find_map(|group| group(device, name)).ok_or_else(|| Info::unknown(name))
}

fn identity(device: &Device, name: cl_uint) -> Option<Info> {
    let identity = &device.adapter.identity;
    Some(match name {
        CL_DEVICE_TYPE => Info::of(device.device_type()),
        CL_DEVICE_NAME => Info::text(device.name()),
        CL_DEVICE_VENDOR => Info::text(&device.identity.vendor),
        CL_DEVICE_VENDOR_ID => Info::of(device.identity.vendor_id),
        CL_DEVICE_PLATFORM => Info::handle(the_platform()),
        CL_DEVICE_PROFILE => profile(device.is_embedded()),
        CL_DEVICE_VERSION => Info::text(VERSION),
        CL_DEVICE_NUMERIC_VERSION => Info::of(version(3, 1, 0)),
        CL_DRIVER_VERSION => Info::text(&format!("{} on {}", env!("CARGO_PKG_VERSION"), identity.driver)),
        // The specification's value for a device that has not been submitted for conformance.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => Info::text("v0000-01-01-00"),
        CL_DEVICE_EXTENSIONS => Info::names(&extensions::named(&device.extensions, false)),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => Info::versioned(&extensions::named(&device.extensions, false)),
        CL_DEVICE_AVAILABLE => Info::flag(true),
        CL_DEVICE_REFERENCE_COUNT => Info::of(1u32),
        CL_DEVICE_UUID_KHR => Info::list(&identity.device_uuid),
        CL_DRIVER_UUID_KHR => Info::list(&identity.driver_uuid),
        CL_DEVICE_LUID_VALID_KHR => Info::flag(identity.luid.is_some()),
        CL_DEVICE_LUID_KHR => Info::list(&identity.luid.unwrap_or_default().0),
        CL_DEVICE_NODE_MASK_KHR => Info::of(identity.luid.unwrap_or_default().1),
        CL_DEVICE_PCI_BUS_INFO_KHR => Info::list(&identity.pci_address?),
        _ => return None,
    })
}

fn execution(device: &Device, name: cl_uint) -> Option<Info> {
    let has = device.capabilities();
    let limits = &has.limits;
    Some(match name {
        CL_DEVICE_MAX_COMPUTE_UNITS => Info::of(has.compute_units),
        // Applications multiply by it to rank devices, so one that is not known must not be 0.
        CL_DEVICE_MAX_CLOCK_FREQUENCY => Info::of(device.adapter.clock_mhz().unwrap_or(1000)),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => Info::of(3u32),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => Info::of(limits.max_compute_work_group_invocations as usize),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => Info::list(&limits.max_compute_work_group_size.map(|size| size as usize)),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => Info::of(has.subgroup_size as usize),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => Info::flag(true),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => {
            Info::of(limits.max_compute_work_group_invocations.div_ceil(device.subgroup_sizes()[0]))
        }
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => Info::flag(device.has(Extension::cl_khr_subgroups)),
        CL_DEVICE_MAX_PARAMETER_SIZE => Info::of(4096usize),
        CL_DEVICE_EXECUTION_CAPABILITIES => Info::of(CL_EXEC_KERNEL | CL_EXEC_NATIVE_KERNEL),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => {
            Info::of(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE)
        }
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => Info::of((limits.timestamp_period.ceil() as usize).max(1)),
        CL_DEVICE_PRINTF_BUFFER_SIZE => Info::of(PRINTF_BYTES as usize),
        CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => Info::flag(true),
        _ => return None,
    })
}

fn memory(device: &Device, name: cl_uint) -> Option<Info> {
    let has = device.capabilities();
    Some(match name {
        CL_DEVICE_ADDRESS_BITS => Info::of(64u32),
        CL_DEVICE_ENDIAN_LITTLE => Info::flag(true),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => Info::flag(false),
        CL_DEVICE_HOST_UNIFIED_MEMORY => Info::flag(has.unified_memory),
        CL_DEVICE_GLOBAL_MEM_SIZE => Info::of(has.memory_bytes),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => Info::of(device.max_allocation()),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => Info::of(device.adapter.cache().map_or(CL_NONE, |_| CL_READ_WRITE_CACHE)),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => Info::of(device.adapter.cache().map_or(0, |cache| cache.bytes)),
        // Applications pad by it, so one that is not known is given as the usual one.
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => Info::of(device.adapter.cache().map_or(64, |cache| cache.line_bytes)),
        // Constant memory is global memory, but applications size tables by this limit.
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => Info::of(device.max_allocation().min(64 << 20)),
        CL_DEVICE_MAX_CONSTANT_ARGS => Info::of(64u32),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            Info::of(device.environment().max_global_variable_size as usize)
        }
        CL_DEVICE_LOCAL_MEM_TYPE => {
            Info::of(if device.device_type() == CL_DEVICE_TYPE_CPU { CL_GLOBAL } else { CL_LOCAL })
        }
        CL_DEVICE_LOCAL_MEM_SIZE => Info::of(u64::from(has.limits.max_compute_shared_memory_size)),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => Info::of(device.base_alignment() as u32 * 8),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => Info::of(128u32),
        CL_DEVICE_SVM_CAPABILITIES => Info::of(device.svm_capabilities()),
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => Info::of(0u32),
        _ => return None,
    })
}

fn images(device: &Device, name: cl_uint) -> Option<Info> {
    let limits = &device.capabilities().limits;
    let size = |limit: u32| Info::of(limit as usize);
    Some(match name {
        CL_DEVICE_BUILT_IN_KERNELS => Info::text(motion::KERNEL.name),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => Info::versioned(&[motion::KERNEL]),
        CL_DEVICE_IMAGE_SUPPORT => Info::flag(true),
        CL_DEVICE_MAX_READ_IMAGE_ARGS => Info::of(limits.max_per_stage_descriptor_sampled_images.min(128)),
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => {
            Info::of(limits.max_per_stage_descriptor_storage_images.min(64))
        }
        CL_DEVICE_MAX_SAMPLERS => Info::of(limits.max_per_stage_descriptor_samplers.min(32)),
        // The image holds half as many rows again.
        CL_DEVICE_PLANAR_YUV_MAX_HEIGHT_INTEL => {
            size(limits.max_image_dimension2_d.min(limits.max_image_dimension1_d) / 6 * 4)
        }
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT | CL_DEVICE_PLANAR_YUV_MAX_WIDTH_INTEL => {
            size(limits.max_image_dimension2_d.min(limits.max_image_dimension1_d))
        }
        CL_DEVICE_IMAGE3D_MAX_WIDTH | CL_DEVICE_IMAGE3D_MAX_HEIGHT | CL_DEVICE_IMAGE3D_MAX_DEPTH => {
            size(limits.max_image_dimension3_d)
        }
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => size(limits.max_texel_buffer_elements),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => size(limits.max_image_array_layers),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => Info::of(1u32),
        _ => return None,
    })
}

fn language(device: &Device, name: cl_uint) -> Option<Info> {
    let (fp16, fp64) = (device.has(Extension::cl_khr_fp16), device.has(Extension::cl_khr_fp64));
    let when = |condition: bool, bits: cl_bitfield| if condition { bits } else { 0 };
    let feature = |name: Extension, bits: cl_bitfield| when(device.has(name), bits);
    let float = |bits: u64| {
        let denormals = when(device.environment().target.has_denormals(bits), CL_FP_DENORM);
        CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN | CL_FP_FMA | denormals
    };
    let versions = |name, list: &[(u32, u32)]| {
        Info::versioned(&list.iter().map(|&(a, b)| Named { name, version: version(a, b, 0) }).collect::<Vec<_>>())
    };
    let atomics = CL_DEVICE_ATOMIC_ORDER_RELAXED
        | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
        | feature(Extension::__opencl_c_atomic_order_acq_rel, CL_DEVICE_ATOMIC_ORDER_ACQ_REL)
        | feature(Extension::__opencl_c_atomic_order_seq_cst, CL_DEVICE_ATOMIC_ORDER_SEQ_CST)
        | feature(Extension::__opencl_c_atomic_scope_device, CL_DEVICE_ATOMIC_SCOPE_DEVICE)
        | feature(Extension::__opencl_c_atomic_scope_all_devices, CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES);
    Some(match name {
        CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => Info::flag(true),
        CL_DEVICE_OPENCL_C_VERSION => Info::text("OpenCL C 1.2 clvk-rs"),
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => Info::of(version(1, 2, 0)),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => versions("OpenCL C", &[(1, 0), (1, 1), (1, 2), (3, 0), (3, 1)]),
        CL_DEVICE_OPENCL_C_FEATURES => Info::versioned(&extensions::named(&device.extensions, true)),
        CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT => Info::of(version(1, 0, 0)),
        CL_DEVICE_IL_VERSION => {
            Info::text(&(0..=6).map(|minor| format!("SPIR-V_1.{minor}")).collect::<Vec<_>>().join(" "))
        }
        CL_DEVICE_ILS_WITH_VERSION => versions("SPIR-V", &[0, 1, 2, 3, 4, 5, 6].map(|minor| (1, minor))),
        CL_DEVICE_HALF_FP_CONFIG => Info::of(when(fp16, float(16))),
        CL_DEVICE_SINGLE_FP_CONFIG => {
            let exact = when(device.environment().exact_divide_sqrt, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT);
            Info::of(float(32) | exact)
        }
        // OpenCL 1 demands the directed modes of doubles. The language offers them only in conversions, which have
        // them.
        CL_DEVICE_DOUBLE_FP_CONFIG => Info::of(when(fp64, float(64) | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF)),
        // Work-items are what the device runs side by side, so vectors in the source gain nothing.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => Info::of(1u32),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => Info::of(u32::from(fp64)),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => Info::of(u32::from(fp16)),
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => Info::of(atomics),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => {
            Info::of(atomics | CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM)
        }
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => Info::flag(device.has(Extension::__opencl_c_generic_address_space)),
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            Info::flag(device.has(Extension::__opencl_c_work_group_collective_functions))
        }
        _ => return None,
    })
}

// `cl_ext_float_atomics`, which the bindings lack.
const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: cl_uint = 0x4231;
const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: cl_uint = 0x4232;
const CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: cl_uint = 0x4233;
/// Loads and stores, addition, and minimum and maximum: three bits for global memory and three for local.
const ALL_FP_ATOMICS: cl_bitfield = 0b111 | 0b111 << 16;

/// The queries of the extensions that add builtin functions.
fn builtin_extensions(device: &Device, name: cl_uint) -> Option<Info> {
    const PACKED_ACCELERATION: cl_uint = CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR;
    let feature = |name: Extension, bits: cl_bitfield| if device.has(name) { bits } else { 0 };
    Some(match name {
        CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT => Info::of(ALL_FP_ATOMICS),
        CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT => {
            Info::of(feature(Extension::__opencl_c_ext_fp64_global_atomic_add, ALL_FP_ATOMICS))
        }
        CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT => Info::of(0u64),
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR => Info::of(
            CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR,
        ),
        // Whether each form is accelerated. Those that accumulate are the same instructions and an addition.
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR | PACKED_ACCELERATION => {
            let fast = device.capabilities().fast_dot_products;
            Info::list(&[fast.signed, fast.unsigned, fast.mixed].map(cl_bool::from).repeat(2))
        }
        CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR if device.has(Extension::cl_khr_kernel_clock) => {
            let wide = CL_DEVICE_KERNEL_CLOCK_SCOPE_DEVICE_KHR | CL_DEVICE_KERNEL_CLOCK_SCOPE_WORK_GROUP_KHR;
            Info::of(
                CL_DEVICE_KERNEL_CLOCK_SCOPE_SUB_GROUP_KHR
                    | feature(Extension::__opencl_c_kernel_clock_scope_device, wide),
            )
        }
        CL_DEVICE_SUB_GROUP_SIZES_INTEL if device.has(Extension::cl_intel_required_subgroup_size) => {
            Info::list(&device.subgroup_sizes().into_iter().map(|size| size as usize).collect::<Vec<_>>())
        }
        _ => return None,
    })
}

/// Sub-devices, built-in kernels, pipes and device-side queues.
fn absent_features(_: &Device, name: cl_uint) -> Option<Info> {
    Some(match name {
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES
        | CL_DEVICE_PIPE_SUPPORT
        | CL_DEVICE_MAX_PIPE_ARGS
        | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS
        | CL_DEVICE_PIPE_MAX_PACKET_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | CL_DEVICE_MAX_ON_DEVICE_EVENTS => Info::of(0u32),
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN
        | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES
        | CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => Info::of(0u64),
        CL_DEVICE_PARENT_DEVICE | CL_DEVICE_PARTITION_PROPERTIES => Info::of(0usize),
        CL_DEVICE_PARTITION_TYPE => Info::list::<u8>(&[]),
        _ => return None,
    })
}

/// Event times are given on the host's clock, so that is the device's timer too.
pub fn both_timers(device: Handle<Device>, on_device: Out<u64>, on_host: Out<u64>) -> Result<()> {
    device.device()?;
    ensure!(!on_device.is_null() && !on_host.is_null(), CL_INVALID_VALUE, "there is nowhere to put a time");
    let now = os::clock::host_time();
    on_device.set(now);
    on_host.set(now);
    Ok(())
}

pub fn host_timer(device: Handle<Device>, on_host: Out<u64>) -> Result<()> {
    both_timers(device, on_host, on_host)
}
