//! A Vulkan layer that gives lavapipe dma-bufs, Android hardware buffers or [`win32`] handles, so that tests can run the
//! driver's imports. With `STAND_IN_NON_COHERENT` set, it instead gives lavapipe memory that is [`non_coherent`]. With
//! `STAND_IN_PORTABILITY_SUBSET`, it only lists that extension, whose features validation then takes to be absent.
//!
//! It offers the extension that `STAND_IN_EXTENSION` names, and imports each kind as host memory. Any file stands for a
//! dma-buf. The library also stands in for Android's `libnativewindow.so`, and tells how often memory has been freed.

#![cfg(target_os = "linux")]
#![allow(unsafe_op_in_unsafe_fn, reason = "each function has the contract of the Vulkan call that it serves")]

mod non_coherent;
mod win32;

use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::transmute;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use ash::vk::{self, ExternalMemoryHandleTypeFlags as Handles, StructureType as Kind};

const FOREIGN: Handles = Handles::from_raw(
    Handles::DMA_BUF_EXT.as_raw()
        | Handles::ANDROID_HARDWARE_BUFFER_ANDROID.as_raw()
        | Handles::OPAQUE_WIN32.as_raw()
        | Handles::OPAQUE_WIN32_KMT.as_raw(),
);

// The next layer's functions, and the one that finds them.
static INSTANCE: OnceLock<(ash::Instance, vk::PFN_vkGetInstanceProcAddr)> = OnceLock::new();
static DEVICE: OnceLock<(ash::DeviceFnV1_0, vk::PFN_vkGetDeviceProcAddr)> = OnceLock::new();

/// A hardware buffer: its `AHardwareBuffer_Desc`, whose first word is its size, and its memory.
#[repr(C)]
pub struct HardwareBuffer([u32; 10], *mut c_void);

/// `VkLayerInstanceCreateInfo` and `VkLayerDeviceCreateInfo`.
#[repr(C)]
struct LoaderInfo(vk::BaseOutStructure<'static>, u32, *const Link);

#[repr(C)]
struct Link(*const Link, vk::PFN_vkGetInstanceProcAddr, vk::PFN_vkGetDeviceProcAddr);

/// The structures of one kind in a chain.
unsafe fn find<T: 'static>(head: *const c_void, kind: Kind) -> impl Iterator<Item = &'static mut T> {
    let first = head.cast::<vk::BaseOutStructure>().cast_mut();
    let chain = std::iter::successors(Some(first), |&item| Some((*item).p_next).filter(|next| !next.is_null()));
    chain.filter(move |&item| (*item).s_type == kind).map(|item| &mut *item.cast())
}

/// Takes this layer's link from the loader's list.
unsafe fn take_link(head: *const c_void, kind: Kind) -> &'static Link {
    let info = find::<LoaderInfo>(head, kind).find(|info| info.1 == 0).expect("the loader's list");
    let link = &*info.2;
    info.2 = link.0;
    link
}

/// Makes a call with host memory in place of the foreign handles that a structure of the chain starts with.
unsafe fn as_host_memory<R>(head: *const c_void, kind: Kind, call: impl FnOnce() -> R) -> R {
    #[repr(C)]
    struct Start(vk::BaseOutStructure<'static>, Handles);
    let found = find::<Start>(head, kind).find(|start| start.1.intersects(FOREIGN));
    let Some(start) = found else { return call() };
    let handles = &raw mut start.1;
    let before = handles.replace(Handles::HOST_ALLOCATION_EXT);
    let result = call();
    handles.write(before);
    result
}

fn address(function: vk::PFN_vkVoidFunction) -> *const c_void {
    function.map_or(null(), |function| function as _)
}

fn importable(handles: Handles) -> vk::ExternalMemoryProperties {
    let features = vk::ExternalMemoryFeatureFlags::IMPORTABLE;
    vk::ExternalMemoryProperties::default().external_memory_features(features).compatible_handle_types(handles)
}

type Callbacks = *const vk::AllocationCallbacks<'static>;

unsafe extern "system" fn create_instance(
    info: *const c_void,
    callbacks: Callbacks,
    made: *mut vk::Instance,
) -> vk::Result {
    let find = take_link(info, Kind::LOADER_INSTANCE_CREATE_INFO).1;
    let result = (ash::EntryFnV1_0::load(|name| address(find(vk::Instance::null(), name.as_ptr()))).create_instance)(
        info.cast(),
        callbacks,
        made,
    );
    // Every instance has the same layers, and so the same functions.
    INSTANCE.get_or_init(|| (ash::Instance::load_with(|name| address(find(*made, name.as_ptr())), *made), find));
    result
}

unsafe extern "system" fn create_device(
    gpu: vk::PhysicalDevice,
    info: *const c_void,
    callbacks: Callbacks,
    made: *mut vk::Device,
) -> vk::Result {
    let find = take_link(info, Kind::LOADER_DEVICE_CREATE_INFO).2;
    let result = (INSTANCE.wait().0.fp_v1_0().create_device)(gpu, info.cast(), callbacks, made);
    DEVICE.get_or_init(|| (ash::DeviceFnV1_0::load(|name| address(find(*made, name.as_ptr()))), find));
    result
}

unsafe extern "system" fn list_extensions(
    gpu: vk::PhysicalDevice,
    layer: *const c_char,
    count: *mut u32,
    list: *mut vk::ExtensionProperties,
) -> vk::Result {
    let result = (INSTANCE.wait().0.fp_v1_0().enumerate_device_extension_properties)(gpu, layer, count, list);
    if !list.is_null() {
        let name =
            CString::new(std::env::var("STAND_IN_EXTENSION").unwrap_or("VK_KHR_portability_subset".into())).unwrap();
        *list.add(*count as usize) = vk::ExtensionProperties::default().extension_name(&name).unwrap();
    }
    *count += 1;
    result
}

unsafe extern "system" fn buffer_properties(
    _gpu: vk::PhysicalDevice,
    info: &vk::PhysicalDeviceExternalBufferInfo,
    out: &mut vk::ExternalBufferProperties,
) {
    out.external_memory_properties = importable(info.handle_type & (FOREIGN | Handles::HOST_ALLOCATION_EXT));
}

unsafe extern "system" fn image_properties(
    gpu: vk::PhysicalDevice,
    info: *const c_void,
    out: *mut c_void,
) -> vk::Result {
    let result = as_host_memory(info, Kind::PHYSICAL_DEVICE_EXTERNAL_IMAGE_FORMAT_INFO, || {
        (INSTANCE.wait().0.fp_v1_1().get_physical_device_image_format_properties2)(gpu, info.cast(), out.cast())
    });
    for external in find::<vk::ExternalImageFormatProperties>(out, Kind::EXTERNAL_IMAGE_FORMAT_PROPERTIES) {
        external.external_memory_properties = importable(FOREIGN);
    }
    result
}

unsafe extern "system" fn create_buffer(
    device: vk::Device,
    info: *const c_void,
    callbacks: Callbacks,
    made: *mut vk::Buffer,
) -> vk::Result {
    let create = || (DEVICE.wait().0.create_buffer)(device, info.cast(), callbacks, made);
    as_host_memory(info, Kind::EXTERNAL_MEMORY_BUFFER_CREATE_INFO, create)
}

unsafe extern "system" fn create_image(
    device: vk::Device,
    info: *const c_void,
    callbacks: Callbacks,
    made: *mut vk::Image,
) -> vk::Result {
    let create = || (DEVICE.wait().0.create_image)(device, info.cast(), callbacks, made);
    as_host_memory(info, Kind::EXTERNAL_MEMORY_IMAGE_CREATE_INFO, create)
}

unsafe extern "system" fn fd_properties(
    _device: vk::Device,
    _handle: Handles,
    _fd: i32,
    out: &mut vk::MemoryFdPropertiesKHR,
) -> vk::Result {
    out.memory_type_bits = 1;
    vk::Result::SUCCESS
}

unsafe extern "system" fn hardware_buffer_properties(
    _device: vk::Device,
    buffer: &HardwareBuffer,
    out: &mut vk::AndroidHardwareBufferPropertiesANDROID,
) -> vk::Result {
    (out.allocation_size, out.memory_type_bits) = (buffer.0[0].into(), 1);
    vk::Result::SUCCESS
}

unsafe extern "system" fn allocate(
    device: vk::Device,
    info: *const vk::MemoryAllocateInfo,
    callbacks: Callbacks,
    made: *mut vk::DeviceMemory,
) -> vk::Result {
    let (mut import, mut info) = (vk::ImportMemoryHostPointerInfoEXT::default(), *info);
    let head = (&raw const info).cast();
    for file in find::<vk::ImportMemoryFdInfoKHR>(head, Kind::IMPORT_MEMORY_FD_INFO_KHR) {
        let (bytes, protection) = (info.allocation_size as usize, libc::PROT_READ | libc::PROT_WRITE);
        import.p_host_pointer = libc::mmap(null_mut(), bytes, protection, libc::MAP_SHARED, file.fd, 0);
        assert!(import.p_host_pointer != libc::MAP_FAILED && libc::close(file.fd) == 0);
    }
    for handle in find::<vk::ImportMemoryWin32HandleInfoKHR>(head, Kind::IMPORT_MEMORY_WIN32_HANDLE_INFO_KHR) {
        let Some(memory) = win32::map(handle, info.allocation_size as usize) else {
            return vk::Result::ERROR_INVALID_EXTERNAL_HANDLE;
        };
        import.p_host_pointer = memory;
    }
    for android in
        find::<vk::ImportAndroidHardwareBufferInfoANDROID>(head, Kind::IMPORT_ANDROID_HARDWARE_BUFFER_INFO_ANDROID)
    {
        import.p_host_pointer = (*android.buffer.cast::<HardwareBuffer>()).1;
    }
    if !import.p_host_pointer.is_null() {
        (import.handle_type, info.p_next) = (Handles::HOST_ALLOCATION_EXT, null());
        info = info.push_next(&mut import);
    }
    (DEVICE.wait().0.allocate_memory)(device, &info, callbacks, made)
}

static FREED: AtomicUsize = AtomicUsize::new(0);

unsafe extern "system" fn free(device: vk::Device, memory: vk::DeviceMemory, callbacks: Callbacks) {
    (DEVICE.wait().0.free_memory)(device, memory, callbacks);
    FREED.fetch_add(1, SeqCst);
}

#[unsafe(no_mangle)]
pub extern "C" fn stand_in_freed() -> usize {
    FREED.load(SeqCst)
}

unsafe fn hook(name: *const c_char) -> vk::PFN_vkVoidFunction {
    let function = match CStr::from_ptr(name).to_bytes() {
        b"vkCreateInstance" => create_instance as *const (),
        b"vkCreateDevice" => create_device as *const (),
        name if non_coherent::is_on() => non_coherent::hook(name),
        b"vkEnumerateDeviceExtensionProperties" => list_extensions as *const (),
        _ if std::env::var_os("STAND_IN_EXTENSION").is_none() => null(),
        b"vkGetPhysicalDeviceExternalBufferProperties" => buffer_properties as *const (),
        b"vkGetPhysicalDeviceImageFormatProperties2" => image_properties as *const (),
        b"vkCreateBuffer" => create_buffer as *const (),
        b"vkCreateImage" => create_image as *const (),
        b"vkGetMemoryFdPropertiesKHR" => fd_properties as *const (),
        b"vkGetAndroidHardwareBufferPropertiesANDROID" => hardware_buffer_properties as *const (),
        b"vkAllocateMemory" => allocate as *const (),
        b"vkFreeMemory" => free as *const (),
        name => win32::hook(name),
    };
    transmute::<*const (), vk::PFN_vkVoidFunction>(function)
}

/// # Safety
/// As for `vkGetInstanceProcAddr`.
#[unsafe(export_name = "vkGetInstanceProcAddr")]
pub unsafe extern "system" fn instance_function(instance: vk::Instance, name: *const c_char) -> vk::PFN_vkVoidFunction {
    hook(name).or_else(|| INSTANCE.get()?.1(instance, name))
}

/// # Safety
/// As for `vkGetDeviceProcAddr`.
#[unsafe(export_name = "vkGetDeviceProcAddr")]
pub unsafe extern "system" fn device_function(device: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
    hook(name).or_else(|| DEVICE.get()?.1(device, name))
}

#[unsafe(export_name = "AHardwareBuffer_describe")]
pub extern "C" fn describe(buffer: &HardwareBuffer, description: &mut [u32; 10]) {
    *description = buffer.0;
}
