//! Buffers, in device memory or over imported host memory.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ash::vk::{self, BufferUsageFlags as Usage};
use gpu_allocator::MemoryLocation;

use crate::device::LastUse;
use crate::memory::Backing;
use crate::{Adapter, Device, Error, HostPlace, Layout, Location, Result, Ticket};

/// Offsets given to this type's methods and to commands count from the first byte that was asked for.
pub struct Buffer {
    device: &'static Device,
    pub(crate) raw: vk::Buffer,
    /// Where that first byte lies in the `VkBuffer`.
    pub(crate) start: u64,
    /// The size of the `VkBuffer`.
    pub(crate) length: u64,
    address: u64,
    /// Its host address, if it has one.
    mapped: Option<u64>,
    backing: Option<Backing>,
    pub(crate) last_use: LastUse,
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
    pub fn new(device: &'static Device, size: u64, align: u64, location: Location) -> Result<Self> {
        // Shaders reach the last bytes through whole words and vectors.
        let size = size.max(1).next_multiple_of(16);
        let buffer = Self::allocated(device, size, align, location)?;
        if buffer.address.is_multiple_of(align) {
            return Ok(buffer);
        }
        // Vulkan aligns the offset within a block, but promises little for the block itself.
        drop(buffer);
        let buffer = Self::allocated(device, size + align, align, location)?;
        let padding = buffer.address.next_multiple_of(align) - buffer.address;
        Ok(buffer.starting_at(padding))
    }

    fn allocated(device: &'static Device, size: u64, align: u64, location: Location) -> Result<Self> {
        let mut buffer = Self::unbound(device, size, vk::ExternalMemoryHandleTypeFlags::empty())?;
        let mut needs = buffer.requirements();
        needs.alignment = needs.alignment.max(align);
        let location = match location {
            Location::Device if !device.adapter.capabilities.unified_memory => MemoryLocation::GpuOnly,
            Location::Device | Location::Host => MemoryLocation::GpuToCpu,
            Location::Upload => MemoryLocation::CpuToGpu,
        };
        let allocation = device.allocate(needs, location, true)?;
        let mapped = allocation.mapped_ptr().filter(|_| location != MemoryLocation::GpuOnly);
        buffer.mapped = mapped.map(|pointer| pointer.as_ptr().expose_provenance() as u64);
        // SAFETY: the piece was allocated for this buffer's requirements, and the block is only bound to.
        unsafe { buffer.bind(allocation.memory(), allocation.offset(), Backing::Piece(allocation)) }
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
        let mut buffer = Self::unbound(device, length, HOST_HANDLE)?;
        buffer.mapped = Some(pages.expose_provenance() as u64);

        let mut offered = vk::MemoryHostPointerPropertiesEXT::default();
        let query = device.host_memory.fp().get_memory_host_pointer_properties_ext;
        // SAFETY: the extension is enabled, and the pointer has the alignment that it asks for.
        unsafe { query(device.raw.handle(), HOST_HANDLE, pages.cast(), &mut offered) }.result()?;
        // SAFETY: the physical device belongs to the instance.
        let types = unsafe { device.adapter.instance.raw.get_physical_device_memory_properties(device.adapter.raw) };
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
            Ok(buffer.bind(memory, 0, Backing::Whole(memory, owner))?.starting_at(start))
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
        let buffer = Self::unbound(device, size, handle_type)?;
        let memory = import(buffer.raw, buffer.requirements())?;
        // SAFETY: by the caller's promise.
        Ok(unsafe { buffer.bind(memory, 0, Backing::Whole(memory, None)) }?)
    }

    fn unbound(device: &'static Device, size: u64, handles: vk::ExternalMemoryHandleTypeFlags) -> Result<Self> {
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(handles);
        let mut info = vk::BufferCreateInfo::default().size(size).usage(Self::usage(&device.adapter));
        if !handles.is_empty() {
            info = info.push_next(&mut external);
        }
        // SAFETY: `info` outlives the call, and the usages are enabled on the device.
        let raw = unsafe { device.raw.create_buffer(&info, None) }?;
        Ok(Self {
            device,
            raw,
            start: 0,
            length: size,
            address: 0,
            mapped: None,
            backing: None,
            last_use: LastUse::default(),
        })
    }

    fn requirements(&self) -> vk::MemoryRequirements {
        // SAFETY: the buffer is the device's.
        unsafe { self.device.raw.get_buffer_memory_requirements(self.raw) }
    }

    /// # Safety
    /// The buffer is unbound, and the memory meets its requirements.
    unsafe fn bind(mut self, memory: vk::DeviceMemory, offset: u64, backing: Backing) -> Result<Self> {
        self.backing = Some(backing);
        // SAFETY: by the caller's promise.
        unsafe {
            self.device.raw.bind_buffer_memory(self.raw, memory, offset)?;
            let info = vk::BufferDeviceAddressInfo::default().buffer(self.raw);
            self.address = match self.device.adapter.capabilities.device_addresses {
                true => self.device.addresses.get_buffer_device_address(&info),
                false => numbered_address(),
            };
        }
        Ok(self)
    }

    fn starting_at(mut self, start: u64) -> Self {
        self.start = start;
        self.address += start;
        self.mapped = self.mapped.map(|mapped| mapped + start);
        self
    }

    /// Has the host reach the buffer through another mapping of its memory.
    ///
    /// # Safety
    /// `pointer` leads to the buffer's bytes for as long as it lives.
    pub unsafe fn show_at(&mut self, pointer: *mut u8) {
        self.mapped = Some(pointer.expose_provenance() as u64);
    }

    /// Sets the name that Vulkan debuggers show. No other thread may be using the buffer.
    pub fn set_name(&self, name: &str) {
        self.device.name(self.raw, name);
    }

    pub fn device(&self) -> &'static Device {
        self.device
    }

    pub fn raw(&self) -> vk::Buffer {
        self.raw
    }

    /// Without device addresses, this is a number for the buffer in the high word and an offset into it in the low.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// Where the host finds a box of this buffer, if it is mapped.
    pub fn on_host(&self, layout: Layout) -> Option<HostPlace> {
        self.mapped.map(|mapped| HostPlace(layout.moved([mapped, 0, 0])))
    }

    pub fn mapped(&self) -> Option<*mut u8> {
        self.on_host(Layout::default()).map(HostPlace::pointer)
    }

    /// The last commands that could have used the buffer.
    pub fn busy_until(&self) -> Ticket {
        self.last_use.busy_until(self.device)
    }
}

/// Stands in for a device address: a number in the high word, which is neither 0 nor a tag for other memory.
fn numbered_address() -> u64 {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    (COUNT.fetch_add(1, Relaxed) % (1 << 29) + 1) << 32
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let (raw, backing) = (self.raw, self.backing.take());
        // SAFETY: this runs once the last commands that could use the buffer have finished.
        self.device.destroy_after(self.busy_until(), move |device| unsafe {
            device.raw.destroy_buffer(raw, None);
            if let Some(backing) = backing {
                backing.free(device);
            }
        });
    }
}
