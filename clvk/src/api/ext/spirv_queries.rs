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

pub(in crate::api) fn answer(device: &Device, name: cl_uint) -> Option<Info> {
    let present = || device.extensions.iter().map(|extension| extension.spirv());
    // Names are returned as pointers to text that the driver keeps.
    let address = |name: &&'static CStr| name.as_ptr().expose_provenance();
    Some(match name {
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS_KHR => Info::of(address(&c"OpenCL.std")),
        CL_DEVICE_SPIRV_EXTENSIONS_KHR => {
            Info::list(&present().flat_map(|(_, names)| names).map(address).collect::<Vec<_>>())
        }
        CL_DEVICE_SPIRV_CAPABILITIES_KHR => {
            let all = ALWAYS.iter().chain(present().flat_map(|(capabilities, _)| capabilities));
            Info::list(&all.map(|&capability| capability as cl_uint).collect::<Vec<_>>())
        }
        _ => return None,
    })
}
