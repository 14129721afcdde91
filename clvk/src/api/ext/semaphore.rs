//! Entry points of `cl_khr_semaphore` and `cl_khr_external_semaphore`.

use interop::SemaphoreKind;
use opencl_sys::*;
use os::handles::Owned;

use crate::api::ffi::args::{Handle, In, Out};
use crate::api::ffi::info::Info;
use crate::api::ffi::offered::{Form, Offered};
use crate::api::ffi::property_list::PropertyList;
use crate::api::queue::event::Events;
use crate::error::{Result, ensure, error, fail};
use crate::object::Ref;
use crate::runtime::context::Context;
use crate::runtime::device::Device;
use crate::runtime::schedule::event::{Event, WaitList};
use crate::runtime::schedule::queue::Queue;
use crate::runtime::sharing::semaphore::{self, Semaphore, Sharing};

// opencl-sys gives these names the type of a list's entry.
const CL_MEM_DEVICE_HANDLE_LIST_KHR: cl_uint = opencl_sys::CL_MEM_DEVICE_HANDLE_LIST_KHR as cl_uint;
const CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR: cl_uint = opencl_sys::CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR as cl_uint;

// opencl-sys has the number of an earlier version.
const CL_SEMAPHORE_HANDLE_OPAQUE_WIN32_NAME_KHR: cl_uint = 0x2068;

const KINDS: [(cl_uint, SemaphoreKind, Form); 5] = [
    (CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR, SemaphoreKind::OpaqueFd, Form::Descriptor),
    (CL_SEMAPHORE_HANDLE_SYNC_FD_KHR, SemaphoreKind::SyncFd, Form::Descriptor),
    (CL_SEMAPHORE_HANDLE_OPAQUE_WIN32_KHR, SemaphoreKind::OpaqueWin32, Form::Win32),
    (CL_SEMAPHORE_HANDLE_OPAQUE_WIN32_KMT_KHR, SemaphoreKind::OpaqueWin32Kmt, Form::Win32),
    (CL_SEMAPHORE_HANDLE_OPAQUE_WIN32_NAME_KHR, SemaphoreKind::OpaqueWin32, Form::Win32Name),
];

pub fn import_types(device: &Device) -> Vec<cl_uint> {
    KINDS.iter().filter(|row| device.shares_semaphores(row.1)).map(|row| row.0).collect()
}

/// OpenCL has no way to give an exported semaphore a name.
pub fn export_types(device: &Device) -> Vec<cl_uint> {
    import_types(device).into_iter().filter(|&kind| kind != CL_SEMAPHORE_HANDLE_OPAQUE_WIN32_NAME_KHR).collect()
}

fn kind_among(device: &Device, types: &[cl_uint], handle_type: u64, code: cl_int) -> Result<SemaphoreKind> {
    let row = KINDS.iter().find(|row| u64::from(row.0) == handle_type && types.contains(&row.0));
    row.map(|row| row.1)
        .ok_or_else(|| error!(code, "{} has no semaphores of handle type {handle_type:#x}", device.name()))
}

fn export_type(semaphore: &Semaphore) -> Option<cl_uint> {
    KINDS.iter().find(|row| semaphore.sharing == Sharing::Exported(row.1)).map(|row| row.0)
}

pub fn create(context: Handle<Context>, properties: In<u64>) -> Result<Ref<Semaphore>> {
    let context = context.get()?;
    let mut list = PropertyList::new(properties, CL_INVALID_PROPERTY);
    let (mut has_type, mut devices, mut exports, mut import) = (false, None, Vec::new(), None);
    while let Some(name) = list.name()? {
        match name {
            CL_SEMAPHORE_TYPE_KHR => {
                has_type = list.value() == u64::from(CL_SEMAPHORE_TYPE_BINARY_KHR);
                ensure!(has_type, CL_INVALID_PROPERTY, "only binary semaphores are supported");
            }
            // The provisional versions of the extension used the memory objects' name for the list.
            CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR | CL_MEM_DEVICE_HANDLE_LIST_KHR => {
                devices = Some(list.devices(&context)?)
            }
            CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR => exports = list.values(),
            _ => {
                let row = KINDS.iter().find(|row| row.0 == name).ok_or_else(|| list.unknown())?;
                ensure!(import.is_none(), CL_INVALID_PROPERTY, "there is more than one handle to import");
                import = Some((name, list.handle(row.2)));
            }
        }
    }
    ensure!(has_type, CL_INVALID_VALUE, "the properties lack CL_SEMAPHORE_TYPE_KHR");
    let &[device] = devices.as_ref().unwrap_or(&context.devices).as_slice() else {
        let code = if devices.is_some() { CL_INVALID_DEVICE } else { CL_INVALID_PROPERTY };
        fail!(code, "a semaphore has one device, which CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR must name");
    };
    let sharing = match (&import, exports.as_slice()) {
        (None, []) => Sharing::None,
        (None, &[handle_type]) => {
            Sharing::Exported(kind_among(device, &export_types(device), handle_type, CL_INVALID_PROPERTY)?)
        }
        (None, _) => fail!(CL_INVALID_VALUE, "a semaphore is exported as at most one handle type"),
        (&Some((handle_type, _)), []) => {
            Sharing::Imported(kind_among(device, &import_types(device), handle_type.into(), CL_INVALID_DEVICE)?)
        }
        (Some(_), _) => fail!(CL_INVALID_OPERATION, "an imported semaphore cannot be exported"),
    };
    let handle = import.map_or(Offered::NONE, |(_, handle)| handle);
    let semaphore = Semaphore::new(context, device, list.into_given(), sharing, handle.borrow_optional()?)?;
    handle.accept();
    Ok(semaphore)
}

pub fn import_again(semaphore: Handle<Semaphore>, properties: In<u64>, descriptor: cl_int) -> Result<()> {
    let (semaphore, descriptor) = (semaphore.get()?, Offered::descriptor(descriptor));
    let was_imported = semaphore.sharing == Sharing::Imported(SemaphoreKind::SyncFd);
    ensure!(was_imported, CL_INVALID_SEMAPHORE_KHR, "the semaphore was not made from a sync file");
    ensure!(properties.read().unwrap_or(0) == 0, CL_INVALID_VALUE, "a re-import has no properties");
    semaphore.import_sync_file(descriptor.borrow_optional()?)?;
    descriptor.accept();
    Ok(())
}

pub fn export(
    semaphore: Handle<Semaphore>,
    device: Handle<Device>,
    handle_type: cl_uint,
    capacity: usize,
    handle: Out<u8>,
    size: Out<usize>,
) -> Result<()> {
    let semaphore = semaphore.get()?;
    ensure!(device.device()? == semaphore.device, CL_INVALID_DEVICE, "the semaphore belongs to another device");
    let is_exportable = export_type(&semaphore) == Some(handle_type);
    ensure!(is_exportable, CL_INVALID_VALUE, "the semaphore was not made for export as {handle_type:#x}");
    let is_win32 = matches!(semaphore.sharing, Sharing::Exported(kind) if kind.is_win32());
    let bytes = if is_win32 { size_of::<isize>() } else { size_of::<cl_int>() };
    if !handle.is_null() {
        ensure!(capacity >= bytes, CL_INVALID_VALUE, "{capacity} bytes cannot hold a handle of {bytes}");
        let value = match semaphore.export()? {
            None => (-1 as cl_int).to_ne_bytes().to_vec(),
            Some(Owned::Descriptor(descriptor)) => descriptor.into_raw().to_ne_bytes().to_vec(),
            Some(Owned::Win32(handle)) => handle.into_raw().to_ne_bytes().to_vec(),
        };
        // SAFETY: the application gave this capacity with `handle`.
        unsafe { handle.set_all(capacity, &value) };
    }
    size.set(bytes);
    Ok(())
}

fn checked(
    queue: &Queue,
    count: cl_uint,
    list: In<Handle<Semaphore>>,
    events: &Events,
) -> Result<(Vec<Ref<Semaphore>>, WaitList)> {
    ensure!(count > 0 && !list.is_null(), CL_INVALID_VALUE, "the list of semaphores is empty");
    // SAFETY: the application gave this count with `list`.
    let semaphores =
        unsafe { list.slice(count as usize) }.iter().map(|handle| handle.get()).collect::<Result<Vec<_>>>()?;
    for semaphore in &semaphores {
        queue.context.check_owns(semaphore)?;
        ensure!(semaphore.device == queue.device, CL_INVALID_COMMAND_QUEUE, "a semaphore belongs to another device");
    }
    let waits = events.waits(queue)?;
    Event::check_none_failed(&waits)?;
    Ok((semaphores, waits))
}

/// Binary semaphores have no use for the payloads.
pub fn wait(
    queue: Handle<Queue>,
    count: cl_uint,
    list: In<Handle<Semaphore>>,
    _: In<u64>,
    events: Events,
) -> Result<()> {
    let queue = queue.get()?;
    let (semaphores, waits) = checked(&queue, count, list, &events)?;
    events.give(semaphore::wait(&queue, &semaphores, waits, events.is_wanted())?);
    Ok(())
}

pub fn signal(
    queue: Handle<Queue>,
    count: cl_uint,
    list: In<Handle<Semaphore>>,
    _: In<u64>,
    events: Events,
) -> Result<()> {
    let queue = queue.get()?;
    let (semaphores, waits) = checked(&queue, count, list, &events)?;
    events.give(Some(semaphore::signal(&queue, &semaphores, waits)?));
    Ok(())
}

pub fn get_info(semaphore: Handle<Semaphore>, name: cl_uint) -> Result<Info> {
    let semaphore = semaphore.get()?;
    Ok(match name {
        CL_SEMAPHORE_CONTEXT_KHR => Info::handle(&semaphore.context),
        CL_SEMAPHORE_REFERENCE_COUNT_KHR => Info::of(semaphore.references()),
        CL_SEMAPHORE_PROPERTIES_KHR => Info::list(&semaphore.properties),
        CL_SEMAPHORE_TYPE_KHR => Info::of(CL_SEMAPHORE_TYPE_BINARY_KHR),
        CL_SEMAPHORE_PAYLOAD_KHR => Info::of(u64::from(semaphore.is_signaled())),
        CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR => Info::handle(semaphore.device),
        CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR => Info::list(export_type(&semaphore).as_slice()),
        CL_SEMAPHORE_EXPORTABLE_KHR => Info::flag(export_type(&semaphore).is_some()),
        _ => return Err(Info::unknown(name)),
    })
}
