//! Device memory: pieces of large blocks for ordinary resources, and whole allocations for imported ones.

use std::any::Any;
use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ash::vk;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc};
use gpu_allocator::{AllocationSizes, MemoryLocation};
use os::pages::{self, Pages};
use parking_lot::{Mutex, RwLock};

use crate::{Adapter, Device, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// The fastest for the device. It is mapped only where memory is unified.
    Device,
    /// Mapped, and cached for the host.
    Host,
    /// Mapped, for the host to write and the device to read often.
    Upload,
}

pub(crate) struct Heaps {
    allocator: Mutex<Allocator>,
    bytes_in_use: AtomicU64,
}

pub(crate) enum Backing {
    Piece(Allocation),
    /// With whatever must outlive it.
    Whole(vk::DeviceMemory, Option<Arc<dyn Any + Send + Sync>>),
}

/// Each device's own `vkMapMemory`.
static MAPPERS: RwLock<Vec<(vk::Device, vk::PFN_vkMapMemory)>> = RwLock::new(Vec::new());

/// The allocator's `vkMapMemory`. It frees a block that cannot be mapped, so this is where running out of address space
/// is found. Lavapipe would report success then, with `MAP_FAILED` for the address.
unsafe extern "system" fn checked_map(
    device: vk::Device,
    memory: vk::DeviceMemory,
    offset: u64,
    size: u64,
    flags: vk::MemoryMapFlags,
    pointer: *mut *mut c_void,
) -> vk::Result {
    let Some(&(_, map)) = MAPPERS.read().iter().find(|(known, _)| *known == device) else {
        return vk::Result::ERROR_MEMORY_MAP_FAILED;
    };
    // SAFETY: the arguments are those of a valid call, which sets the pointer if it succeeds.
    unsafe {
        match map(device, memory, offset, size, flags, pointer) {
            vk::Result::SUCCESS if pages::is_failed_mapping(*pointer) || !Pages::has_headroom() => {
                vk::Result::ERROR_MEMORY_MAP_FAILED
            }
            outcome => outcome,
        }
    }
}

impl Heaps {
    pub(crate) fn new(adapter: &Adapter, device: &ash::Device) -> Result<Self> {
        let functions = ash::DeviceFnV1_0 { map_memory: checked_map, ..device.fp_v1_0().clone() };
        let (newer, handle) = (device.fp_v1_1().clone(), device.handle());
        MAPPERS.write().push((handle, device.fp_v1_0().map_memory));
        let device =
            ash::Device::from_parts_1_3(handle, functions, newer, device.fp_v1_2().clone(), device.fp_v1_3().clone());
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: adapter.instance.raw.clone(),
            device,
            physical_device: adapter.raw,
            debug_settings: Default::default(),
            buffer_device_address: adapter.capabilities.device_addresses,
            // Small first blocks keep start-up quick.
            allocation_sizes: AllocationSizes::new(16 << 20, 8 << 20)
                .with_max_device_memblock_size(256 << 20)
                .with_max_host_memblock_size(64 << 20),
        })?;
        Ok(Self { allocator: Mutex::new(allocator), bytes_in_use: AtomicU64::new(0) })
    }
}

impl Device {
    pub(crate) fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        location: MemoryLocation,
        linear: bool,
    ) -> Result<Allocation> {
        let attempt = || {
            let in_use = self.heaps.bytes_in_use.load(Relaxed);
            if self.faults.memory_limit.is_some_and(|limit| in_use + needs.size > limit) {
                return Err(Error::OutOfDeviceMemory);
            }
            let allocation_scheme = AllocationScheme::GpuAllocatorManaged;
            let desc = AllocationCreateDesc { name: "", requirements: needs, location, linear, allocation_scheme };
            let allocation = self.heaps.allocator.lock().allocate(&desc)?;
            self.heaps.bytes_in_use.fetch_add(allocation.size(), Relaxed);
            Ok(allocation)
        };
        self.empty_graveyard();
        attempt().or_else(|_| {
            // Memory that has been released may be waiting only for its commands.
            self.settle();
            self.pools.trim();
            attempt()
        })
    }
}

impl Backing {
    /// # Safety
    /// The device has finished with the memory.
    pub(crate) unsafe fn free(self, device: &Device) {
        match self {
            Self::Piece(allocation) => {
                device.heaps.bytes_in_use.fetch_sub(allocation.size(), Relaxed);
                if let Err(error) = device.heaps.allocator.lock().free(allocation) {
                    log::error!("device memory was not freed: {error}");
                }
            }
            Self::Whole(memory, owner) => {
                // SAFETY: by the caller's promise.
                unsafe { device.raw.free_memory(memory, None) };
                drop(owner);
            }
        }
    }
}
