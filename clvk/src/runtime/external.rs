//! Storage that is another program's memory, or the application's own, with no copy.

use std::os::fd::BorrowedFd;
use std::sync::Arc;

use interop::{Direction, HardwareBuffer, MemoryKind, Shared};
use opencl_sys::*;
use vk_backend::{Buffer, ImageDesc, Pages, Recorder};

use super::command::{Action, Command, Epilogue, Step};
use super::device::DeviceRef;
use super::lent::Loan;
use super::memory::Memory;
use super::storage::{Replica, Storage};
use crate::error::{Error, Result, ensure, error};
use crate::object::Ref;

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

/// A descriptor of memory, and the devices that are to use it. The descriptor stays the caller's.
pub struct Import<'a> {
    pub kind: MemoryKind,
    pub fd: BorrowedFd<'a>,
    pub devices: &'a [DeviceRef],
}

impl Import<'_> {
    pub fn buffer(&self, size: u64) -> Result<Storage> {
        let mut storage = shared(self.devices, size, |gpu| {
            Ok(Replica::Buffer(interop::import_buffer(gpu, self.kind, self.fd, size)?))
        })?;
        storage.imported_as = Some(self.kind);
        Ok(storage)
    }

    pub fn image(&self, desc: ImageDesc, size: u64, row_pitch: u64) -> Result<Storage> {
        let import = |gpu| Ok(Replica::Image(interop::import_image(gpu, self.kind, self.fd, desc, row_pitch)?));
        let mut storage = shared(self.devices, size, import)?;
        (storage.image, storage.imported_as) = (Some(desc), Some(self.kind));
        Ok(storage)
    }
}

fn shared(
    devices: &[DeviceRef],
    size: u64,
    import: impl Fn(&'static vk_backend::Device) -> Result<Replica>,
) -> Result<Storage> {
    let replicas =
        devices.iter().map(|&device| Ok((device, import(device.engine()?.gpu)?))).collect::<Result<Vec<_>>>()?;
    Ok(Storage::shared(size, replicas))
}

/// # Safety
/// Whatever is mapped at these addresses stays so while the storage is in use.
pub unsafe fn host_memory(devices: &[DeviceRef], pointer: *mut u8, size: u64) -> Result<Storage> {
    let lead = pointer.addr() % Pages::size() as usize;
    // SAFETY: this asks for no change, and fails if any page is not mapped.
    let is_mapped =
        unsafe { libc::msync(pointer.wrapping_sub(lead).cast(), lead + size as usize, libc::MS_ASYNC) } == 0;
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

struct Transfer {
    objects: Vec<Ref<Memory>>,
    direction: Direction,
}

/// The command that takes imported objects from the other program, or gives them back.
pub fn transfer(objects: Vec<Ref<Memory>>, direction: Direction) -> Command {
    let kind = match direction {
        Direction::Acquire => CL_COMMAND_ACQUIRE_EXTERNAL_MEM_OBJECTS_KHR,
        Direction::Release => CL_COMMAND_RELEASE_EXTERNAL_MEM_OBJECTS_KHR,
    };
    Command::new(kind, Action::Step(Arc::new(Transfer { objects, direction })))
}

impl Step for Transfer {
    fn record(&self, recorder: &mut Recorder, device: DeviceRef) -> vk_backend::Result<Option<Epilogue>> {
        for storage in self.objects.iter().map(|object| &object.storage) {
            let shared = match storage.image_desc() {
                Some(_) => Shared::Image(storage.image(device)),
                None => Shared::Buffer(storage.buffer(device)),
            };
            shared.transfer(recorder, storage.imported_as.expect("only imports are acquired"), self.direction);
        }
        Ok(None)
    }
}
