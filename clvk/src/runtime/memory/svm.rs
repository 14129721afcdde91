//! Shared virtual memory: allocations that have the same address on the host and on the devices.
//!
//! Vulkan picks device addresses, so the host's side is made to follow. Fine-grained memory is host memory that every
//! device imports, mapped a second time at the device's address if that differs. Coarse-grained memory on a discrete
//! GPU is device memory, with a window at its address that maps fill and unmaps empty.
//!
//! Where the host cannot map device addresses, its own differ from them in some high bits, which shaders put right.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use locks::RwLock;
use opencl_sys::*;
use os::pages::Pages;
use vk_backend::{Buffer, Extent, HostRegion, Kind, Layout, MemoryUsage, Reuse};

use super::endpoint::Endpoint;
use super::mapping::Mappings;
use super::storage::{Replica, Storage, Store};
use super::window::{self, Window};
use crate::error::{Result, ensure, error, fail};
use crate::runtime::context::Context;
use crate::runtime::device::DeviceRef;

/// How often another device address is tried when the host has something at the last.
const ATTEMPTS: u32 = 24;

pub struct Allocation {
    /// As it was asked for. The storage is whole pages.
    pub size: u64,
    pub storage: Arc<Storage>,
    pub mappings: Mappings,
}

/// A context's allocations, by address.
#[derive(Default)]
pub struct Allocations(RwLock<BTreeMap<u64, Arc<Allocation>>>);

impl Context {
    pub fn svm(&self) -> &Allocations {
        self.state()
    }
}

impl Allocations {
    /// Returns the address, which is a multiple of the page size.
    pub fn allocate(&self, devices: &[DeviceRef], size: u64, is_fine_grained: bool) -> Result<u64> {
        let page = devices
            .iter()
            .filter_map(|device| device.capabilities().host_import_alignment)
            .fold(Pages::size(), u64::max);
        let bytes = size.next_multiple_of(page);
        let has_host_addresses = |device: &DeviceRef| {
            device.adapter.identity.kind == Kind::Software
                && device.capabilities().shared_pointers == Default::default()
        };
        let (address, mut storage) = match *devices {
            [device] if has_host_addresses(&device) && device.capabilities().host_import_alignment.is_none() => {
                in_mapped_memory(device, bytes)?
            }
            _ if devices.iter().all(has_host_addresses) => in_host_memory(devices, bytes)?,
            [device] if is_fine_grained => find_free_address(device, bytes, || mapped_twice(device, bytes))?,
            [device] => find_free_address(device, bytes, || with_window(device, bytes))?,
            _ => fail!(CL_OUT_OF_RESOURCES, "a GPU cannot share addresses with another device of its context"),
        };
        storage.shared_address = Some(address);
        let allocation = Allocation { size, storage: Arc::new(storage), mappings: Mappings::default() };
        self.0.write().insert(address, Arc::new(allocation));
        Ok(address)
    }

    pub fn free(&self, address: u64) -> Result<()> {
        let freed = self.0.write().remove(&address);
        ensure!(freed.is_some(), CL_INVALID_VALUE, "{address:#x} is not an SVM allocation of the context");
        Ok(())
    }

    /// The allocation that contains these addresses, and their offset in it.
    pub fn find(&self, addresses: Range<u64>) -> Option<(Arc<Allocation>, u64)> {
        let all = self.0.read();
        let (start, allocation) = all.range(..=addresses.start).next_back()?;
        (addresses.end <= start + allocation.size).then(|| (allocation.clone(), addresses.start - start))
    }

    /// A box at the application's pointer, as the memory that it really is.
    pub fn endpoint(&self, place: HostRegion, extent: Extent, device: DeviceRef) -> Endpoint {
        let span = place.span(extent);
        let Some((allocation, offset)) = self.find(span.clone()) else {
            return window::pinned_endpoint(place, extent, device).unwrap_or(Endpoint::Host(place, None));
        };
        let store = Store::Bare(allocation.storage.clone());
        if allocation.storage.window.get().is_some() && allocation.mappings.covers(&span) {
            return Endpoint::Host(place, Some(store));
        }
        Endpoint::Buffer(store, Layout { offset, ..place.layout() })
    }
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
    let buffer = Buffer::new(device.gpu()?, bytes, Pages::size(), MemoryUsage::Host, Reuse::IDLE)?;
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
    let buffer = Buffer::new(device.gpu()?, bytes, Pages::size(), MemoryUsage::Device, Reuse::IDLE)?;
    let address = pointer_for(device, &buffer)?;
    let Some(pages) = Pages::at(address, bytes, None) else { return Ok(Err(buffer)) };
    let storage = Storage::shared(bytes, [(device, Replica::Buffer(buffer))]);
    storage.window.get_or_init(|| Window::Pages(pages));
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
