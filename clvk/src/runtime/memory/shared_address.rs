//! Makes storage that has one pointer on the host and on its devices.
//!
//! Vulkan picks device addresses, so the host's side is made to follow. Memory that the host always reaches is its own,
//! which the device imports, mapped a second time at the device's address if that differs. Coarse-grained memory on a
//! discrete GPU is device memory, with a window at its address that maps fill and unmaps empty.
//!
//! Where the host cannot map device addresses, its own differ from them in some high bits, which shaders put right.
//! Several GPUs agree on no address, so what they share goes through an `address_table`.

use std::sync::Arc;

use opencl_sys::*;
use os::pages::Pages;
use vk_backend::{Buffer, Kind, Layout, MemoryUsage, Reuse};

use super::address_table::AddressTables;
use super::storage::{Replica, Storage};
use super::window::Window;
use crate::error::{Result, ensure, error, fail};
use crate::runtime::context::Context;
use crate::runtime::device::DeviceRef;
use crate::settings;

/// How often another device address is tried when the host has something at the last.
const ATTEMPTS: u32 = 24;

/// When the host may follow a pointer to an allocation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HostAccess {
    Never,
    WhileMapped,
    Always,
}

/// The storage for `size` bytes on these devices, and its address.
pub(super) fn place(
    context: &Context,
    tables: &AddressTables,
    devices: &[DeviceRef],
    size: u64,
    access: HostAccess,
) -> Result<(u64, Storage)> {
    let alignments = devices.iter().filter_map(|device| device.capabilities().host_import_alignment);
    let bytes = size.next_multiple_of(alignments.fold(Pages::granularity(), u64::max));
    match *devices {
        [device] if access == HostAccess::Never => {
            // A kernel that follows a stored pointer could not be made to wait for the memory's last user.
            let reuse = Reuse::Idle { owner: context.number };
            find_free_address(device, bytes, || on_device_only(device, bytes, reuse))
        }
        [device] if has_host_addresses(device) && device.capabilities().host_import_alignment.is_none() => {
            in_mapped_memory(device, bytes)
        }
        [_, _, ..] if settings::get().discrete => tables.allocate(devices, bytes),
        _ if devices.iter().all(|device| has_host_addresses(device)) => in_host_memory(devices, bytes),
        [device] if access == HostAccess::Always => find_free_address(device, bytes, || mapped_twice(device, bytes)),
        [device] => find_free_address(device, bytes, || with_window(device, bytes)),
        _ => tables.allocate(devices, bytes),
    }
}

fn has_host_addresses(device: DeviceRef) -> bool {
    device.adapter.identity.kind == Kind::Software && device.capabilities().shared_pointers == Default::default()
}

/// On a software device, a device address is a host address.
fn in_host_memory(devices: &[DeviceRef], bytes: u64) -> Result<(u64, Storage)> {
    let pages = Arc::new(Pages::new(bytes)?);
    let address = pages.pointer().addr() as u64;
    let import = |&device: &DeviceRef| {
        // SAFETY: the buffer keeps the pages.
        let buffer = unsafe { Buffer::import(device.gpu()?, pages.pointer(), bytes, Some(pages.clone())) }?;
        ensure!(buffer.address() == address, CL_OUT_OF_RESOURCES, "{} has addresses of its own", device.name());
        Ok((device, Replica::Buffer(buffer)))
    };
    Ok((address, Storage::shared(bytes, devices.iter().map(import).collect::<Result<Vec<_>>>()?)))
}

/// The same, on one that cannot import the host's memory.
fn in_mapped_memory(device: DeviceRef, bytes: u64) -> Result<(u64, Storage)> {
    let buffer = Buffer::new(device.gpu()?, bytes, Pages::granularity(), MemoryUsage::Host, Reuse::IDLE)?;
    let address = buffer.address();
    let is_same = buffer.on_host(Layout::default()).is_some_and(|start| start.address() == address);
    ensure!(is_same, CL_OUT_OF_RESOURCES, "{} has addresses of its own", device.name());
    Ok((address, Storage::shared(bytes, [(device, Replica::Buffer(buffer))])))
}

/// Where the host must show a buffer.
fn pointer_for(device: DeviceRef, buffer: &Buffer) -> Result<u64> {
    let pointer = device.capabilities().shared_pointers.pointer_for(buffer.address());
    pointer.ok_or_else(|| error!(CL_OUT_OF_RESOURCES, "the device address {:#x} cannot be shared", buffer.address()))
}

/// Storage with its address, or a buffer whose address is not free on the host.
type Attempt = std::result::Result<(u64, Storage), Buffer>;

fn mapped_twice(device: DeviceRef, bytes: u64) -> Result<Attempt> {
    let (pages, file) = Pages::shareable(bytes)?;
    let (pointer, second) = (pages.pointer(), Arc::new((pages, std::sync::OnceLock::new())));
    // SAFETY: the buffer keeps the pages.
    let mut buffer = unsafe { Buffer::import(device.gpu()?, pointer, bytes, Some(second.clone())) }?;
    let address = pointer_for(device, &buffer)?;
    if address != pointer.addr() as u64 {
        let Some(pages) = Pages::at(address, bytes, Some(&file)) else { return Ok(Err(buffer)) };
        // SAFETY: the second mapping shows the same memory, and the buffer keeps it.
        unsafe { buffer.show_at(second.1.get_or_init(|| pages).pointer()) };
    }
    Ok(Ok((address, Storage::shared(bytes, [(device, Replica::Buffer(buffer))]))))
}

fn with_window(device: DeviceRef, bytes: u64) -> Result<Attempt> {
    let buffer = Buffer::new(device.gpu()?, bytes, Pages::granularity(), MemoryUsage::Device, Reuse::IDLE)?;
    let address = pointer_for(device, &buffer)?;
    let Some(pages) = Pages::at(address, bytes, None) else { return Ok(Err(buffer)) };
    let storage = Storage::shared(bytes, [(device, Replica::Buffer(buffer))]);
    storage.window.get_or_init(|| Window::Pages(pages));
    Ok(Ok((address, storage)))
}

/// The host's addresses are reserved, so that no pointer to anything else can be taken for one to this memory.
fn on_device_only(device: DeviceRef, bytes: u64, reuse: Reuse) -> Result<Attempt> {
    let buffer = Buffer::new(device.gpu()?, bytes, Pages::granularity(), MemoryUsage::Device, reuse)?;
    let address = pointer_for(device, &buffer)?;
    let reservation = if has_host_addresses(device) { None } else { Pages::reserve(address, bytes) };
    if reservation.is_none() && !has_host_addresses(device) {
        return Ok(Err(buffer));
    }
    let mut storage = Storage::shared(bytes, [(device, Replica::Buffer(buffer))]);
    storage.reservation = reservation;
    Ok(Ok((address, storage)))
}

/// Keeps each refused buffer, and ever larger spacers, so that the driver hands out addresses further on. Low device
/// addresses can lie within the heap of a program that is not position-independent.
fn find_free_address(device: DeviceRef, bytes: u64, attempt: impl Fn() -> Result<Attempt>) -> Result<(u64, Storage)> {
    let mut blockers = Vec::new();
    for round in 0..ATTEMPTS {
        match attempt()? {
            Ok(found) => return Ok(found),
            Err(refused) => blockers.push(refused),
        }
        let spacer = (1 << (20 + round)).min(device.max_allocation()).min(1 << 30);
        blockers.extend(Buffer::new(device.gpu()?, spacer, 1, MemoryUsage::Device, Reuse::IDLE).ok());
    }
    fail!(CL_OUT_OF_RESOURCES, "no device address for {bytes} bytes is free on the host")
}
