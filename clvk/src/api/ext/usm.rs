//! `cl_intel_unified_shared_memory`. Its allocations are kept with those of SVM, and share their commands.

use std::ffi::c_void;

use opencl_sys::*;

use crate::api::ffi::args::{Handle, HostPointer, In};
use crate::api::ffi::info::Info;
use crate::api::ffi::property_list::PropertyList;
use crate::api::memory::{check_migration_flags, svm};
use crate::error::{Result, ensure, error};
use crate::object::Ref;
use crate::runtime::command::{Action, Command};
use crate::runtime::context::Context;
use crate::runtime::device::extensions::Extension;
use crate::runtime::device::{Device, DeviceRef};
use crate::runtime::memory::shared_address::HostAccess;
use crate::runtime::memory::svm::Usm;
use crate::runtime::schedule::pointer_uses;
use crate::runtime::schedule::queue::Queue;

/// The size of a `long16`, which is the largest type.
const MAX_ALIGNMENT: cl_uint = 128;
const PLACEMENTS: cl_mem_alloc_flags_intel =
    CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;

/// Whether the device reaches allocations of this kind. All but its own are the host's memory, which it must import.
fn has_kind(device: &Device, kind: cl_unified_shared_memory_type_intel) -> bool {
    device.has(Extension::cl_intel_unified_shared_memory)
        && (kind == CL_MEM_TYPE_DEVICE_INTEL || device.svm_capabilities() & CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0)
}

/// Those of the devices that reach allocations of this kind, of which there must be one.
pub fn devices_with(devices: &[DeviceRef], kind: cl_unified_shared_memory_type_intel) -> Result<Vec<DeviceRef>> {
    let found: Vec<_> = devices.iter().copied().filter(|device| has_kind(device, kind)).collect();
    ensure!(!found.is_empty(), CL_INVALID_OPERATION, "no device has this kind of unified shared memory");
    Ok(found)
}

pub(in crate::api) fn answer(device: &Device, name: cl_uint) -> Option<Info> {
    let kind = match name {
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL => Some(CL_MEM_TYPE_HOST_INTEL),
        CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL => Some(CL_MEM_TYPE_DEVICE_INTEL),
        CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL => Some(CL_MEM_TYPE_SHARED_INTEL),
        CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL | CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => None,
        _ => return None,
    };
    let access = CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL;
    let capabilities: cl_bitfield = if kind.is_some_and(|kind| has_kind(device, kind)) { access } else { 0 };
    device.has(Extension::cl_intel_unified_shared_memory).then(|| Info::of(capabilities))
}

pub fn allocate_host(
    context: Handle<Context>,
    properties: In<u64>,
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    allocate(CL_MEM_TYPE_HOST_INTEL, context, None, properties, size, alignment)
}

pub fn allocate_device(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<u64>,
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    allocate(CL_MEM_TYPE_DEVICE_INTEL, context, Some(device), properties, size, alignment)
}

pub fn allocate_shared(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<u64>,
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    allocate(
        CL_MEM_TYPE_SHARED_INTEL,
        context,
        Some(device).filter(|device| !device.is_null()),
        properties,
        size,
        alignment,
    )
}

fn allocate(
    kind: cl_unified_shared_memory_type_intel,
    context: Handle<Context>,
    device: Option<Handle<Device>>,
    properties: In<u64>,
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    let (context, device, size) = (context.get()?, device.map(Handle::device).transpose()?, size as u64);
    device.map(|device| context.slot(device)).transpose()?;
    let devices = devices_with(if device.is_some() { device.as_slice() } else { &context.devices }, kind)?;
    let is_possible = alignment == 0 || (alignment.is_power_of_two() && alignment <= MAX_ALIGNMENT);
    ensure!(
        is_possible,
        CL_INVALID_VALUE,
        "an alignment is 0 or a power of two up to {MAX_ALIGNMENT}, not {alignment}"
    );

    let (mut list, mut flags) = (PropertyList::new(properties, CL_INVALID_PROPERTY), 0);
    while let Some(name) = list.name()? {
        if u64::from(name) != CL_MEM_ALLOC_FLAGS_INTEL {
            return Err(list.unknown());
        }
        let placements = if kind == CL_MEM_TYPE_SHARED_INTEL { PLACEMENTS } else { 0 };
        flags = list.flags(CL_MEM_ALLOC_WRITE_COMBINED_INTEL | placements)?;
    }
    ensure!(flags & PLACEMENTS != PLACEMENTS, CL_INVALID_PROPERTY, "an allocation cannot start in both places");

    let limit = devices.iter().map(|device| device.max_allocation()).min().unwrap_or(0);
    ensure!((1..=limit).contains(&size), CL_INVALID_BUFFER_SIZE, "an allocation has 1 to {limit} bytes, not {size}");
    let host_access = if kind == CL_MEM_TYPE_DEVICE_INTEL { HostAccess::Never } else { HostAccess::Always };
    // The extension has no code of its own for a device that is out of memory.
    let address =
        context.allocate(&devices, size, host_access, Some(Usm { kind, device, flags })).map_err(|cause| {
            if cause.code == CL_MEM_OBJECT_ALLOCATION_FAILURE { error!(CL_OUT_OF_RESOURCES, "{cause}") } else { cause }
        })?;
    Ok(std::ptr::with_exposed_provenance_mut(address as usize))
}

/// With `BLOCKS`, it first waits for the commands that may use the allocation.
pub fn free<const BLOCKS: bool>(context: Handle<Context>, pointer: HostPointer) -> Result<()> {
    let (context, address) = (context.get()?, pointer.address());
    if pointer.is_null() {
        return Ok(());
    }
    let found = context.svm().at(address).filter(|(allocation, offset)| allocation.usm.is_some() && *offset == 0);
    let (allocation, _) = found.ok_or_else(|| {
        error!(CL_INVALID_VALUE, "{address:#x} is not the start of the context's unified shared memory")
    })?;
    if BLOCKS {
        pointer_uses::wait(&context, address, &allocation.storage)?;
    }
    context.svm().free(address)
}

pub fn get_info(context: Handle<Context>, pointer: HostPointer, name: cl_uint) -> Result<Info> {
    let found = context.get()?.svm().at(pointer.address());
    let found =
        found.and_then(|(allocation, offset)| Some((allocation.usm?, pointer.address() - offset, allocation.size)));
    let (usm, start, size) = found.unwrap_or((Usm { kind: CL_MEM_TYPE_UNKNOWN_INTEL, device: None, flags: 0 }, 0, 0));
    Ok(match name {
        CL_MEM_ALLOC_TYPE_INTEL => Info::of(usm.kind),
        CL_MEM_ALLOC_BASE_PTR_INTEL => Info::of(start as usize),
        CL_MEM_ALLOC_SIZE_INTEL => Info::of(size as usize),
        CL_MEM_ALLOC_DEVICE_INTEL => Info::optional_handle(usm.device),
        _ if u64::from(name) == CL_MEM_ALLOC_FLAGS_INTEL => Info::of(usm.flags),
        _ => return Err(Info::unknown(name)),
    })
}

pub fn fill(queue: &Ref<Queue>, pointer: HostPointer, bytes: In<u8>, length: usize, size: usize) -> Result<Command> {
    ensure!(!pointer.is_null(), CL_INVALID_VALUE, "the pointer is null");
    Ok(Command { kind: CL_COMMAND_MEMFILL_INTEL, ..svm::fill(queue, pointer, bytes, length, size)? })
}

/// The fill of the extension's first revision, which programs still look up.
pub fn set_bytes(queue: &Ref<Queue>, pointer: HostPointer, value: cl_int, size: usize) -> Result<Command> {
    ensure!(!pointer.is_null(), CL_INVALID_VALUE, "the pointer is null");
    Ok(Command { kind: CL_COMMAND_MEMFILL_INTEL, ..svm::fill_with(queue, pointer, &[value as u8], size)? })
}

pub fn copy(
    queue: &Ref<Queue>,
    blocking: cl_bool,
    target: HostPointer,
    source: HostPointer,
    size: usize,
) -> Result<Command> {
    ensure!(!target.is_null() && !source.is_null(), CL_INVALID_VALUE, "a pointer is null");
    Ok(Command { kind: CL_COMMAND_MEMCPY_INTEL, ..svm::copy(queue, blocking, target, source, size)? })
}

/// An allocation has one home, so there is nothing to move.
pub fn migrate(_: &Ref<Queue>, _: HostPointer, _: usize, flags: cl_mem_migration_flags) -> Result<Command> {
    check_migration_flags(flags)?;
    Ok(Command::new(CL_COMMAND_MIGRATEMEM_INTEL, Action::Marker))
}

/// The extension defines no advice, so only the empty set is valid.
pub fn advise(_: &Ref<Queue>, _: HostPointer, _: usize, advice: cl_uint) -> Result<Command> {
    ensure!(advice == 0, CL_INVALID_VALUE, "{advice:#x} is not supported advice");
    Ok(Command::new(CL_COMMAND_MEMADVISE_INTEL, Action::Marker))
}
