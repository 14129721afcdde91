//! Buffers and images over another program's memory, and the transfers of their ownership.

use ash::{ext, khr, vk};
use os::handles::{Borrowed, HAS_DESCRIPTORS};
use vk_backend::{Access, Adapter, Buffer, Device, Image, ImageDesc, Recorder};

use crate::{Error, Result, descriptor};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    /// From the same Vulkan driver and device. Images have optimal tiling.
    OpaqueFd,
    /// From any Linux driver. Images are linear.
    DmaBuf,
    /// As `OpaqueFd`, by an NT handle or its name.
    OpaqueWin32,
    /// The same, by a global share handle.
    OpaqueWin32Kmt,
}

impl MemoryKind {
    /// The opaque kind that this system's programs use, and that buffers and images are exported as.
    pub const NATIVE: Self = if HAS_DESCRIPTORS { Self::OpaqueFd } else { Self::OpaqueWin32 };

    pub(crate) const fn handle_type(self) -> vk::ExternalMemoryHandleTypeFlags {
        match self {
            Self::OpaqueFd => vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD,
            Self::DmaBuf => vk::ExternalMemoryHandleTypeFlags::DMA_BUF_EXT,
            Self::OpaqueWin32 => vk::ExternalMemoryHandleTypeFlags::OPAQUE_WIN32,
            Self::OpaqueWin32Kmt => vk::ExternalMemoryHandleTypeFlags::OPAQUE_WIN32_KMT,
        }
    }

    pub fn is_supported(self, adapter: &Adapter) -> bool {
        let has_descriptors = HAS_DESCRIPTORS && adapter.has_extension(khr::external_memory_fd::NAME);
        let has_extensions = match self {
            Self::OpaqueFd => has_descriptors,
            Self::DmaBuf => has_descriptors && adapter.has_extension(ext::external_memory_dma_buf::NAME),
            Self::OpaqueWin32 | Self::OpaqueWin32Kmt => adapter.has_extension(khr::external_memory_win32::NAME),
        };
        has_extensions
            && buffer_features(adapter, self.handle_type()).contains(vk::ExternalMemoryFeatureFlags::IMPORTABLE)
    }

    /// The size of the memory, for the kind of handle that tells.
    pub fn size_of(self, handle: Borrowed) -> Result<Option<u64>> {
        let Borrowed::Descriptor(fd) = handle else { return Ok(None) };
        descriptor::describe(fd)?;
        Ok((self == Self::DmaBuf).then(|| fd.dma_buf_size()))
    }
}

fn buffer_features(
    adapter: &Adapter,
    handle_type: vk::ExternalMemoryHandleTypeFlags,
) -> vk::ExternalMemoryFeatureFlags {
    let info = vk::PhysicalDeviceExternalBufferInfo::default().usage(Buffer::usage(adapter)).handle_type(handle_type);
    let mut properties = vk::ExternalBufferProperties::default();
    // SAFETY: the physical device belongs to the instance.
    unsafe { adapter.instance.raw.get_physical_device_external_buffer_properties(adapter.raw, &info, &mut properties) };
    properties.external_memory_properties.external_memory_features
}

/// A buffer over the first `size` bytes of the memory.
pub fn import_buffer(device: &'static Device, kind: MemoryKind, handle: Borrowed, size: u64) -> Result<Buffer> {
    let features = buffer_features(&device.adapter, kind.handle_type());
    let import = |buffer, needs| {
        allocate(device, kind, handle, needs, features, vk::MemoryDedicatedAllocateInfo::default().buffer(buffer))
    };
    // SAFETY: `allocate` meets the requirements that it is given.
    unsafe { Buffer::external(device, size, kind.handle_type(), import) }
}

/// An image at the start of the memory. `row_pitch` is that of a linear one.
pub fn import_image(
    device: &'static Device,
    kind: MemoryKind,
    handle: Borrowed,
    desc: ImageDesc,
    row_pitch: u64,
) -> Result<Image> {
    let tiling = if kind == MemoryKind::DmaBuf { vk::ImageTiling::LINEAR } else { vk::ImageTiling::OPTIMAL };
    let import = |image, needs, features| {
        if tiling == vk::ImageTiling::LINEAR {
            let color = vk::ImageSubresource::default().aspect_mask(vk::ImageAspectFlags::COLOR);
            // SAFETY: the image is linear.
            let needed = unsafe { device.raw.get_image_subresource_layout(image, color) }.row_pitch;
            if needed != row_pitch {
                return Err(Error::Handle(format!("the device needs a row pitch of {needed} bytes, not {row_pitch}")));
            }
        }
        allocate(device, kind, handle, needs, features, vk::MemoryDedicatedAllocateInfo::default().image(image))
    };
    // SAFETY: `allocate` meets the requirements that it is given.
    unsafe { Image::external(device, desc, kind.handle_type(), tiling, import) }
}

/// Vulkan wants the exporter's memory type, and OpenCL has no way to pass it on. So each that could be right is
/// tried.
fn allocate(
    device: &Device,
    kind: MemoryKind,
    handle: Borrowed,
    mut needs: vk::MemoryRequirements,
    features: vk::ExternalMemoryFeatureFlags,
    dedicated: vk::MemoryDedicatedAllocateInfo,
) -> Result<vk::DeviceMemory> {
    let bytes = needs.size;
    let refused =
        || Error::Handle(format!("{handle} is not {kind:?} memory of at least {bytes} bytes that this device can use"));
    let instance = &device.adapter.instance.raw;
    if kind.size_of(handle)?.is_some_and(|size| size < needs.size) {
        return Err(refused());
    }
    let must_be_device = kind == MemoryKind::OpaqueFd && device.adapter.quirks.imports_only_devices;
    if let Borrowed::Descriptor(fd) = handle
        && must_be_device
        && !descriptor::describe(fd)?.is_device
    {
        return Err(refused());
    }
    if let (MemoryKind::DmaBuf, Borrowed::Descriptor(fd)) = (kind, handle) {
        let mut properties = vk::MemoryFdPropertiesKHR::default();
        let functions = khr::external_memory_fd::Device::new(instance, &device.raw);
        // SAFETY: the extension is enabled, and the call only looks at the descriptor.
        unsafe { functions.get_memory_fd_properties(kind.handle_type(), fd.raw(), &mut properties) }
            .map_err(|_| refused())?;
        needs.memory_type_bits &= properties.memory_type_bits;
    }
    for index in types_by_preference(device, needs) {
        let import = |source: &mut dyn vk::ExtendsMemoryAllocateInfo| {
            let mut flags = Buffer::memory_flags(&device.adapter);
            let mut dedicated = dedicated;
            let mut info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(index)
                .push_next(source);
            if dedicated.buffer != vk::Buffer::null() {
                info = info.push_next(&mut flags);
            }
            if features.contains(vk::ExternalMemoryFeatureFlags::DEDICATED_ONLY) {
                info = info.push_next(&mut dedicated);
            }
            // SAFETY: the extension is enabled, and the driver checks the handle.
            unsafe { device.raw.allocate_memory(&info, None) }
        };
        let win32 = vk::ImportMemoryWin32HandleInfoKHR::default().handle_type(kind.handle_type());
        let attempt = match handle {
            Borrowed::Descriptor(fd) => descriptor::offer(fd, |copy| {
                import(&mut vk::ImportMemoryFdInfoKHR::default().handle_type(kind.handle_type()).fd(copy))
            })?,
            Borrowed::Win32(handle) => import(&mut win32.handle(handle)),
            Borrowed::Win32Name(name) => import(&mut win32.name(name.as_ptr())),
        };
        match attempt {
            Ok(memory) => return Ok(memory),
            // Drivers differ in the code with which they refuse a handle.
            Err(error) => log::debug!("importing as memory type {index}: {error:?}"),
        }
    }
    Err(refused())
}

/// The memory types that suit, in the driver's order with the device's own memory first.
pub(crate) fn types_by_preference(device: &Device, needs: vk::MemoryRequirements) -> Vec<u32> {
    // SAFETY: the physical device belongs to the instance.
    let types =
        unsafe { device.adapter.instance.raw.get_physical_device_memory_properties(device.adapter.raw) }.memory_types;
    let mut indices: Vec<u32> = (0..u32::BITS).filter(|index| needs.memory_type_bits >> index & 1 != 0).collect();
    indices.sort_by_key(|&index| !types[index as usize].property_flags.contains(vk::MemoryPropertyFlags::DEVICE_LOCAL));
    indices
}

/// A resource that was imported or exported.
#[derive(Clone, Copy)]
pub enum Shared<'a> {
    Buffer(&'a Buffer),
    Image(&'a Image),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Acquire,
    Release,
}

impl Shared<'_> {
    /// Records a transfer of ownership from or to the other program. An image stays in the general layout, so its
    /// contents are kept.
    pub fn transfer(self, recorder: &mut Recorder, kind: MemoryKind, direction: Direction) {
        let device = recorder.device();
        let is_foreign = kind == MemoryKind::DmaBuf && device.adapter.has_extension(ext::queue_family_foreign::NAME);
        let theirs = if is_foreign { vk::QUEUE_FAMILY_FOREIGN_EXT } else { vk::QUEUE_FAMILY_EXTERNAL };
        // Semaphores order the other program's side, so each half waits for, or holds up, only this side's commands.
        let ours = vk::PipelineStageFlags::COMPUTE_SHADER | vk::PipelineStageFlags::TRANSFER;
        let writes = vk::AccessFlags::SHADER_WRITE | vk::AccessFlags::TRANSFER_WRITE;
        let used = writes | vk::AccessFlags::SHADER_READ | vk::AccessFlags::TRANSFER_READ;
        let (from, to, before, written) = match direction {
            Direction::Acquire => {
                (theirs, device.queue_family, vk::PipelineStageFlags::TOP_OF_PIPE, Default::default())
            }
            Direction::Release => (device.queue_family, theirs, ours, writes),
        };
        // The same memory may be acquired next through another import, which the stream cannot tell.
        let aliases = (direction == Direction::Release)
            .then(|| vk::MemoryBarrier::default().src_access_mask(written).dst_access_mask(used));
        let (mut buffer_barrier, mut image_barrier) = (None, None);
        match self {
            Self::Buffer(buffer) => {
                recorder.keep(&[Access::buffer(buffer, 0..u64::MAX, true)]);
                let barrier = vk::BufferMemoryBarrier::default().buffer(buffer.raw()).size(vk::WHOLE_SIZE);
                let barrier = barrier.src_access_mask(written).dst_access_mask(used);
                buffer_barrier = Some(barrier.src_queue_family_index(from).dst_queue_family_index(to));
            }
            Self::Image(image) => {
                recorder.keep(&[Access::image(image, true)]);
                let barrier = vk::ImageMemoryBarrier::default().image(image.raw()).subresource_range(Image::WHOLE);
                let barrier = barrier.old_layout(vk::ImageLayout::GENERAL).new_layout(vk::ImageLayout::GENERAL);
                let barrier = barrier.src_access_mask(written).dst_access_mask(used);
                image_barrier = Some(barrier.src_queue_family_index(from).dst_queue_family_index(to));
            }
        }
        let flags = vk::DependencyFlags::empty();
        // SAFETY: the command buffer is recording, and the resource is kept until it has finished.
        unsafe {
            device.raw.cmd_pipeline_barrier(
                recorder.raw(),
                before,
                ours,
                flags,
                aliases.as_slice(),
                buffer_barrier.as_slice(),
                image_barrier.as_slice(),
            )
        };
    }
}
