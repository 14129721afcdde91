//! Entry points of shared virtual memory.

use std::ffi::c_void;
use std::sync::Arc;

use opencl_sys::*;
use os::pages::Pages;
use vk_backend::{Extent, Layout};

use crate::api::ffi::args::{Handle, HostPointer, In, UserData};
use crate::api::memory::check_migration_flags;
use crate::api::memory::flags;
use crate::api::memory::transfer;
use crate::api::queue::event::Events;
use crate::error::{Result, ensure, error};
use crate::object::Ref;
use crate::runtime::command::transfer::Fill;
use crate::runtime::command::{Action, Call, Command, between_devices};
use crate::runtime::context::Context;
use crate::runtime::device::DeviceRef;
use crate::runtime::memory::endpoint::Endpoint;
use crate::runtime::memory::mapping::View;
use crate::runtime::memory::shared_address::HostAccess;
use crate::runtime::memory::storage::Store;
use crate::runtime::memory::svm::Allocation;
use crate::runtime::schedule::queue::Queue;

pub type FreeFunction = Option<extern "C" fn(Handle<Queue>, cl_uint, *mut HostPointer, UserData)>;

pub fn check_support(devices: &[DeviceRef]) -> Result<()> {
    ensure!(devices.iter().any(|device| device.svm_capabilities() != 0), CL_INVALID_OPERATION, "the device has no SVM");
    Ok(())
}

pub fn allocate(
    context: Handle<Context>,
    flags: cl_svm_mem_flags,
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    let (context, size) = (context.get()?, size as u64);
    let access = flags & !CL_MEM_SVM_FINE_GRAIN_BUFFER;
    let valid = access & !flags::KERNEL_ACCESS == 0 && access.count_ones() <= 1;
    ensure!(valid, CL_INVALID_VALUE, "{flags:#x} is not a supported set of SVM flags");
    let is_fine_grained = flags != access;
    let needed = if is_fine_grained { CL_DEVICE_SVM_FINE_GRAIN_BUFFER } else { CL_DEVICE_SVM_COARSE_GRAIN_BUFFER };
    let devices: Vec<_> =
        context.devices.iter().copied().filter(|device| device.svm_capabilities() & needed != 0).collect();
    ensure!(!devices.is_empty(), CL_INVALID_OPERATION, "no device has this kind of SVM");
    let limit = devices.iter().map(|device| device.max_allocation()).min().unwrap_or(0);
    ensure!((1..=limit).contains(&size), CL_INVALID_VALUE, "an allocation has 1 to {limit} bytes, not {size}");
    let is_possible = alignment == 0 || (alignment.is_power_of_two() && u64::from(alignment) <= Pages::granularity());
    ensure!(is_possible, CL_INVALID_VALUE, "{alignment} is not a supported alignment");
    let host_access = if is_fine_grained { HostAccess::Always } else { HostAccess::WhileMapped };
    Ok(std::ptr::with_exposed_provenance_mut(context.allocate(&devices, size, host_access, None)? as usize))
}

pub fn free(context: Handle<Context>, pointer: HostPointer) -> Result<()> {
    let context = context.get()?;
    if pointer.is_null() { Ok(()) } else { context.svm().free(pointer.address()) }
}

pub fn free_later(
    queue: &Ref<Queue>,
    count: cl_uint,
    list: In<HostPointer>,
    function: FreeFunction,
    data: UserData,
) -> Result<Command> {
    check_support(&[queue.device])?;
    ensure!(
        list.is_null() == (count == 0),
        CL_INVALID_VALUE,
        "the list of pointers does not match its count of {count}"
    );
    // SAFETY: the application gave this count with `list`.
    let (queue, pointers) = (queue.clone(), unsafe { list.slice(count as usize) }.to_vec());
    let function = Box::new(move || {
        match function {
            Some(function) => function(Handle::of(&queue), count, pointers.clone().as_mut_ptr(), data),
            None => pointers
                .iter()
                .filter(|pointer| !pointer.is_null())
                .try_for_each(|pointer| queue.context.svm().free(pointer.address()))?,
        }
        Ok(())
    });
    Ok(Command::new(
        CL_COMMAND_SVM_FREE,
        Action::Call(Arc::new(Call { before: Vec::new(), function, after: Vec::new() })),
    ))
}

fn endpoint(queue: &Queue, pointer: HostPointer, extent: Extent) -> Result<Endpoint> {
    queue.context.svm().endpoint(pointer.place(Layout::packed(0, extent), extent)?, extent, queue.device)
}

/// The allocation in which `size` bytes at `pointer` lie, and their offset.
fn allocation(queue: &Queue, pointer: HostPointer, size: u64) -> Result<(Arc<Allocation>, u64)> {
    let start = pointer.address();
    let found = start.checked_add(size).and_then(|end| queue.context.svm().find(start..end));
    found.ok_or_else(|| {
        error!(CL_INVALID_VALUE, "{size} bytes at {start:#x} are not within an SVM allocation of the context")
    })
}

pub fn copy(
    queue: &Ref<Queue>,
    blocking: cl_bool,
    target: HostPointer,
    source: HostPointer,
    size: usize,
) -> Result<Command> {
    check_support(&[queue.device])?;
    if size == 0 {
        return Ok(Command::new(CL_COMMAND_SVM_MEMCPY, Action::Marker).blocking(blocking));
    }
    let extent = Extent::line(size as u64);
    let (from, to) = (endpoint(queue, source, extent)?, endpoint(queue, target, extent)?);
    let apart = source.address().abs_diff(target.address()) >= extent.bytes();
    ensure!(apart, CL_MEM_COPY_OVERLAP, "the source and the destination overlap");
    if [&from, &to].iter().any(|endpoint| between_devices::other_home(endpoint, queue.device).is_some()) {
        let action = between_devices::copy(from, to, extent.bytes(), queue.device);
        return Ok(Command::new(CL_COMMAND_SVM_MEMCPY, action).blocking(blocking));
    }
    Ok(transfer::copy_command(CL_COMMAND_SVM_MEMCPY, queue, from, to, extent)?.blocking(blocking))
}

pub fn fill(queue: &Ref<Queue>, pointer: HostPointer, bytes: In<u8>, length: usize, size: usize) -> Result<Command> {
    check_support(&[queue.device])?;
    fill_with(queue, pointer, transfer::pattern(&bytes, length, pointer.address(), size)?, size)
}

/// The pattern has been checked.
pub fn fill_with(queue: &Queue, pointer: HostPointer, pattern: &[u8], size: usize) -> Result<Command> {
    let extent = Extent::line(size as u64);
    let action = match size {
        0 => Action::Marker,
        _ => Action::Fill(Fill::new(endpoint(queue, pointer, extent)?, extent, pattern, queue.device)?),
    };
    Ok(Command::new(CL_COMMAND_SVM_MEMFILL, action))
}

fn view(allocation: &Allocation, offset: u64, size: u64) -> View {
    View::line(Store::Bare(allocation.storage.clone()), offset..offset + size)
}

pub fn map(
    queue: Handle<Queue>,
    blocking: cl_bool,
    flags: cl_map_flags,
    pointer: HostPointer,
    size: usize,
    events: Events,
) -> Result<()> {
    let owner = queue.get()?;
    check_support(&[owner.device])?;
    ensure!(size > 0, CL_INVALID_VALUE, "the size is 0");
    flags::check_map(flags)?;
    let (allocation, offset) = allocation(&owner, pointer, size as u64)?;
    ensure!(allocation.host_access != HostAccess::Never, CL_INVALID_VALUE, "a device allocation cannot be mapped");
    let (action, mapping) = view(&allocation, offset, size as u64).map(owner.device, flags)?;
    events.enqueue(queue, |_| Ok(Command::new(CL_COMMAND_SVM_MAP, action).blocking(blocking)))?;
    allocation.mappings.add(mapping);
    Ok(())
}

pub fn unmap(queue: Handle<Queue>, pointer: HostPointer, events: Events) -> Result<()> {
    let owner = queue.get()?;
    check_support(&[owner.device])?;
    let (allocation, offset) = allocation(&owner, pointer, 1)?;
    allocation.mappings.end(pointer.address(), |mapping| {
        let action = view(&allocation, offset, mapping.extent.bytes()).unmap(owner.device, mapping)?;
        events.enqueue(queue, |_| Ok(Command::new(CL_COMMAND_SVM_UNMAP, action)))
    })
}

/// An allocation has one home, so there is nothing to move.
pub fn migrate(
    queue: &Ref<Queue>,
    count: cl_uint,
    list: In<HostPointer>,
    sizes: In<usize>,
    flags: cl_mem_migration_flags,
) -> Result<Command> {
    check_support(&[queue.device])?;
    ensure!(count > 0 && !list.is_null(), CL_INVALID_VALUE, "the list of pointers is empty");
    check_migration_flags(flags)?;
    // SAFETY: the application gave this count with both lists.
    let (pointers, sizes) = unsafe { (list.slice(count as usize), sizes.slice(count as usize)) };
    for (index, &pointer) in pointers.iter().enumerate() {
        allocation(queue, pointer, sizes.get(index).map_or(1, |&size| size.max(1) as u64))?;
    }
    Ok(Command::new(CL_COMMAND_SVM_MIGRATE_MEM, Action::Marker))
}
