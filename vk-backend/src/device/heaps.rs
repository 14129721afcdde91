//! Device memory: pieces of large blocks for ordinary resources, and whole allocations for imported ones.

use std::any::Any;
use std::ffi::c_void;
use std::sync::Arc;

use ash::vk;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc};
use gpu_allocator::{AllocationSizes, MemoryLocation};
use locks::Mutex;
use os::pages::{self, Pages};
use parking_lot::RwLock;

use super::Device;
use super::slabs::{Class, MAX_PIECE_BYTES, PIECES_PER_SLAB, PieceId, Slabs};
use crate::adapter::Adapter;
use crate::adapter::memory_types::{self, MemoryType, MemoryUsage};
use crate::error::{Error, Result};

pub(crate) struct Heaps {
    /// For each [`MemoryUsage`].
    types: [Vec<MemoryType>; 3],
    allocators: Mutex<(Blocks, Slabs<Allocation>)>,
}

struct Blocks {
    allocator: Allocator,
    bytes_in_use: u64,
}

/// What has to be freed when a resource is destroyed.
pub(crate) enum Backing {
    OfSlab(PieceId),
    OfBlock(Allocation),
    /// With whatever must outlive it.
    Whole(vk::DeviceMemory, Option<Arc<dyn Any + Send + Sync>>),
}

/// Where a resource's memory lies.
pub(crate) struct Piece {
    pub memory: vk::DeviceMemory,
    pub offset: u64,
    pub mapping: Option<Mapping>,
    pub backing: Backing,
}

/// How the host reaches a resource.
#[derive(Clone, Copy)]
pub(crate) struct Mapping {
    pub address: u64,
    /// For memory that is not coherent, its allocation and the resource's offset there.
    pub to_flush: Option<(vk::DeviceMemory, u64)>,
}

/// Each device's own `vkMapMemory`. It is read inside the allocator, and so stands outside the lock order.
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
        let (memory, is_unified) = (adapter.memory_properties(), adapter.capabilities.unified_memory);
        let types = [MemoryUsage::Device, MemoryUsage::Host, MemoryUsage::Upload]
            .map(|usage| memory_types::ranked(&memory, usage, is_unified));
        Ok(Self { types, allocators: Mutex::new((Blocks { allocator, bytes_in_use: 0 }, Slabs::new())) })
    }

    /// Whether the best type of memory for this usage is coherent.
    pub(crate) fn is_coherent(&self, usage: MemoryUsage) -> bool {
        self.types[usage as usize].first().is_none_or(|best| best.is_coherent)
    }
}

impl Blocks {
    fn allocate(&mut self, class: Class, limit: Option<u64>) -> Result<Allocation> {
        if limit.is_some_and(|limit| self.bytes_in_use + class.bytes > limit) {
            return Err(Error::OutOfDeviceMemory);
        }
        let allocation = self.allocator.allocate(&AllocationCreateDesc {
            name: "",
            requirements: vk::MemoryRequirements {
                size: class.bytes,
                alignment: class.alignment,
                memory_type_bits: 1 << class.memory_type,
            },
            location: MemoryLocation::Unknown,
            linear: class.is_linear,
            allocation_scheme: AllocationScheme::GpuAllocatorManaged,
        })?;
        self.bytes_in_use += allocation.size();
        Ok(allocation)
    }

    fn free(&mut self, allocation: Allocation) {
        self.bytes_in_use -= allocation.size();
        if let Err(error) = self.allocator.free(allocation) {
            log::error!("device memory was not freed: {error}");
        }
    }
}

impl Device {
    /// Takes memory of the best type that has room. It never waits: see [`crate::Streams::reclaim`].
    pub(crate) fn allocate(&self, needs: vk::MemoryRequirements, usage: MemoryUsage, is_linear: bool) -> Result<Piece> {
        let types = self.heaps.types[usage as usize].iter();
        let mut failure = Error::OutOfDeviceMemory;
        self.empty_graveyard();
        for &kind in types.filter(|kind| needs.memory_type_bits >> kind.index & 1 != 0 && needs.size <= kind.heap_bytes)
        {
            let attempt = self.allocate_of_type(needs, kind, is_linear).or_else(|_| {
                self.empty_pool();
                self.allocate_of_type(needs, kind, is_linear)
            });
            match attempt {
                Ok(piece) => return Ok(piece),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    fn allocate_of_type(&self, needs: vk::MemoryRequirements, kind: MemoryType, is_linear: bool) -> Result<Piece> {
        // The host flushes whole atoms, so two resources must not share one.
        let atom = if kind.is_coherent { 1 } else { self.adapter.capabilities.limits.non_coherent_atom_size };
        let (alignment, bytes) = (needs.alignment.max(atom), needs.size.next_multiple_of(atom));
        let class = Class { memory_type: kind.index, is_linear, alignment, bytes };
        let piece = |allocation: &Allocation, start: u64, backing| {
            // SAFETY: the memory is only bound to and flushed.
            let (memory, offset) = (unsafe { allocation.memory() }, allocation.offset() + start);
            let mapping = allocation.mapped_ptr().filter(|_| kind.is_mapped).map(|pointer| Mapping {
                address: pointer.as_ptr().expose_provenance() as u64 + start,
                to_flush: (!kind.is_coherent).then_some((memory, offset)),
            });
            Piece { memory, offset, mapping, backing }
        };

        let (blocks, slabs) = &mut *self.heaps.allocators.lock();
        // Four sizes for each doubling.
        let piece_bytes = bytes.next_multiple_of((bytes.next_power_of_two() / 8).max(alignment));
        if piece_bytes > MAX_PIECE_BYTES {
            let allocation = blocks.allocate(class, self.faults.memory_limit)?;
            let placed = piece(&allocation, 0, Backing::OfBlock(Allocation::default()));
            return Ok(Piece { backing: Backing::OfBlock(allocation), ..placed });
        }
        let new_slab =
            || blocks.allocate(Class { bytes: piece_bytes * PIECES_PER_SLAB, ..class }, self.faults.memory_limit);
        let (id, slab) = slabs.take(Class { bytes: piece_bytes, ..class }, new_slab)?;
        Ok(piece(slab, u64::from(id.index) * piece_bytes, Backing::OfSlab(id)))
    }

    /// Whether the host can use [`MemoryUsage::Host`] memory with no flushing.
    pub fn has_coherent_host_memory(&self) -> bool {
        self.heaps.is_coherent(MemoryUsage::Host)
    }
}

impl Backing {
    /// # Safety
    /// The device has finished with the memory.
    pub(crate) unsafe fn free(self, device: &Device) {
        match self {
            Self::OfSlab(piece) => {
                let (blocks, slabs) = &mut *device.heaps.allocators.lock();
                if let Some(slab) = slabs.give_back(piece) {
                    blocks.free(slab);
                }
            }
            Self::OfBlock(allocation) => device.heaps.allocators.lock().0.free(allocation),
            Self::Whole(memory, owner) => {
                // SAFETY: by the caller's promise.
                unsafe { device.raw.free_memory(memory, None) };
                drop(owner);
            }
        }
    }
}
