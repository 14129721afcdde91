//! Entry points of contexts.

use std::ffi::{CString, c_char, c_void};

use opencl_sys::*;

use crate::api::device;
use crate::api::ext::gl;
use crate::api::ffi::args::{Callback, Handle, In, UserData};
use crate::api::ffi::info::Info;
use crate::api::ffi::property_list::PropertyList;
use crate::error::{Result, ensure, fail};
use crate::object::Ref;
use crate::runtime::context::{Context, Listener};
use crate::runtime::device::{Device, DeviceRef, platform};

pub type Notify = Option<extern "C" fn(*const c_char, *const c_void, usize, UserData)>;

pub fn create(
    properties: In<isize>,
    count: cl_uint,
    list: In<Handle<Device>>,
    notify: Notify,
    data: UserData,
) -> Result<Ref<Context>> {
    let properties = check_properties(properties, CL_INVALID_PROPERTY)?;
    ensure!(count > 0 && !list.is_null(), CL_INVALID_VALUE, "the list of devices is empty");
    let listener = listener(notify, data)?;
    let mut devices = Vec::new();
    // SAFETY: the application gave this count with `list`.
    for handle in unsafe { list.slice(count as usize) } {
        let device = handle.device()?;
        if !devices.contains(&device) {
            devices.push(device);
        }
    }
    new(devices, properties, listener)
}

pub fn create_from_type(
    properties: In<isize>,
    device_type: cl_device_type,
    notify: Notify,
    data: UserData,
) -> Result<Ref<Context>> {
    let properties = check_properties(properties, CL_INVALID_PROPERTY)?;
    let listener = listener(notify, data)?;
    new(device::of_type(device_type, false)?, properties, listener)
}

fn new(devices: Vec<DeviceRef>, properties: Vec<isize>, listener: Option<Listener>) -> Result<Ref<Context>> {
    let peer =
        gl::peer(&properties).inspect_err(|cause| listener.iter().for_each(|listener| listener(&cause.message)))?;
    let context = Context::new(devices, properties, listener)?;
    peer.into_iter().for_each(|peer| context.share_with(peer));
    Ok(context)
}

/// `code` is for a name that is unknown or comes twice.
pub fn check_properties(list: In<isize>, code: cl_int) -> Result<Vec<isize>> {
    let mut list = PropertyList::new(list, code);
    while let Some(name) = list.name()? {
        match name as isize {
            CL_CONTEXT_PLATFORM => {
                let (given, ours) = (list.value(), Handle::of(platform::get()).address());
                ensure!(given == ours as u64, CL_INVALID_PLATFORM, "{given:#x} is not this platform");
            }
            CL_CONTEXT_INTEROP_USER_SYNC => drop(list.flags(CL_TRUE.into())?),
            CL_GL_CONTEXT_KHR..=CL_CGL_SHAREGROUP_KHR => drop(list.value()),
            _ => return Err(list.unknown()),
        }
    }
    Ok(list.into_given())
}

fn listener(notify: Notify, data: UserData) -> Result<Option<Listener>> {
    ensure!(notify.is_some() || data.is_null(), CL_INVALID_VALUE, "there is user data but no callback");
    Ok(notify.map(|notify| -> Listener {
        Box::new(move |message| {
            let message = CString::new(message.replace('\0', " ")).unwrap_or_default();
            notify(message.as_ptr(), std::ptr::null(), 0, data);
        })
    }))
}

pub fn get_info(context: Handle<Context>, name: cl_uint) -> Result<Info> {
    let context = context.get()?;
    Ok(match name {
        CL_CONTEXT_REFERENCE_COUNT => Info::of(context.references()),
        CL_CONTEXT_NUM_DEVICES => Info::of(context.devices.len() as cl_uint),
        CL_CONTEXT_DEVICES => Info::handles(context.devices.iter().copied()),
        CL_CONTEXT_PROPERTIES => Info::list(&context.properties),
        _ => return Err(Info::unknown(name)),
    })
}

pub fn on_destruction(handle: Handle<Context>, callback: Callback<Context>, data: UserData) -> Result<()> {
    let context = handle.get()?;
    let Some(callback) = callback else { fail!(CL_INVALID_VALUE, "the callback is null") };
    context.destructors.push(move || callback(handle, data));
    Ok(())
}

/// Also submits what the driver has recorded on its own account, such as a new image's layout. Left until the process
/// exits, that would call into Vulkan layers that have already been taken apart.
pub fn release(handle: Handle<Context>) -> Result<()> {
    let context = handle.get()?;
    for streams in
        context.devices.iter().filter_map(|device| device.streams_if_open()).filter(|_| context.references() == 1)
    {
        // A lost device is no reason to keep the context.
        let _ = streams.flush_all(&vk_backend::StreamId::all().map(|id| streams.device.recorded(id)).collect());
    }
    handle.release()
}
