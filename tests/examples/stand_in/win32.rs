//! Win32 handles. One of memory is the number of a file's descriptor, and its name is the file's path. One of a
//! semaphore is the Vulkan semaphore itself, and its name is that number. Submissions use it in place of the importer.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_void;
use std::os::fd::AsRawFd;
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use ash::vk::{self, ExternalSemaphoreHandleTypeFlags as Handles, Handle};

use super::{Callbacks, DEVICE};

static EXPORTED: Mutex<BTreeSet<vk::Semaphore>> = Mutex::new(BTreeSet::new());
/// Each semaphore that has imported another, and that other.
static IMPORTED: Mutex<BTreeMap<vk::Semaphore, vk::Semaphore>> = Mutex::new(BTreeMap::new());

unsafe fn text(name: *const u16) -> Option<String> {
    let letters = (0..).map(|index| *name.add(index)).take_while(|&letter| letter != 0);
    (!name.is_null()).then(|| String::from_utf16_lossy(&letters.collect::<Vec<_>>()))
}

pub unsafe fn map(import: &vk::ImportMemoryWin32HandleInfoKHR, bytes: usize) -> Option<*mut c_void> {
    let path = text(import.name).unwrap_or(format!("/proc/self/fd/{}", import.handle));
    let file = std::fs::File::options().read(true).write(true).open(path).ok()?;
    Some(libc::mmap(null_mut(), bytes, libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED, file.as_raw_fd(), 0))
}

unsafe extern "system" fn properties(
    _gpu: vk::PhysicalDevice,
    info: &vk::PhysicalDeviceExternalSemaphoreInfo,
    out: &mut vk::ExternalSemaphoreProperties,
) {
    if (Handles::OPAQUE_WIN32 | Handles::OPAQUE_WIN32_KMT).contains(info.handle_type) {
        out.external_semaphore_features =
            vk::ExternalSemaphoreFeatureFlags::IMPORTABLE | vk::ExternalSemaphoreFeatureFlags::EXPORTABLE;
    }
}

unsafe extern "system" fn create(
    device: vk::Device,
    info: &vk::SemaphoreCreateInfo,
    callbacks: Callbacks,
    made: *mut vk::Semaphore,
) -> vk::Result {
    let head = std::ptr::from_ref(info).cast();
    let is_exported = super::find::<()>(head, vk::StructureType::EXPORT_SEMAPHORE_CREATE_INFO).next().is_some();
    let plain = vk::SemaphoreCreateInfo::default();
    let result = (DEVICE.wait().0.create_semaphore)(device, if is_exported { &plain } else { info }, callbacks, made);
    // A destroyed semaphore may have had the same address.
    EXPORTED.lock().unwrap().remove(&*made);
    IMPORTED.lock().unwrap().remove(&*made);
    result
}

unsafe extern "system" fn export(
    _: vk::Device,
    info: &vk::SemaphoreGetWin32HandleInfoKHR,
    out: &mut isize,
) -> vk::Result {
    *out = info.semaphore.as_raw() as isize;
    if EXPORTED.lock().unwrap().insert(info.semaphore) {
        vk::Result::SUCCESS
    } else {
        vk::Result::ERROR_TOO_MANY_OBJECTS
    }
}

unsafe extern "system" fn import(_: vk::Device, info: &vk::ImportSemaphoreWin32HandleInfoKHR) -> vk::Result {
    let handle = text(info.name).map_or(info.handle, |name| name.parse().unwrap_or(0));
    let original = vk::Semaphore::from_raw(handle as usize as u64);
    if !EXPORTED.lock().unwrap().contains(&original) {
        return vk::Result::ERROR_INVALID_EXTERNAL_HANDLE;
    }
    IMPORTED.lock().unwrap().insert(info.semaphore, original);
    vk::Result::SUCCESS
}

unsafe extern "system" fn submit(
    queue: vk::Queue,
    count: u32,
    list: *const vk::SubmitInfo,
    fence: vk::Fence,
) -> vk::Result {
    let originals = |start: *const vk::Semaphore, count: u32| -> Vec<_> {
        let imported = IMPORTED.lock().unwrap();
        (0..count as usize).map(|index| *start.add(index)).map(|one| *imported.get(&one).unwrap_or(&one)).collect()
    };
    let mut infos: Vec<_> = (0..count as usize).map(|index| *list.add(index)).collect();
    let mut lists = Vec::new();
    for info in &mut infos {
        let waits = originals(info.p_wait_semaphores, info.wait_semaphore_count);
        let signals = originals(info.p_signal_semaphores, info.signal_semaphore_count);
        (info.p_wait_semaphores, info.p_signal_semaphores) = (waits.as_ptr(), signals.as_ptr());
        lists.push((waits, signals));
    }
    (DEVICE.wait().0.queue_submit)(queue, count, infos.as_ptr(), fence)
}

pub fn hook(name: &[u8]) -> *const () {
    match name {
        b"vkGetPhysicalDeviceExternalSemaphoreProperties" => properties as *const (),
        b"vkCreateSemaphore" => create as *const (),
        b"vkGetSemaphoreWin32HandleKHR" => export as *const (),
        b"vkImportSemaphoreWin32HandleKHR" => import as *const (),
        b"vkQueueSubmit" => submit as *const (),
        _ => null(),
    }
}
