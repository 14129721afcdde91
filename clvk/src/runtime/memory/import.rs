//! Storage that is another program's memory, or the application's own, with no copy.

use std::sync::Arc;

use interop::{HardwareBuffer, MemoryKind};
use opencl_sys::*;
use os::handles::Borrowed;
use vk_backend::{Buffer, ImageDesc};

use super::lent::Loan;
use super::storage::{Replica, Storage};
use crate::error::{Error, Result, ensure, error};
use crate::runtime::device::DeviceRef;

impl From<interop::Error> for Error {
    fn from(error: interop::Error) -> Self {
        match error {
            interop::Error::Handle(cause) => error!(CL_INVALID_VALUE, "{cause}"),
            interop::Error::Device(vk_backend::Error::Vulkan(vk_backend::vk::Result::ERROR_FORMAT_NOT_SUPPORTED)) => {
                error!(CL_IMAGE_FORMAT_NOT_SUPPORTED, "the device cannot import an image of this format and shape")
            }
            interop::Error::Device(cause) => cause.into(),
        }
    }
}

/// A handle of memory, and the devices that are to use it. The handle stays the caller's.
pub struct Import<'a> {
    pub kind: MemoryKind,
    pub handle: Borrowed<'a>,
    pub devices: &'a [DeviceRef],
}

impl Import<'_> {
    pub fn buffer(&self, size: u64) -> Result<Storage> {
        let mut storage = shared(self.devices, size, |gpu| {
            Ok(Replica::Buffer(interop::import_buffer(gpu, self.kind, self.handle, size)?))
        })?;
        storage.imported_as = Some(self.kind);
        Ok(storage)
    }

    pub fn image(&self, desc: ImageDesc, size: u64, row_pitch: u64) -> Result<Storage> {
        let import = |gpu| Ok(Replica::Image(interop::import_image(gpu, self.kind, self.handle, desc, row_pitch)?));
        let mut storage = shared(self.devices, size, import)?;
        (storage.image, storage.imported_as) = (Some(desc), Some(self.kind));
        Ok(storage)
    }
}

/// Storage in memory of the driver's own that another API has imported.
pub fn exported(device: DeviceRef, replica: Replica, size: u64, image: Option<ImageDesc>) -> Storage {
    let mut storage = Storage::shared(size, [(device, replica)]);
    (storage.image, storage.imported_as, storage.is_exposed) = (image, Some(MemoryKind::NATIVE), false);
    storage
}

fn shared(
    devices: &[DeviceRef],
    size: u64,
    import: impl Fn(&'static vk_backend::Device) -> Result<Replica>,
) -> Result<Storage> {
    let replicas = devices.iter().map(|&device| Ok((device, import(device.gpu()?)?))).collect::<Result<Vec<_>>>()?;
    Ok(Storage::shared(size, replicas))
}

/// # Safety
/// Whatever is mapped at these addresses stays so while the storage is in use.
pub unsafe fn host_memory(devices: &[DeviceRef], pointer: *mut u8, size: u64) -> Result<Storage> {
    let is_mapped = os::pages::is_mapped(pointer, size as usize);
    ensure!(is_mapped, CL_INVALID_OPERATION, "the {size} bytes at {pointer:p} are not all mapped");
    let loan = Arc::new(Loan::new(pointer.addr() as u64..pointer.addr() as u64 + size));
    let mut storage = shared(devices, size, |gpu| {
        // SAFETY: by the caller's promise.
        let buffer = unsafe { Buffer::import(gpu, pointer, size, Some(loan.clone())) };
        buffer
            .map(Replica::Buffer)
            .map_err(|cause| error!(CL_INVALID_OPERATION, "the memory cannot be imported: {cause}"))
    })?;
    storage.loan = Arc::downgrade(&loan);
    Ok(storage)
}

pub fn hardware_buffer(devices: &[DeviceRef], buffer: &HardwareBuffer, size: u64) -> Result<Storage> {
    shared(devices, size, |gpu| Ok(Replica::Buffer(buffer.import(gpu)?)))
}
