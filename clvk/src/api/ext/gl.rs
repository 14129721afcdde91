//! Entry points of `cl_khr_gl_sharing` and `cl_khr_gl_event`, and the context properties that name an OpenGL context.

use std::sync::Arc;

use opencl_sys::cl_egl::*;
use opencl_sys::*;
use opengl::{Object, Source, Target};

use crate::api::device::{self, context};
use crate::api::ffi::args::{Handle, HostPointer, In, Out};
use crate::api::ffi::info::Info;
use crate::api::memory::image::allows;
use crate::api::queue::event::Events;
use crate::error::{Result, ensure, error, fail};
use crate::object::Ref;
use crate::runtime::context::Context;
use crate::runtime::memory::Memory;
use crate::runtime::schedule::event::Event;
use crate::runtime::schedule::queue::Queue;
use crate::runtime::sharing::gl::handover::Handover;
use crate::runtime::sharing::gl::object::Link;
use crate::runtime::sharing::gl::{Peer, fence};

/// The share group that a context's checked properties name, if they name one.
pub fn peer(properties: &[isize]) -> Result<Option<Arc<Peer>>> {
    let value = |name| properties.chunks_exact(2).find(|pair| pair[0] == name).map_or(0, |pair| pair[1] as usize);
    let (context, code) = (value(CL_GL_CONTEXT_KHR), CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
    let source = match [CL_GLX_DISPLAY_KHR, CL_EGL_DISPLAY_KHR, CL_WGL_HDC_KHR, CL_CGL_SHAREGROUP_KHR].map(value) {
        [0, 0, 0, 0] if context == 0 => return Ok(None),
        [0, 0, 0, 0] => fail!(code, "an OpenGL context needs CL_GLX_DISPLAY_KHR, CL_EGL_DISPLAY_KHR or CL_WGL_HDC_KHR"),
        [display, 0, 0, 0] => Source::Glx { display, context },
        [0, display, 0, 0] => Source::Egl { display, context },
        [0, 0, device_context, 0] if Source::has_wgl() => Source::Wgl { device_context, context },
        _ => fail!(CL_INVALID_OPERATION, "the properties must name one display, of GLX, of EGL or on Windows of WGL"),
    };
    ensure!(context != 0, code, "CL_GL_CONTEXT_KHR is null: was an OpenGL context current when it was asked for?");
    // SAFETY: the application says that this is its display.
    let peer = unsafe { Peer::open(source) };
    peer.map(Some).map_err(|cause| error!(if cause.code == CL_INVALID_CONTEXT { code } else { cause.code }, "{cause}"))
}

pub fn context_info(properties: In<isize>, name: cl_uint) -> Result<Info> {
    let properties = context::check_properties(properties, CL_INVALID_VALUE)?;
    let missing = || error!(CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR, "the properties name no OpenGL context");
    let (peer, mut devices) =
        (peer(&properties)?.ok_or_else(missing)?, device::of_type(CL_DEVICE_TYPE_ALL, false).unwrap_or_default());
    devices.sort_by_key(|device| !peer.is_on(device));
    match name {
        CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR => Ok(Info::handles(devices.into_iter().take(1))),
        CL_DEVICES_FOR_GL_CONTEXT_KHR => Ok(Info::handles(devices)),
        _ => Err(Info::unknown(name)),
    }
}

/// Makes the memory object for a link, if a device can have it.
pub fn share(context: Ref<Context>, flags: cl_mem_flags, link: Link) -> Result<Ref<Memory>> {
    if let Some(geometry) = link.geometry() {
        let (size, format) = (geometry.size, geometry.format);
        let fits = !size.contains(&0) && context.devices.iter().any(|device| geometry.fits(device));
        ensure!(fits, CL_INVALID_IMAGE_SIZE, "no device has images of {size:?} texels");
        ensure!(
            context.devices.iter().any(|device| allows(format, device, geometry.shape, flags)),
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "no device has the format {:#x}, {:#x} for this use",
            format.order,
            format.channel_type
        );
    }
    Ok(link.into_memory(context, flags)?.publish())
}

fn create(context: Handle<Context>, flags: cl_mem_flags, object: Result<Object>, level: cl_int) -> Result<Ref<Memory>> {
    let context = context.get()?;
    let (peer, flags) = (context.gl_peer()?.clone(), if flags == 0 { CL_MEM_READ_WRITE } else { flags });
    let is_access = [CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY, CL_MEM_READ_WRITE].contains(&flags);
    ensure!(
        is_access,
        CL_INVALID_VALUE,
        "the flags of a shared object say only how kernels may use it, not {flags:#x}"
    );
    share(context, flags, Link::to_gl_object(peer, object?, level)?)
}

pub fn from_buffer(context: Handle<Context>, flags: cl_mem_flags, name: cl_uint) -> Result<Ref<Memory>> {
    create(context, flags, Ok(Object::Buffer(name)), 0)
}

pub fn from_renderbuffer(context: Handle<Context>, flags: cl_mem_flags, name: cl_uint) -> Result<Ref<Memory>> {
    create(context, flags, Ok(Object::Renderbuffer(name)), 0)
}

/// OpenCL 1.1 has one call for each number of `DIMENSIONS`. With 0, any target will do.
pub fn from_texture<const DIMENSIONS: u32>(
    context: Handle<Context>,
    flags: cl_mem_flags,
    target: cl_uint,
    level: cl_int,
    name: cl_uint,
) -> Result<Ref<Memory>> {
    let suits = |target: &Target| {
        matches!((DIMENSIONS, target), (0, _) | (2, Target::D2 | Target::Rectangle | Target::Face(_)) | (3, Target::D3))
    };
    let known = Target::from_raw(target).filter(suits);
    let known =
        known.ok_or_else(|| error!(CL_INVALID_VALUE, "{target:#x} is not a texture target that this call takes"));
    create(context, flags, known.map(|target| Object::Texture(name, target)), level)
}

fn gl_link(memory: &Memory) -> Result<&Link> {
    let link = Link::of(memory).filter(|link| !link.is_egl_image);
    link.ok_or_else(|| error!(CL_INVALID_GL_OBJECT, "the memory object was not made from an OpenGL object"))
}

pub fn object_info(memory: Handle<Memory>, kind: Out<cl_uint>, name: Out<cl_uint>) -> Result<()> {
    let memory = memory.get()?;
    let found = match gl_link(Link::holder(&memory).unwrap_or(&memory))?.object {
        Object::Buffer(name) => (CL_GL_OBJECT_BUFFER, name),
        Object::Renderbuffer(name) => (CL_GL_OBJECT_RENDERBUFFER, name),
        Object::Texture(name, Target::D1) => (CL_GL_OBJECT_TEXTURE1D, name),
        Object::Texture(name, Target::D1Array) => (CL_GL_OBJECT_TEXTURE1D_ARRAY, name),
        Object::Texture(name, Target::D2 | Target::Rectangle | Target::Face(_)) => (CL_GL_OBJECT_TEXTURE2D, name),
        Object::Texture(name, Target::D2Array) => (CL_GL_OBJECT_TEXTURE2D_ARRAY, name),
        Object::Texture(name, Target::D3) => (CL_GL_OBJECT_TEXTURE3D, name),
        Object::Texture(name, Target::Buffer) => (CL_GL_OBJECT_TEXTURE_BUFFER, name),
    };
    kind.set(found.0);
    name.set(found.1);
    Ok(())
}

pub fn texture_info(memory: Handle<Memory>, name: cl_uint) -> Result<Info> {
    let memory = memory.get()?;
    let link = gl_link(&memory)?;
    let Object::Texture(_, target) = link.object else {
        fail!(CL_INVALID_GL_OBJECT, "the OpenGL object is not a texture")
    };
    match name {
        CL_GL_TEXTURE_TARGET => Ok(Info::of(target.raw())),
        CL_GL_MIPMAP_LEVEL => Ok(Info::of(link.level)),
        CL_GL_NUM_SAMPLES => Ok(Info::of(1)),
        _ => Err(Info::unknown(name)),
    }
}

/// `KIND` says whether it is an acquire or a release, and of OpenGL's objects or EGL's.
pub fn hand_over<const KIND: cl_command_type>(
    queue: Handle<Queue>,
    count: cl_uint,
    list: In<Handle<Memory>>,
    events: Events,
) -> Result<()> {
    let (queue, is_egl) =
        (queue.get()?, [CL_COMMAND_ACQUIRE_EGL_OBJECTS_KHR, CL_COMMAND_RELEASE_EGL_OBJECTS_KHR].contains(&KIND));
    ensure!((count == 0) == list.is_null(), CL_INVALID_VALUE, "the list of memory objects and its count disagree");
    let (code, source) =
        if is_egl { (CL_INVALID_EGL_OBJECT_KHR, "an EGL image") } else { (CL_INVALID_GL_OBJECT, "an OpenGL object") };
    if !is_egl {
        queue.context.gl_peer()?;
    }
    let mut objects = Vec::new();
    // SAFETY: the application gave this count with `list`.
    for handle in unsafe { list.slice(count as usize) } {
        let memory = handle.get()?;
        queue.context.check_owns(&memory).map_err(|cause| error!(CL_INVALID_MEM_OBJECT, "{cause}"))?;
        let holder =
            Link::holder(&memory).filter(|holder| Link::of(holder).is_some_and(|link| link.is_egl_image == is_egl));
        let holder = holder.ok_or_else(|| error!(code, "a memory object was not made from {source}"))?;
        if !objects.contains(holder) {
            objects.push(holder.clone());
        }
    }
    events.give(Some(Handover { queue: &queue, objects, kind: KIND }.enqueue(events.waits_with_fences(&queue)?)?));
    Ok(())
}

pub fn event_from_sync(context: Handle<Context>, sync: HostPointer) -> Result<Ref<Event>> {
    let context = context.get()?;
    let peer = context.gl_peer()?.clone();
    fence::event(context, peer, CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR, sync.address() as usize)
}
