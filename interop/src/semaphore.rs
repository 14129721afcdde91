//! Binary semaphores that are shared as file descriptors or Win32 handles.

use std::sync::{Arc, OnceLock};

use ash::{khr, vk};
use os::handles::{Borrowed, Descriptor, HAS_DESCRIPTORS, NtHandle, Owned};
use vk_backend::{Adapter, Device, Frontier, Recorder};

use crate::{Error, Result, descriptor};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SemaphoreKind {
    /// The descriptor shares the semaphore itself.
    OpaqueFd,
    /// The descriptor is a Linux sync file, which stands for one signal.
    SyncFd,
    /// As `OpaqueFd`, by an NT handle or its name.
    OpaqueWin32,
    /// The same, by a global share handle.
    OpaqueWin32Kmt,
}

impl SemaphoreKind {
    /// The opaque kind that this system's programs use.
    pub const NATIVE: Self = if HAS_DESCRIPTORS { Self::OpaqueFd } else { Self::OpaqueWin32 };

    pub fn is_win32(self) -> bool {
        matches!(self, Self::OpaqueWin32 | Self::OpaqueWin32Kmt)
    }

    fn handle_type(self) -> vk::ExternalSemaphoreHandleTypeFlags {
        match self {
            Self::OpaqueFd => vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD,
            Self::SyncFd => vk::ExternalSemaphoreHandleTypeFlags::SYNC_FD,
            Self::OpaqueWin32 => vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_WIN32,
            Self::OpaqueWin32Kmt => vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_WIN32_KMT,
        }
    }

    /// Whether the device both imports and exports this kind.
    pub fn is_supported(self, adapter: &Adapter) -> bool {
        let has_extension = match self.is_win32() {
            true => adapter.has_extension(khr::external_semaphore_win32::NAME),
            false => HAS_DESCRIPTORS && adapter.has_extension(khr::external_semaphore_fd::NAME),
        };
        if !has_extension {
            return false;
        }
        let info = vk::PhysicalDeviceExternalSemaphoreInfo::default().handle_type(self.handle_type());
        let mut properties = vk::ExternalSemaphoreProperties::default();
        // SAFETY: the physical device belongs to the instance.
        unsafe {
            adapter.instance.raw.get_physical_device_external_semaphore_properties(adapter.raw, &info, &mut properties)
        };
        let both = vk::ExternalSemaphoreFeatureFlags::IMPORTABLE | vk::ExternalSemaphoreFeatureFlags::EXPORTABLE;
        properties.external_semaphore_features.contains(both)
    }
}

pub struct Semaphore {
    device: &'static Device,
    pub(crate) raw: vk::Semaphore,
    kind: SemaphoreKind,
    /// Vulkan gives a Win32 handle only once, so each export is a duplicate of this.
    exported: OnceLock<Result<NtHandle, vk::Result>>,
}

impl Semaphore {
    pub fn exportable(device: &'static Device, kind: SemaphoreKind) -> Result<Arc<Self>> {
        let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(kind.handle_type());
        Self::new(device, kind, &vk::SemaphoreCreateInfo::default().push_next(&mut export))
    }

    /// One made from a sync file is good for one wait.
    pub fn import(device: &'static Device, kind: SemaphoreKind, handle: Borrowed) -> Result<Arc<Self>> {
        let refused = || Error::Handle(format!("{handle} is not a {kind:?} semaphore that this device can use"));
        // Some drivers take any descriptor that can be polled.
        if kind == SemaphoreKind::SyncFd && !matches!(handle, Borrowed::Descriptor(fd) if fd.is_sync_file()) {
            return Err(refused());
        }
        let semaphore = Self::new(device, kind, &vk::SemaphoreCreateInfo::default())?;
        let flags =
            if kind == SemaphoreKind::SyncFd { vk::SemaphoreImportFlags::TEMPORARY } else { Default::default() };
        let (raw, handle_type) = (semaphore.raw, kind.handle_type());
        let by_fd = vk::ImportSemaphoreFdInfoKHR::default().semaphore(raw).handle_type(handle_type).flags(flags);
        let win32 = vk::ImportSemaphoreWin32HandleInfoKHR::default().semaphore(raw).handle_type(handle_type);
        // SAFETY: the semaphore is new, and the driver checks the handle.
        let outcome = unsafe {
            match handle {
                Borrowed::Descriptor(fd) => {
                    descriptor::offer(fd, |copy| semaphore.fd_functions().import_semaphore_fd(&by_fd.fd(copy)))?
                }
                Borrowed::Win32(handle) => {
                    semaphore.win32_functions().import_semaphore_win32_handle(&win32.handle(handle))
                }
                Borrowed::Win32Name(name) => {
                    semaphore.win32_functions().import_semaphore_win32_handle(&win32.name(name.as_ptr()))
                }
            }
        };
        outcome.map_err(|_| refused())?;
        Ok(semaphore)
    }

    fn new(device: &'static Device, kind: SemaphoreKind, info: &vk::SemaphoreCreateInfo) -> Result<Arc<Self>> {
        // SAFETY: `info` outlives the call.
        let raw = unsafe { device.raw.create_semaphore(info, None) }?;
        Ok(Arc::new(Self { device, raw, kind, exported: OnceLock::new() }))
    }

    fn fd_functions(&self) -> khr::external_semaphore_fd::Device {
        khr::external_semaphore_fd::Device::new(&self.device.adapter.instance.raw, &self.device.raw)
    }

    fn win32_functions(&self) -> khr::external_semaphore_win32::Device {
        khr::external_semaphore_win32::Device::new(&self.device.adapter.instance.raw, &self.device.raw)
    }

    /// `None` is a sync file's way to say that the signal has happened.
    ///
    /// # Safety
    /// The semaphore is exportable. For a sync file, it has a submitted signal that nothing has consumed.
    pub unsafe fn export(&self) -> Result<Option<Owned>> {
        let handle_type = self.kind.handle_type();
        if !self.kind.is_win32() {
            let info = vk::SemaphoreGetFdInfoKHR::default().semaphore(self.raw).handle_type(handle_type);
            // SAFETY: by the caller's promise. A descriptor that the call returns is ours alone.
            return Ok(
                unsafe { Descriptor::from_raw(self.fd_functions().get_semaphore_fd(&info)?) }.map(Owned::Descriptor)
            );
        }
        let info = vk::SemaphoreGetWin32HandleInfoKHR::default().semaphore(self.raw).handle_type(handle_type);
        // SAFETY: by the caller's promise. An NT handle that the call returns is ours alone.
        let first = self.exported.get_or_init(|| unsafe {
            let handle = self.win32_functions().get_semaphore_win32_handle(&info)?;
            Ok(NtHandle::from_raw(handle, self.kind == SemaphoreKind::OpaqueWin32))
        });
        let copy = first.as_ref().map_err(|&code| code)?.duplicate();
        Ok(Some(Owned::Win32(copy.map_err(|_| vk_backend::Error::OutOfHostMemory)?)))
    }

    /// Signals after the commands recorded so far, and submits them.
    ///
    /// # Safety
    /// The previous signal, if any, has been waited for.
    pub unsafe fn signal(self: &Arc<Self>, recorder: &mut Recorder) {
        recorder.hold(self.clone());
        // SAFETY: the batch holds the semaphore, and the caller vouches for its state.
        unsafe { recorder.signal(self.raw, 0) };
    }

    /// Makes the recorder's whole batch, and all later ones, wait.
    ///
    /// # Safety
    /// The semaphore has a submitted signal that nothing has consumed.
    pub unsafe fn wait(self: &Arc<Self>, recorder: &mut Recorder) {
        recorder.hold(self.clone());
        // SAFETY: the batch holds the semaphore, and the caller vouches for its state.
        unsafe { recorder.wait_for(self.raw, 0) };
    }
}

impl Drop for Semaphore {
    fn drop(&mut self) {
        let raw = self.raw;
        // SAFETY: whatever submits the semaphore holds it until that has finished.
        self.device
            .destroy_after(Frontier::default(), move |device| unsafe { device.raw.destroy_semaphore(raw, None) });
    }
}
