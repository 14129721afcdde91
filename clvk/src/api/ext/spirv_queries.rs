//! `cl_khr_spirv_queries`: the SPIR-V instruction sets, extensions and capabilities that a device accepts.

use std::ffi::CStr;

use opencl_sys::cl_uint;
use spirv::Capability::{self, *};

use crate::api::ffi::info::Info;
use crate::runtime::device::Device;

// The bindings lack these.
const CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS_KHR: cl_uint = 0x12B9;
const CL_DEVICE_SPIRV_EXTENSIONS_KHR: cl_uint = 0x12BA;
const CL_DEVICE_SPIRV_CAPABILITIES_KHR: cl_uint = 0x12BB;

const ALWAYS: &[Capability] = &[Addresses, Float16Buffer, Int8, Int16, Kernel, Linkage, UniformDecoration, Vector16];

/// An OpenCL extension or feature, and the SPIR-V extensions and capabilities that come with it.
const OPTIONAL: &[(&str, &[&CStr], &[Capability])] = &[
    ("__opencl_c_int64", &[], &[Int64]),
    ("__opencl_c_images", &[], &[Image1D, ImageBasic, ImageBuffer, LiteralSampler, Sampled1D, SampledBuffer]),
    ("__opencl_c_read_write_images", &[], &[ImageReadWrite]),
    ("__opencl_c_generic_address_space", &[], &[GenericPointer]),
    ("__opencl_c_work_group_collective_functions", &[], &[Groups]),
    ("__opencl_c_subgroups", &[], &[SubgroupDispatch]),
    ("__opencl_c_ext_fp64_global_atomic_add", &[], &[AtomicFloat64AddEXT, AtomicFloat64MinMaxEXT]),
    ("cl_khr_fp16", &[], &[Float16]),
    ("cl_khr_fp64", &[], &[Float64]),
    ("cl_khr_int64_base_atomics", &[], &[Int64Atomics]),
    ("cl_khr_expect_assume", &[c"SPV_KHR_expect_assume"], &[ExpectAssumeKHR]),
    ("cl_khr_extended_bit_ops", &[c"SPV_KHR_bit_instructions"], &[BitInstructions]),
    (
        "cl_khr_integer_dot_product",
        &[c"SPV_KHR_integer_dot_product"],
        &[DotProduct, DotProductInput4x8Bit, DotProductInput4x8BitPacked],
    ),
    ("cl_khr_kernel_clock", &[c"SPV_KHR_shader_clock"], &[ShaderClockKHR]),
    ("cl_khr_spirv_linkonce_odr", &[c"SPV_KHR_linkonce_odr"], &[]),
    ("cl_khr_spirv_no_integer_wrap_decoration", &[c"SPV_KHR_no_integer_wrap_decoration"], &[]),
    ("cl_khr_subgroup_ballot", &[], &[GroupNonUniformBallot]),
    ("cl_khr_subgroup_clustered_reduce", &[], &[GroupNonUniformClustered]),
    ("cl_khr_subgroup_non_uniform_arithmetic", &[], &[GroupNonUniformArithmetic]),
    ("cl_khr_subgroup_non_uniform_vote", &[], &[GroupNonUniform, GroupNonUniformVote]),
    ("cl_khr_subgroup_rotate", &[c"SPV_KHR_subgroup_rotate"], &[GroupNonUniformRotateKHR]),
    ("cl_khr_subgroup_shuffle", &[], &[GroupNonUniformShuffle]),
    ("cl_khr_subgroup_shuffle_relative", &[], &[GroupNonUniformShuffleRelative]),
    (
        "cl_ext_float_atomics",
        &[c"SPV_EXT_shader_atomic_float_add", c"SPV_EXT_shader_atomic_float_min_max"],
        &[AtomicFloat32AddEXT, AtomicFloat32MinMaxEXT],
    ),
    (
        "cl_intel_subgroups",
        &[c"SPV_INTEL_subgroups"],
        &[SubgroupBufferBlockIOINTEL, SubgroupImageBlockIOINTEL, SubgroupShuffleINTEL],
    ),
];

pub(in crate::api) fn answer(device: &Device, name: cl_uint) -> Option<Info> {
    let present = || OPTIONAL.iter().filter(|(condition, ..)| device.has(condition));
    // Names are returned as pointers to text that the driver keeps.
    let address = |name: &&'static CStr| name.as_ptr().expose_provenance();
    Some(match name {
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS_KHR => Info::of(address(&c"OpenCL.std")),
        CL_DEVICE_SPIRV_EXTENSIONS_KHR => {
            Info::list(&present().flat_map(|(_, names, _)| *names).map(address).collect::<Vec<_>>())
        }
        CL_DEVICE_SPIRV_CAPABILITIES_KHR => {
            let all = ALWAYS.iter().chain(present().flat_map(|(.., capabilities)| *capabilities));
            Info::list(&all.map(|&capability| capability as cl_uint).collect::<Vec<_>>())
        }
        _ => return None,
    })
}
