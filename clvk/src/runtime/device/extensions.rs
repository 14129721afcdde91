//! The one table of extensions and optional OpenCL C features. A device's lists, its other queries, the macros that a
//! source sees and the device for which `clvk compile` builds all follow from it.

use std::ffi::CStr;

use opencl_sys::cl_version;
use spirv::Capability::{self, *};

use super::support::Support;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Named {
    pub name: &'static str,
    pub version: cl_version,
}

pub const fn version(major: u32, minor: u32, patch: u32) -> cl_version {
    major << 22 | minor << 12 | patch
}

/// A row has the name, the version, and the condition on which a device has it. After `=>` come the SPIR-V
/// capabilities and extensions that a device with it accepts.
macro_rules! table {
    ($has:ident; $($name:ident ($major:literal, $minor:literal, $patch:literal) if $condition:expr
        $(=> $capabilities:tt $($spirv_extension:literal)*)?;)*) => {
        /// An extension or a feature, spelt as OpenCL spells it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(non_camel_case_types)]
        pub enum Extension {
            $($name,)*
        }

        impl Extension {
            /// Those of a device, in the order in which it lists them.
            pub fn of_device($has: &Support) -> Vec<Self> {
                [$((Self::$name, $condition),)*].into_iter().filter(|row| row.1).map(|row| row.0).collect()
            }

            pub fn named(self) -> Named {
                match self {
                    $(Self::$name => Named { name: stringify!($name), version: version($major, $minor, $patch) },)*
                }
            }

            pub fn spirv(self) -> (&'static [Capability], &'static [&'static CStr]) {
                match self {
                    $($(Self::$name => (&$capabilities, &[$($spirv_extension),*]),)?)*
                    _ => (&[], &[]),
                }
            }
        }
    };
}

table! { has;
    cl_khr_icd (1, 0, 0) if true;
    cl_khr_3d_image_writes (1, 0, 0) if true;
    cl_khr_byte_addressable_store (1, 0, 0) if true;
    cl_khr_command_buffer (0, 9, 8) if true;
    cl_khr_command_buffer_mutable_dispatch (0, 9, 5) if true;
    cl_khr_create_command_queue (1, 0, 0) if true;
    cl_khr_depth_images (1, 0, 0) if true;
    cl_khr_device_uuid (1, 0, 0) if true;
    cl_khr_egl_event (1, 0, 0) if true;
    cl_khr_egl_image (1, 0, 0) if true;
    cl_khr_expect_assume (1, 0, 0) if true => [ExpectAssumeKHR] c"SPV_KHR_expect_assume";
    cl_khr_extended_bit_ops (1, 0, 0) if true => [BitInstructions] c"SPV_KHR_bit_instructions";
    cl_khr_extended_versioning (1, 0, 0) if true;
    cl_khr_external_memory (1, 0, 1) if has.opaque_memory || has.dma_buf || has.win32_memory;
    cl_khr_external_memory_dma_buf (1, 0, 0) if has.dma_buf;
    cl_khr_external_memory_opaque_fd (1, 0, 0) if has.opaque_memory;
    cl_khr_external_memory_win32 (1, 1, 0) if has.win32_memory;
    cl_khr_external_semaphore (1, 0, 1) if has.opaque_semaphores || has.sync_files || has.win32_semaphores;
    cl_khr_external_semaphore_opaque_fd (1, 0, 0) if has.opaque_semaphores;
    cl_khr_external_semaphore_sync_fd (1, 0, 0) if has.sync_files;
    cl_khr_external_semaphore_win32 (0, 9, 1) if has.win32_semaphores;
    cl_khr_fp16 (1, 0, 0) if has.halves => [Float16];
    cl_khr_fp64 (1, 0, 0) if has.doubles => [Float64];
    cl_khr_gl_depth_images (1, 0, 0) if true;
    cl_khr_gl_event (1, 0, 0) if true;
    cl_khr_gl_sharing (1, 0, 0) if true;
    cl_khr_global_int32_base_atomics (1, 0, 0) if true;
    cl_khr_global_int32_extended_atomics (1, 0, 0) if true;
    cl_khr_il_program (1, 0, 0) if true;
    cl_khr_image2d_from_buffer (1, 0, 0) if true;
    cl_khr_int64_base_atomics (1, 0, 0) if has.int64_atomics => [Int64Atomics];
    cl_khr_int64_extended_atomics (1, 0, 0) if has.int64_atomics;
    cl_khr_integer_dot_product (2, 0, 0) if true
        => [DotProduct, DotProductInput4x8Bit, DotProductInput4x8BitPacked] c"SPV_KHR_integer_dot_product";
    cl_khr_kernel_clock (1, 0, 0) if has.device_clock || has.subgroup_clock => [ShaderClockKHR] c"SPV_KHR_shader_clock";
    cl_khr_local_int32_base_atomics (1, 0, 0) if true;
    cl_khr_local_int32_extended_atomics (1, 0, 0) if true;
    cl_khr_mipmap_image (1, 0, 0) if true => [ImageMipmap];
    cl_khr_mipmap_image_writes (1, 0, 0) if true;
    cl_khr_pci_bus_info (1, 0, 0) if has.pci_address;
    cl_khr_spirv_linkonce_odr (1, 0, 0) if true => [] c"SPV_KHR_linkonce_odr";
    cl_khr_spirv_no_integer_wrap_decoration (1, 0, 0) if true => [] c"SPV_KHR_no_integer_wrap_decoration";
    cl_khr_spirv_queries (1, 0, 0) if true;
    cl_khr_subgroup_ballot (1, 0, 0) if true => [GroupNonUniformBallot];
    cl_khr_subgroup_clustered_reduce (1, 0, 0) if true => [GroupNonUniformClustered];
    cl_khr_subgroup_extended_types (1, 0, 0) if true;
    cl_khr_subgroup_non_uniform_arithmetic (1, 0, 0) if true => [GroupNonUniformArithmetic];
    cl_khr_subgroup_non_uniform_vote (1, 0, 0) if true => [GroupNonUniform, GroupNonUniformVote];
    cl_khr_subgroup_rotate (1, 0, 0) if true => [GroupNonUniformRotateKHR] c"SPV_KHR_subgroup_rotate";
    cl_khr_subgroup_shuffle (1, 0, 0) if true => [GroupNonUniformShuffle];
    cl_khr_subgroup_shuffle_relative (1, 0, 0) if true => [GroupNonUniformShuffleRelative];
    cl_khr_subgroups (1, 0, 0) if has.independent_subgroups;
    cl_khr_semaphore (1, 0, 0) if true;
    cl_khr_suggested_local_work_size (1, 0, 0) if true;
    cl_khr_work_group_uniform_arithmetic (1, 0, 0) if true
        => [GroupUniformArithmeticKHR] c"SPV_KHR_uniform_group_instructions";
    cles_khr_int64 (1, 0, 0) if has.is_embedded;
    cl_ext_buffer_device_address (1, 0, 2) if has.device_addresses;
    cl_ext_float_atomics (1, 0, 0) if true
        => [AtomicFloat32AddEXT, AtomicFloat32MinMaxEXT]
        c"SPV_EXT_shader_atomic_float_add" c"SPV_EXT_shader_atomic_float_min_max";
    cl_ext_cxx_for_opencl (1, 0, 0) if true;
    cl_ext_image_from_buffer (1, 0, 0) if true;
    cl_ext_image_requirements_info (0, 5, 0) if true;
    cl_ext_immutable_memory_objects (1, 0, 0) if true;
    cl_arm_import_memory (1, 1, 0) if has.host_import || has.dma_buf || has.hardware_buffers;
    cl_arm_import_memory_android_hardware_buffer (1, 1, 0) if has.hardware_buffers;
    cl_arm_import_memory_dma_buf (1, 1, 0) if has.dma_buf;
    cl_arm_import_memory_host (1, 1, 0) if has.host_import;
    cl_arm_integer_dot_product_accumulate_int8 (1, 0, 0) if true;
    cl_arm_integer_dot_product_accumulate_saturate_int8 (1, 0, 0) if true;
    cl_arm_integer_dot_product_int8 (1, 0, 0) if true;
    cl_arm_non_uniform_work_group_size (1, 0, 0) if true;
    cl_intel_accelerator (1, 0, 0) if true;
    cl_intel_motion_estimation (1, 0, 0) if true;
    cl_intel_planar_yuv (1, 0, 0) if true;
    cl_intel_required_subgroup_size (1, 0, 0) if true;
    cl_intel_subgroups (1, 0, 0) if true
        => [SubgroupBufferBlockIOINTEL, SubgroupImageBlockIOINTEL, SubgroupShuffleINTEL] c"SPV_INTEL_subgroups";
    cl_intel_subgroups_char (1, 0, 0) if true;
    cl_intel_subgroups_short (1, 0, 0) if true;
    cl_intel_unified_shared_memory (1, 2, 0) if has.device_addresses && cfg!(target_pointer_width = "64");
    cl_nv_compiler_options (1, 0, 0) if has.nvidia_identity;
    cl_nv_device_attribute_query (1, 0, 0) if has.nvidia_identity;
    cl_nv_pragma_unroll (1, 0, 0) if has.nvidia_identity;

    __opencl_c_3d_image_writes (3, 0, 0) if true;
    __opencl_c_atomic_order_acq_rel (3, 0, 0) if true;
    __opencl_c_atomic_order_seq_cst (3, 0, 0) if true;
    __opencl_c_atomic_scope_all_devices (3, 0, 0) if true;
    __opencl_c_atomic_scope_device (3, 0, 0) if true;
    __opencl_c_ext_fp32_global_atomic_add (3, 0, 0) if true;
    __opencl_c_ext_fp32_global_atomic_min_max (3, 0, 0) if true;
    __opencl_c_ext_fp32_local_atomic_add (3, 0, 0) if true;
    __opencl_c_ext_fp32_local_atomic_min_max (3, 0, 0) if true;
    __opencl_c_ext_fp64_global_atomic_add (3, 0, 0) if has.doubles && has.int64_atomics
        => [AtomicFloat64AddEXT, AtomicFloat64MinMaxEXT];
    __opencl_c_ext_fp64_global_atomic_min_max (3, 0, 0) if has.doubles && has.int64_atomics;
    __opencl_c_ext_fp64_local_atomic_add (3, 0, 0) if has.doubles && has.int64_atomics;
    __opencl_c_ext_fp64_local_atomic_min_max (3, 0, 0) if has.doubles && has.int64_atomics;
    __opencl_c_fp64 (3, 0, 0) if has.doubles;
    __opencl_c_generic_address_space (3, 0, 0) if true => [GenericPointer];
    __opencl_c_images (3, 0, 0) if true => [Image1D, ImageBasic, ImageBuffer, LiteralSampler, Sampled1D, SampledBuffer];
    __opencl_c_int64 (3, 0, 0) if true => [Int64];
    __opencl_c_integer_dot_product_input_4x8bit (3, 0, 0) if true;
    __opencl_c_integer_dot_product_input_4x8bit_packed (3, 0, 0) if true;
    __opencl_c_kernel_clock_scope_device (3, 0, 0) if has.device_clock;
    __opencl_c_kernel_clock_scope_sub_group (3, 0, 0) if has.device_clock || has.subgroup_clock;
    __opencl_c_kernel_clock_scope_work_group (3, 0, 0) if has.device_clock;
    __opencl_c_program_scope_global_variables (3, 0, 0) if true;
    __opencl_c_read_write_images (3, 0, 0) if true => [ImageReadWrite];
    __opencl_c_subgroups (3, 0, 0) if true => [SubgroupDispatch];
    __opencl_c_work_group_collective_functions (3, 0, 0) if true => [Groups];
}

impl Extension {
    /// Whether it is an optional feature of OpenCL C, which devices list apart from their extensions.
    pub fn is_feature(self) -> bool {
        self.named().name.starts_with("__opencl_c_")
    }
}

/// The names and versions of the extensions in a list, or of the features.
pub fn named(list: &[Extension], features: bool) -> Vec<Named> {
    list.iter().filter(|one| one.is_feature() == features).map(|one| one.named()).collect()
}
