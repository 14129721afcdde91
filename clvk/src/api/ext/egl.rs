//! Entry points of `cl_khr_egl_image` and `cl_khr_egl_event`. An EGL image is shared as an OpenGL texture is.

use opencl_sys::cl_egl::*;
use opencl_sys::*;

use super::gl;
use crate::api::ffi::args::{Handle, HostPointer, In};
use crate::api::memory::flags;
use crate::error::{Error, Result, ensure};
use crate::object::Ref;
use crate::runtime::context::Context;
use crate::runtime::memory::Memory;
use crate::runtime::schedule::event::Event;
use crate::runtime::sharing::gl::fence;
use crate::runtime::sharing::gl::object::Link;

/// These extensions have other codes for the same causes.
fn recoded(for_display: cl_int) -> impl Fn(Error) -> Error {
    move |cause| {
        let code = match cause.code {
            CL_INVALID_CONTEXT => for_display,
            CL_INVALID_GL_OBJECT => CL_INVALID_EGL_OBJECT_KHR,
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR | CL_INVALID_IMAGE_SIZE => CL_IMAGE_FORMAT_NOT_SUPPORTED,
            other => other,
        };
        Error { code, ..cause }
    }
}

pub fn from_image(
    context: Handle<Context>,
    display: HostPointer,
    image: HostPointer,
    flags: cl_mem_flags,
    properties: In<isize>,
) -> Result<Ref<Memory>> {
    let context = context.get()?;
    ensure!(properties.read().unwrap_or(0) == 0, CL_INVALID_VALUE, "an EGL image takes no properties");
    let flags = flags::for_import(flags, HostPointer::NULL)?;
    let link = context
        .egl_peer(display.address() as usize)
        .and_then(|peer| Link::to_egl_image(peer, image.address() as usize));
    link.and_then(|link| gl::share(context, flags, link)).map_err(recoded(CL_INVALID_VALUE))
}

pub fn event_from_sync(context: Handle<Context>, sync: HostPointer, display: HostPointer) -> Result<Ref<Event>> {
    let (context, kind) = (context.get()?, CL_COMMAND_EGL_FENCE_SYNC_OBJECT_KHR);
    let peer = context.egl_peer(display.address() as usize);
    peer.and_then(|peer| fence::event(context, peer, kind, sync.address() as usize))
        .map_err(recoded(CL_INVALID_EGL_OBJECT_KHR))
}
