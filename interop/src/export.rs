//! Buffers and images in memory that another API can import as an opaque handle.

use ash::{khr, vk};
use os::handles::{Descriptor, NtHandle, Owned};
use vk_backend::{Buffer, Device, Image, ImageDesc};

use crate::{MemoryKind, Result};

const HANDLE: vk::ExternalMemoryHandleTypeFlags = MemoryKind::NATIVE.handle_type();

/// A dedicated allocation, as the importer needs it.
pub struct Exported {
    pub handle: Owned,
    pub bytes: u64,
}

/// The device supports [`MemoryKind::NATIVE`].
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
    // SAFETY: the extension is enabled, and the memory is new.
    unsafe {
        let memory = device.raw.allocate_memory(&info.push_next(&mut dedicated), None)?;
        let handle = handle_of(device, memory).inspect_err(|_| device.raw.free_memory(memory, None))?;
        *exported = Some(Exported { handle, bytes: needs.size });
        Ok(memory)
    }
}

/// # Safety
/// The memory is the device's, is exportable, and has not been exported.
unsafe fn handle_of(device: &Device, memory: vk::DeviceMemory) -> Result<Owned> {
    let instance = &device.adapter.instance.raw;
    // SAFETY: by the caller's promise. A handle that Vulkan returns is ours alone.
    unsafe {
        if MemoryKind::NATIVE == MemoryKind::OpaqueFd {
            let info = vk::MemoryGetFdInfoKHR::default().memory(memory).handle_type(HANDLE);
            let fd = khr::external_memory_fd::Device::new(instance, &device.raw).get_memory_fd(&info)?;
            Ok(Owned::Descriptor(Descriptor::from_raw(fd).ok_or(vk_backend::Error::OutOfHostMemory)?))
        } else {
            let info = vk::MemoryGetWin32HandleInfoKHR::default().memory(memory).handle_type(HANDLE);
            let handle =
                khr::external_memory_win32::Device::new(instance, &device.raw).get_memory_win32_handle(&info)?;
            Ok(Owned::Win32(NtHandle::from_raw(handle, true)))
        }
    }
}
