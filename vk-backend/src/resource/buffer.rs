//! Buffers, in device memory or over imported host memory.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ash::vk::{self, BufferUsageFlags as Usage};

use crate::adapter::Adapter;
use crate::adapter::memory_types::MemoryUsage;
use crate::device::Device;
use crate::device::heaps::{Backing, Mapping};
use crate::device::pool::{self, BoundBuffer, Reuse};
use crate::device::ticket::{Frontier, LastUse};
use crate::error::{Error, Result};

/// Offsets given to this type's methods and to commands count from the first byte that was asked for.
pub struct Buffer {
    device: &'static Device,
    pub(super) bound: BoundBuffer,
    /// Where that first byte lies in the `VkBuffer`.
    pub(crate) start: u64,
    /// Where in the `VkBuffer` the bytes that shaders may reach end.
    pub(crate) length: u64,
    /// For a buffer that goes to the pool when it is dropped, its usage and its owner.
    pooled_as: Option<(MemoryUsage, u64)>,
    /// The commands that used the memory before, or that give it its first contents. All others must follow them.
    pub ready: Frontier,
    pub(crate) last_use: LastUse,
    /// Every batch that uses the buffer also holds it, so that it is idle when it is dropped.
    pub(crate) is_held_by_batches: bool,
}

const HOST_HANDLE: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;

impl Buffer {
    /// Every buffer serves every purpose.
    pub fn usage(adapter: &Adapter) -> Usage {
        let addressed =
            if adapter.capabilities.device_addresses { Usage::SHADER_DEVICE_ADDRESS } else { Usage::empty() };
        Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST
            | Usage::STORAGE_BUFFER
            | Usage::UNIFORM_TEXEL_BUFFER
            | Usage::STORAGE_TEXEL_BUFFER
            | addressed
    }

    /// What a buffer's memory must be allocated with.
    pub fn memory_flags(adapter: &Adapter) -> vk::MemoryAllocateFlagsInfo<'static> {
        let info = vk::MemoryAllocateFlagsInfo::default();
        if adapter.capabilities.device_addresses { info.flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS) } else { info }
    }

    /// A buffer whose device address is a multiple of `align`.
    pub fn new(device: &'static Device, size: u64, align: u64, usage: MemoryUsage, reuse: Reuse) -> Result<Self> {
        // Shaders reach the last bytes through whole words and vectors.
        let size = size.max(1).next_multiple_of(16);
        let has = &device.adapter.capabilities;
        let limit = if size > has.max_allocation_bytes { has.max_buffer_bytes } else { has.max_allocation_bytes };
        let capacity = pool::capacity_for(size).min(limit & !15).max(size);
        let mut buffer = match device.take_spare(usage, capacity, align, reuse) {
            Some(spare) => {
                let mut buffer = Self::over(device, spare.buffer);
                buffer.ready = spare.last_uses;
                buffer
            }
            None => {
                Self::aligned(device, capacity, align, usage).or_else(|_| Self::aligned(device, size, align, usage))?
            }
        };
        buffer.length = buffer.start + size;
        buffer.pooled_as = Some((usage, reuse.owner()));
        Ok(buffer)
    }

    fn aligned(device: &'static Device, size: u64, align: u64, usage: MemoryUsage) -> Result<Self> {
        let buffer = Self::allocated(device, size, align, usage)?;
        if buffer.address().is_multiple_of(align) {
            return Ok(buffer);
        }
        // Vulkan aligns the offset within a block, but promises little for the block itself.
        drop(buffer);
        let mut buffer = Self::allocated(device, size + align, align, usage)?;
        buffer.start = buffer.address().next_multiple_of(align) - buffer.address();
        Ok(buffer)
    }

    fn allocated(device: &'static Device, size: u64, align: u64, usage: MemoryUsage) -> Result<Self> {
        let has = &device.adapter.capabilities;
        let is_sparse = size > has.max_allocation_bytes;
        if is_sparse && (usage != MemoryUsage::Device || size > has.max_buffer_bytes) {
            return Err(Error::OutOfDeviceMemory);
        }
        let families = has.queues.transfer_family.map(|transfer| [device.queue_family, transfer]);
        let mut info = vk::BufferCreateInfo::default();
        if let Some(families) = &families {
            info = info.sharing_mode(vk::SharingMode::CONCURRENT).queue_family_indices(families);
        }
        if is_sparse {
            info.flags = vk::BufferCreateFlags::SPARSE_BINDING;
        }
        let mut buffer = Self::unbound(device, size, info)?;
        let mut needs = buffer.requirements();
        if is_sparse {
            super::sparse::bind(device, &mut buffer.bound, needs)?;
            return Ok(buffer.with_address());
        }
        needs.alignment = needs.alignment.max(align);
        let piece = device.allocate(needs, usage, true)?;
        buffer.bound.mapping = piece.mapping;
        // SAFETY: the piece was allocated for this buffer's requirements.
        unsafe { buffer.bind(piece.memory, piece.offset, piece.backing) }
    }

    /// A buffer that is the host's own memory, at any alignment. `owner` is kept for as long as Vulkan has the memory.
    ///
    /// # Safety
    /// The `size` bytes at `pointer` stay valid while commands use the buffer.
    pub unsafe fn import(
        device: &'static Device,
        pointer: *mut u8,
        size: u64,
        owner: Option<Arc<dyn Any + Send + Sync>>,
    ) -> Result<Self> {
        let refused = || Error::Unsupported("the device cannot use this host memory in place".into());
        let page = device.adapter.capabilities.host_import_alignment.ok_or_else(refused)?;
        let start = pointer.addr() as u64 % page;
        let (pages, length) = (pointer.wrapping_sub(start as usize), (start + size).next_multiple_of(page));
        let mut buffer = Self::unbound_external(device, length, HOST_HANDLE)?;
        buffer.start = start;
        buffer.bound.mapping = Some(Mapping { address: pages.expose_provenance() as u64, to_flush: None });

        let mut offered = vk::MemoryHostPointerPropertiesEXT::default();
        let query = device.host_memory.fp().get_memory_host_pointer_properties_ext;
        // SAFETY: the extension is enabled, and the pointer has the alignment that it asks for.
        unsafe { query(device.raw.handle(), HOST_HANDLE, pages.cast(), &mut offered) }.result()?;
        let types = device.adapter.memory_properties();
        let needs = buffer.requirements();
        let usable = |&index: &u32| {
            (offered.memory_type_bits & needs.memory_type_bits) >> index & 1 != 0
                && types.memory_types[index as usize].property_flags.contains(vk::MemoryPropertyFlags::HOST_COHERENT)
        };
        let index = (0..types.memory_type_count).find(usable).filter(|_| needs.size <= length).ok_or_else(refused)?;

        let mut import =
            vk::ImportMemoryHostPointerInfoEXT::default().handle_type(HOST_HANDLE).host_pointer(pages.cast());
        let mut flags = Self::memory_flags(&device.adapter);
        let info = vk::MemoryAllocateInfo::default().allocation_size(length).memory_type_index(index);
        // SAFETY: the pages that hold valid bytes are mapped, and the memory suits the buffer.
        unsafe {
            let memory = device.raw.allocate_memory(&info.push_next(&mut import).push_next(&mut flags), None)?;
            buffer.bind(memory, 0, Backing::Whole(memory, owner))
        }
    }

    /// A buffer at the start of the memory that `import` makes from another program's handle. It owns that memory.
    ///
    /// # Safety
    /// The memory meets the requirements that `import` is given, and allows device addresses.
    pub unsafe fn external<E: From<Error>>(
        device: &'static Device,
        size: u64,
        handle_type: vk::ExternalMemoryHandleTypeFlags,
        import: impl FnOnce(vk::Buffer, vk::MemoryRequirements) -> std::result::Result<vk::DeviceMemory, E>,
    ) -> std::result::Result<Self, E> {
        let buffer = Self::unbound_external(device, size, handle_type)?;
        let memory = import(buffer.raw(), buffer.requirements())?;
        // SAFETY: by the caller's promise.
        Ok(unsafe { buffer.bind(memory, 0, Backing::Whole(memory, None)) }?)
    }

    fn unbound_external(
        device: &'static Device,
        size: u64,
        handles: vk::ExternalMemoryHandleTypeFlags,
    ) -> Result<Self> {
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(handles);
        Self::unbound(device, size, vk::BufferCreateInfo::default().push_next(&mut external))
    }

    fn unbound(device: &'static Device, size: u64, info: vk::BufferCreateInfo) -> Result<Self> {
        // SAFETY: `info` outlives the call, and the usages are enabled on the device.
        let raw = unsafe { device.raw.create_buffer(&info.size(size).usage(Self::usage(&device.adapter)), None) }?;
        Ok(Self::over(device, BoundBuffer { raw, capacity: size, ..BoundBuffer::default() }))
    }

    fn over(device: &'static Device, bound: BoundBuffer) -> Self {
        Self {
            device,
            start: 0,
            length: bound.capacity,
            bound,
            pooled_as: None,
            ready: Frontier::default(),
            last_use: LastUse::default(),
            is_held_by_batches: false,
        }
    }

    fn requirements(&self) -> vk::MemoryRequirements {
        // SAFETY: the buffer is the device's.
        unsafe { self.device.raw.get_buffer_memory_requirements(self.raw()) }
    }

    /// # Safety
    /// The buffer is unbound, and the memory meets its requirements.
    unsafe fn bind(mut self, memory: vk::DeviceMemory, offset: u64, backing: Backing) -> Result<Self> {
        self.bound.backings.push(backing);
        // SAFETY: by the caller's promise.
        unsafe { self.device.raw.bind_buffer_memory(self.raw(), memory, offset) }?;
        Ok(self.with_address())
    }

    /// Call this once the buffer has its memory.
    fn with_address(mut self) -> Self {
        let (device, info) = (self.device, vk::BufferDeviceAddressInfo::default().buffer(self.raw()));
        self.bound.address = match device.adapter.capabilities.device_addresses {
            // SAFETY: the feature is enabled, and the buffer was made and bound for it.
            true => unsafe { (device.address_functions.get_buffer_device_address_khr)(device.raw.handle(), &info) },
            false => numbered_address(),
        };
        self
    }

    /// Sets the name that Vulkan debuggers show. No other thread may be using the buffer.
    pub fn set_name(&self, name: &str) {
        self.device.name(self.raw(), name);
    }

    pub fn device(&self) -> &'static Device {
        self.device
    }

    #[inline]
    pub fn raw(&self) -> vk::Buffer {
        self.bound.raw
    }

    /// At least the size that was asked for.
    #[inline]
    pub(crate) fn size(&self) -> u64 {
        self.length - self.start
    }

    /// Without device addresses, this is a number for the buffer in the high word and an offset into it in the low.
    #[inline]
    pub fn address(&self) -> u64 {
        self.bound.address + self.start
    }

    /// Whether the transfer stream may use the buffer. Imported ones belong to one queue family.
    pub fn allows_transfer_stream(&self) -> bool {
        self.pooled_as.is_some()
    }

    /// The last commands that could have used the buffer.
    pub fn busy_until(&self) -> Frontier {
        let mut frontier = self.device.busy_until(&self.last_use);
        frontier.merge(&self.ready);
        frontier
    }
}

/// Stands in for a device address: a number in the high word, which is neither 0 nor a tag for other memory.
fn numbered_address() -> u64 {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    (COUNT.fetch_add(1, Relaxed) % (1 << 29) + 1) << 32
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let last_uses = if self.is_held_by_batches { Frontier::default() } else { self.busy_until() };
        let bound = std::mem::take(&mut self.bound);
        match self.pooled_as {
            Some((usage, owner)) => self.device.keep_spare(usage, bound, last_uses, owner),
            None => bound.destroy_after(self.device, last_uses),
        }
    }
}
