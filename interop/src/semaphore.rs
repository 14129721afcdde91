//! Binary semaphores that are shared as file descriptors.

use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::sync::Arc;

use ash::{khr, vk};
use vk_backend::{Adapter, Device, Frontier, Recorder};

use crate::{Error, Result, descriptor};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SemaphoreKind {
    /// The descriptor shares the semaphore itself.
    OpaqueFd,
    /// The descriptor is a Linux sync file, which stands for one signal.
    SyncFd,
}

impl SemaphoreKind {
    fn handle_type(self) -> vk::ExternalSemaphoreHandleTypeFlags {
        match self {
            Self::OpaqueFd => vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD,
            Self::SyncFd => vk::ExternalSemaphoreHandleTypeFlags::SYNC_FD,
        }
    }

    /// Whether the device both imports and exports this kind.
    pub fn is_supported(self, adapter: &Adapter) -> bool {
        let info = vk::PhysicalDeviceExternalSemaphoreInfo::default().handle_type(self.handle_type());
        let mut properties = vk::ExternalSemaphoreProperties::default();
        // SAFETY: the physical device belongs to the instance.
        unsafe {
            adapter.instance.raw.get_physical_device_external_semaphore_properties(adapter.raw, &info, &mut properties)
        };
        let both = vk::ExternalSemaphoreFeatureFlags::IMPORTABLE | vk::ExternalSemaphoreFeatureFlags::EXPORTABLE;
        adapter.has_extension(khr::external_semaphore_fd::NAME) && properties.external_semaphore_features.contains(both)
    }
}

pub struct Semaphore {
    device: &'static Device,
    pub(crate) raw: vk::Semaphore,
    kind: SemaphoreKind,
}

impl Semaphore {
    pub fn exportable(device: &'static Device, kind: SemaphoreKind) -> Result<Arc<Self>> {
        let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(kind.handle_type());
        Self::new(device, kind, &vk::SemaphoreCreateInfo::default().push_next(&mut export))
    }

    /// One made from a sync file is good for one wait.
    pub fn import(device: &'static Device, kind: SemaphoreKind, fd: BorrowedFd) -> Result<Arc<Self>> {
        let refused = || {
            Error::Handle(format!("descriptor {} is not a {kind:?} semaphore that this device can use", fd.as_raw_fd()))
        };
        // Some drivers take any descriptor that can be polled.
        if kind == SemaphoreKind::SyncFd && !is_sync_file(fd) {
            return Err(refused());
        }
        let semaphore = Self::new(device, kind, &vk::SemaphoreCreateInfo::default())?;
        let flags =
            if kind == SemaphoreKind::SyncFd { vk::SemaphoreImportFlags::TEMPORARY } else { Default::default() };
        let info = vk::ImportSemaphoreFdInfoKHR::default()
            .semaphore(semaphore.raw)
            .handle_type(kind.handle_type())
            .flags(flags);
        // SAFETY: the semaphore is new, and the driver checks the descriptor.
        descriptor::offer(fd, |copy| unsafe { semaphore.functions().import_semaphore_fd(&info.fd(copy)) })?
            .map_err(|_| refused())?;
        Ok(semaphore)
    }

    fn new(device: &'static Device, kind: SemaphoreKind, info: &vk::SemaphoreCreateInfo) -> Result<Arc<Self>> {
        // SAFETY: `info` outlives the call.
        Ok(Arc::new(Self { device, raw: unsafe { device.raw.create_semaphore(info, None) }?, kind }))
    }

    fn functions(&self) -> khr::external_semaphore_fd::Device {
        khr::external_semaphore_fd::Device::new(&self.device.adapter.instance.raw, &self.device.raw)
    }

    /// `None` is a sync file's way to say that the signal has happened.
    ///
    /// # Safety
    /// The semaphore is exportable. For a sync file, it has a submitted signal that nothing has consumed.
    pub unsafe fn export(&self) -> Result<Option<OwnedFd>> {
        let info = vk::SemaphoreGetFdInfoKHR::default().semaphore(self.raw).handle_type(self.kind.handle_type());
        // SAFETY: by the caller's promise. A descriptor that the call returns is ours alone.
        unsafe {
            let fd = self.functions().get_semaphore_fd(&info)?;
            Ok((fd >= 0).then(|| OwnedFd::from_raw_fd(fd)))
        }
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

fn is_sync_file(fd: BorrowedFd) -> bool {
    /// Linux's `SYNC_IOC_FILE_INFO`, which fills a structure of 56 bytes.
    const FILE_INFO: u32 = 0xC038_3E04;
    let mut info = [0_u64; 7];
    // SAFETY: `info` has that size, and its zeros ask for no list of fences.
    unsafe { libc::ioctl(fd.as_raw_fd(), FILE_INFO as _, info.as_mut_ptr()) == 0 }
}
