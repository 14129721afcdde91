//! Buffers and images in memory that another API can import as an opaque descriptor.

use std::os::fd::{FromRawFd, OwnedFd};

use ash::{khr, vk};
use vk_backend::{Buffer, Device, Image, ImageDesc};

use crate::Result;

const HANDLE: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;

/// A dedicated allocation, as the importer needs it.
pub struct Exported {
    pub fd: OwnedFd,
    pub bytes: u64,
}

/// The device supports [`crate::MemoryKind::OpaqueFd`].
pub fn export_buffer(device: &'static Device, size: u64) -> Result<(Buffer, Exported)> {
    let mut exported = None;
    let memory = |buffer, needs| {
        allocate(device, needs, vk::MemoryDedicatedAllocateInfo::default().buffer(buffer), &mut exported)
    };
    // SAFETY: `allocate` meets the requirements that it is given.
    let buffer = unsafe { Buffer::external(device, size, HANDLE, memory) }?;
    Ok((buffer, exported.expect("the buffer has its memory")))
}

/// As [`export_buffer`]. The image has optimal tiling, and no layout yet.
pub fn export_image(device: &'static Device, desc: ImageDesc) -> Result<(Image, Exported)> {
    let mut exported = None;
    let memory = |image, needs, _| {
        allocate(device, needs, vk::MemoryDedicatedAllocateInfo::default().image(image), &mut exported)
    };
    // SAFETY: `allocate` meets the requirements that it is given.
    let image = unsafe { Image::external(device, desc, HANDLE, vk::ImageTiling::OPTIMAL, memory) }?;
    Ok((image, exported.expect("the image has its memory")))
}

fn allocate(
    device: &Device,
    needs: vk::MemoryRequirements,
    mut dedicated: vk::MemoryDedicatedAllocateInfo,
    exported: &mut Option<Exported>,
) -> Result<vk::DeviceMemory> {
    let index = crate::memory::types_by_preference(device, needs).first().copied().unwrap_or(0);
    let (mut export, mut flags) =
        (vk::ExportMemoryAllocateInfo::default().handle_types(HANDLE), Buffer::memory_flags(&device.adapter));
    let mut info =
        vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index).push_next(&mut export);
    if dedicated.buffer != vk::Buffer::null() {
        info = info.push_next(&mut flags);
    }
    let functions = khr::external_memory_fd::Device::new(&device.adapter.instance.raw, &device.raw);
    // SAFETY: the extension is enabled, and the descriptor that it returns is ours alone.
    unsafe {
        let memory = device.raw.allocate_memory(&info.push_next(&mut dedicated), None)?;
        let fd = functions.get_memory_fd(&vk::MemoryGetFdInfoKHR::default().memory(memory).handle_type(HANDLE));
        let fd = fd.inspect_err(|_| device.raw.free_memory(memory, None))?;
        *exported = Some(Exported { fd: OwnedFd::from_raw_fd(fd), bytes: needs.size });
        Ok(memory)
    }
}
