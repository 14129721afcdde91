//! Buffers and images over another program's memory, and the transfers of their ownership.

use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::fs::FileTypeExt;

use ash::{ext, khr, vk};
use vk_backend::{Access, Adapter, Buffer, Device, Image, ImageDesc, Recorder};

use crate::{Error, Result, descriptor};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    /// From the same Vulkan driver and device. Images have optimal tiling.
    OpaqueFd,
    /// From any Linux driver. Images are linear.
    DmaBuf,
}

impl MemoryKind {
    fn handle_type(self) -> vk::ExternalMemoryHandleTypeFlags {
        match self {
            Self::OpaqueFd => vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD,
            Self::DmaBuf => vk::ExternalMemoryHandleTypeFlags::DMA_BUF_EXT,
        }
    }

    pub fn is_supported(self, adapter: &Adapter) -> bool {
        adapter.has_extension(khr::external_memory_fd::NAME)
            && (self == Self::OpaqueFd || adapter.has_extension(ext::external_memory_dma_buf::NAME))
            && buffer_features(adapter, self.handle_type()).contains(vk::ExternalMemoryFeatureFlags::IMPORTABLE)
    }

    /// The size of the memory, for the kind of descriptor that tells.
    pub fn size_of(self, fd: BorrowedFd) -> Result<Option<u64>> {
        descriptor::describe(fd)?;
        // SAFETY: a dma-buf has no position to disturb.
        Ok((self == Self::DmaBuf).then(|| unsafe { libc::lseek(fd.as_raw_fd(), 0, libc::SEEK_END) }.max(0) as u64))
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
pub fn import_buffer(device: &'static Device, kind: MemoryKind, fd: BorrowedFd, size: u64) -> Result<Buffer> {
    let features = buffer_features(&device.adapter, kind.handle_type());
    let import = |buffer, needs| {
        allocate(device, kind, fd, needs, features, vk::MemoryDedicatedAllocateInfo::default().buffer(buffer))
    };
    // SAFETY: `allocate` meets the requirements that it is given.
    unsafe { Buffer::external(device, size, kind.handle_type(), import) }
}

/// An image at the start of the memory. `row_pitch` is that of a linear one.
pub fn import_image(
    device: &'static Device,
    kind: MemoryKind,
    fd: BorrowedFd,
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
        allocate(device, kind, fd, needs, features, vk::MemoryDedicatedAllocateInfo::default().image(image))
    };
    // SAFETY: `allocate` meets the requirements that it is given.
    unsafe { Image::external(device, desc, kind.handle_type(), tiling, import) }
}

/// Vulkan wants the exporter's memory type, and OpenCL has no way to pass it on. So each that could be right is
/// tried.
fn allocate(
    device: &Device,
    kind: MemoryKind,
    fd: BorrowedFd,
    mut needs: vk::MemoryRequirements,
    features: vk::ExternalMemoryFeatureFlags,
    dedicated: vk::MemoryDedicatedAllocateInfo,
) -> Result<vk::DeviceMemory> {
    let refused = || {
        let (fd, bytes) = (fd.as_raw_fd(), needs.size);
        Error::Handle(format!(
            "descriptor {fd} is not {kind:?} memory of at least {bytes} bytes that this device can use"
        ))
    };
    let instance = &device.adapter.instance.raw;
    if kind.size_of(fd)?.is_some_and(|size| size < needs.size) {
        return Err(refused());
    }
    let must_be_device = kind == MemoryKind::OpaqueFd && device.adapter.quirks.imports_only_devices;
    if must_be_device && !descriptor::describe(fd)?.file_type().is_char_device() {
        return Err(refused());
    }
    if kind == MemoryKind::DmaBuf {
        let mut properties = vk::MemoryFdPropertiesKHR::default();
        let functions = khr::external_memory_fd::Device::new(instance, &device.raw);
        // SAFETY: the extension is enabled, and the call only looks at the descriptor.
        unsafe { functions.get_memory_fd_properties(kind.handle_type(), fd.as_raw_fd(), &mut properties) }
            .map_err(|_| refused())?;
        needs.memory_type_bits &= properties.memory_type_bits;
    }
    for index in types_by_preference(device, needs) {
        let attempt = descriptor::offer(fd, |copy| {
            let mut import = vk::ImportMemoryFdInfoKHR::default().handle_type(kind.handle_type()).fd(copy);
            let mut flags = Buffer::memory_flags(&device.adapter);
            let mut dedicated = dedicated;
            let mut info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(index)
                .push_next(&mut import);
            if dedicated.buffer != vk::Buffer::null() {
                info = info.push_next(&mut flags);
            }
            if features.contains(vk::ExternalMemoryFeatureFlags::DEDICATED_ONLY) {
                info = info.push_next(&mut dedicated);
            }
            // SAFETY: the extension is enabled, and the driver checks the descriptor.
            unsafe { device.raw.allocate_memory(&info, None) }
        })?;
        match attempt {
            Ok(memory) => return Ok(memory),
            // Drivers differ in the code with which they refuse a descriptor.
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
