//! `cl_nv_device_attribute_query`, for a device that goes by NVIDIA's name.

use opencl_sys::*;

use crate::api::ffi::info::Info;
use crate::runtime::device::Device;
use crate::runtime::device::extensions::Extension;

// NVIDIA's driver answers these too, though the extension does not list them.
const CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV: cl_uint = 0x4007;
const CL_DEVICE_PCI_BUS_ID_NV: cl_uint = 0x4008;
const CL_DEVICE_PCI_SLOT_ID_NV: cl_uint = 0x4009;
const CL_DEVICE_PCI_DOMAIN_ID_NV: cl_uint = 0x400A;

/// Maxwell's, the oldest that current drivers support. It stands in where the true one is not known.
const OLDEST_COMPUTE_CAPABILITY: [u32; 2] = [5, 0];
/// The same on every GPU since then.
const REGISTERS_PER_BLOCK: u32 = 65_536;

pub(in crate::api) fn answer(device: &Device, name: cl_uint) -> Option<Info> {
    if !device.has(Extension::cl_nv_device_attribute_query) {
        return None;
    }
    let has = device.capabilities();
    let compute_capability = || device.adapter.compute_capability().unwrap_or(OLDEST_COMPUTE_CAPABILITY);
    let [domain, bus, slot, function] = device.adapter.identity.pci_address.unwrap_or_default();
    let has_copy_engine = has.queues.transfer_family.is_some();
    Some(match name {
        CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV => Info::of(compute_capability()[0]),
        CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV => Info::of(compute_capability()[1]),
        CL_DEVICE_REGISTERS_PER_BLOCK_NV => Info::of(REGISTERS_PER_BLOCK),
        CL_DEVICE_WARP_SIZE_NV => Info::of(has.subgroup_size),
        CL_DEVICE_GPU_OVERLAP_NV => Info::flag(has_copy_engine),
        CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV => Info::flag(has.watchdog.is_some()),
        CL_DEVICE_INTEGRATED_MEMORY_NV => Info::flag(has.unified_memory),
        CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV => Info::of(u32::from(has_copy_engine)),
        CL_DEVICE_PCI_BUS_ID_NV => Info::of(bus),
        CL_DEVICE_PCI_SLOT_ID_NV => Info::of(slot << 3 | function),
        CL_DEVICE_PCI_DOMAIN_ID_NV => Info::of(domain),
        _ => return None,
    })
}
