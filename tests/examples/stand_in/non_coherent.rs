//! Gives lavapipe the memory types of a phone: one coherent and uncached, and one cached and not coherent.
//!
//! The host's mapping of the second is a copy. Only flushing moves bytes from it to the device, and only invalidating
//! moves them back, so a missing call gives a wrong value. Both move whole atoms, whichever bytes were written.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Mutex;

use ash::vk::{self, MemoryPropertyFlags as Flags};

use super::{DEVICE, INSTANCE};

const CACHED_TYPE: u32 = 1;

#[derive(Clone, Copy)]
struct Cached {
    bytes: usize,
    /// The addresses of the host's copy and of the real memory, while it is mapped.
    mapped: Option<(usize, usize)>,
}

static ALLOCATIONS: Mutex<BTreeMap<vk::DeviceMemory, Cached>> = Mutex::new(BTreeMap::new());

pub fn is_on() -> bool {
    std::env::var_os("STAND_IN_NON_COHERENT").is_some()
}

unsafe extern "system" fn memory_properties(gpu: vk::PhysicalDevice, out: &mut vk::PhysicalDeviceMemoryProperties) {
    *out = INSTANCE.wait().0.get_physical_device_memory_properties(gpu);
    let mapped = Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE;
    out.memory_type_count = 2;
    out.memory_types[0] = vk::MemoryType { property_flags: mapped | Flags::HOST_COHERENT, heap_index: 0 };
    out.memory_types[1] = vk::MemoryType { property_flags: mapped | Flags::HOST_CACHED, heap_index: 0 };
}

unsafe extern "system" fn memory_properties2(gpu: vk::PhysicalDevice, out: &mut vk::PhysicalDeviceMemoryProperties2) {
    (INSTANCE.wait().0.fp_v1_1().get_physical_device_memory_properties2)(gpu, out);
    memory_properties(gpu, &mut out.memory_properties);
}

unsafe extern "system" fn buffer_requirements(
    device: vk::Device,
    buffer: vk::Buffer,
    out: &mut vk::MemoryRequirements,
) {
    (DEVICE.wait().0.get_buffer_memory_requirements)(device, buffer, out);
    out.memory_type_bits |= 1 << CACHED_TYPE;
}

unsafe extern "system" fn image_requirements(device: vk::Device, image: vk::Image, out: &mut vk::MemoryRequirements) {
    (DEVICE.wait().0.get_image_memory_requirements)(device, image, out);
    out.memory_type_bits |= 1 << CACHED_TYPE;
}

unsafe extern "system" fn allocate(
    device: vk::Device,
    info: &vk::MemoryAllocateInfo,
    callbacks: super::Callbacks,
    made: &mut vk::DeviceMemory,
) -> vk::Result {
    let result = (DEVICE.wait().0.allocate_memory)(device, &info.memory_type_index(0), callbacks, made);
    if result == vk::Result::SUCCESS && info.memory_type_index == CACHED_TYPE {
        ALLOCATIONS.lock().unwrap().insert(*made, Cached { bytes: info.allocation_size as usize, mapped: None });
    }
    result
}

unsafe extern "system" fn free(device: vk::Device, memory: vk::DeviceMemory, callbacks: super::Callbacks) {
    if let Some(Cached { bytes, mapped: Some((copy, _)) }) = ALLOCATIONS.lock().unwrap().remove(&memory) {
        libc::munmap(copy as *mut c_void, bytes);
    }
    super::free(device, memory, callbacks);
}

unsafe extern "system" fn map(
    device: vk::Device,
    memory: vk::DeviceMemory,
    offset: u64,
    size: u64,
    flags: vk::MemoryMapFlags,
    pointer: &mut *mut c_void,
) -> vk::Result {
    let result = (DEVICE.wait().0.map_memory)(device, memory, offset, size, flags, pointer);
    if let Some(cached) = ALLOCATIONS.lock().unwrap().get_mut(&memory).filter(|_| *pointer != libc::MAP_FAILED) {
        assert!(offset == 0 && cached.mapped.is_none(), "memory is mapped once, and whole");
        let (access, private) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        let real = std::mem::replace(pointer, libc::mmap(null_mut(), cached.bytes, access, private, -1, 0));
        cached.mapped = (*pointer != libc::MAP_FAILED).then_some((*pointer as usize, real as usize));
    }
    result
}

unsafe extern "system" fn synchronize<const FLUSHES: bool>(
    _device: vk::Device,
    count: u32,
    ranges: *const vk::MappedMemoryRange,
) -> vk::Result {
    for range in std::slice::from_raw_parts(ranges, count as usize) {
        let cached = ALLOCATIONS.lock().unwrap().get(&range.memory).copied();
        if let Some(Cached { bytes, mapped: Some((copy, real)) }) = cached {
            let (from, to) = if FLUSHES { (copy, real) } else { (real, copy) };
            let (start, size) = (range.offset as usize, range.size as usize);
            assert!(start + size <= bytes);
            std::ptr::copy_nonoverlapping((from + start) as *const u8, (to + start) as *mut u8, size);
        }
    }
    vk::Result::SUCCESS
}

pub fn hook(name: &[u8]) -> *const () {
    match name {
        b"vkGetPhysicalDeviceMemoryProperties" => memory_properties as *const (),
        b"vkGetPhysicalDeviceMemoryProperties2" => memory_properties2 as *const (),
        b"vkGetBufferMemoryRequirements" => buffer_requirements as *const (),
        b"vkGetImageMemoryRequirements" => image_requirements as *const (),
        b"vkAllocateMemory" => allocate as *const (),
        b"vkFreeMemory" => free as *const (),
        b"vkMapMemory" => map as *const (),
        b"vkFlushMappedMemoryRanges" => synchronize::<true> as *const (),
        b"vkInvalidateMappedMemoryRanges" => synchronize::<false> as *const (),
        _ => std::ptr::null(),
    }
}
