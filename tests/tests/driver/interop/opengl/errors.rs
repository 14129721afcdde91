//! Wrong contexts and objects.

use std::ptr::{null, null_mut};

use tests::sys::*;
use tests::{Code, create, enqueue, info};

use super::context::*;
use super::{RENDERBUFFER, Shared, by_every_path, try_context};

by_every_path!(a_wrong_context_is_refused, a_wrong_object_is_refused; [egl Egl "on", glx Glx "on", wgl Wgl "on"]);

fn a_wrong_context_is_refused(shared: Shared) {
    let (cl, [context, raw, binding, display]) = (&shared.cl, shared.gl.properties());
    let no_context = [0u64; 512];
    for (properties, code) in [
        (&[context, 0, binding, display][..], CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR),
        (&[context, no_context.as_ptr().addr() as isize, binding, display], CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR),
        (&[context, raw], CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR),
        (&[context, raw, CL_CGL_SHAREGROUP_KHR, 1], CL_INVALID_OPERATION),
        (&[context, raw, CL_GLX_DISPLAY_KHR, display, CL_EGL_DISPLAY_KHR, display], CL_INVALID_OPERATION),
    ] {
        assert_eq!(try_context(cl, properties), Err(Code(code)), "{properties:x?}");
    }
    let (plain, name, properties) = (
        tests::open(),
        shared.gl_buffer(&[1]),
        [context, raw, binding, display, CL_CONTEXT_PLATFORM, cl.platform.addr() as isize, 0],
    );
    // SAFETY: each list has its end, and the handles are live.
    unsafe {
        assert_eq!(create!(clCreateFromGLBuffer(plain.context, 0, name)), Err(Code(CL_INVALID_CONTEXT)));
        assert_eq!(enqueue!(clEnqueueAcquireGLObjects(plain.queue(), 0, null())), Err(Code(CL_INVALID_CONTEXT)));
        let find = cl.extension::<clGetGLContextInfoKHR_fn>(c"clGetGLContextInfoKHR").unwrap();
        let devices = tests::query::<usize>(|size, to, used| {
            find(properties.as_ptr(), CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR, size, to, used)
        });
        assert_eq!(devices, Ok(vec![cl.device.addr()]));
    }
}

fn a_wrong_object_is_refused(shared: Shared) {
    const TEXTURE_3D: u32 = 0x806F;
    const LUMINANCE: u32 = 0x1909;
    let (gl, cl) = (&shared.gl, &shared.cl);
    let (texture, undefined, mut multisampled) = (shared.gl_row(&[[0; 4]; 4]), gl.texture(TEXTURE_2D), 0u32);
    let grey = gl.texture(TEXTURE_2D);
    // SAFETY: these are the functions' types.
    unsafe {
        gl!(gl, glTexImage2D(TEXTURE_2D, 0, LUMINANCE, 1, 1, 0, LUMINANCE, UNSIGNED_BYTE, 0usize));
        gl!(gl, glGenRenderbuffers(1, &mut multisampled));
        gl!(gl, glBindRenderbuffer(RENDERBUFFER, multisampled));
        gl!(gl, glRenderbufferStorageMultisample(RENDERBUFFER, 4, RGBA8, 4, 4));
        assert_eq!(create!(clCreateFromGLRenderbuffer(cl.context, 0, multisampled)), Err(Code(CL_INVALID_OPERATION)));
        assert_eq!(
            create!(clCreateFromGLTexture3D(cl.context, 0, TEXTURE_2D, 0, texture)),
            Err(Code(CL_INVALID_VALUE))
        );
        let sync = create!(clCreateEventFromGLsyncKHR(cl.context, null_mut()));
        assert_eq!(sync, Err(Code(CL_INVALID_GL_OBJECT)));
    }
    for (outcome, code) in [
        (shared.buffer(0, 999), CL_INVALID_GL_OBJECT),
        (shared.buffer(0, shared.gl_buffer(&[])), CL_INVALID_GL_OBJECT),
        (shared.buffer(CL_MEM_ALLOC_HOST_PTR, shared.gl_buffer(&[1])), CL_INVALID_VALUE),
        (shared.texture(TEXTURE_2D, 0, 999), CL_INVALID_GL_OBJECT),
        (shared.texture(TEXTURE_2D, 0, undefined), CL_INVALID_GL_OBJECT),
        (shared.texture(TEXTURE_3D, 0, texture), CL_INVALID_GL_OBJECT),
        (shared.texture(TEXTURE_2D, 1, texture), CL_INVALID_GL_OBJECT),
        (shared.texture(TEXTURE_2D, 3, texture), CL_INVALID_MIP_LEVEL),
        (shared.texture(RENDERBUFFER, 0, texture), CL_INVALID_VALUE),
        (shared.texture(TEXTURE_2D, 0, grey), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
    ] {
        assert_eq!(outcome.unwrap_err(), Code(code));
    }

    let (own, image) = (cl.zeros::<u32>(1), shared.texture(TEXTURE_2D, 0, texture).unwrap());
    assert_eq!(shared.acquire(&own), Err(Code(CL_INVALID_GL_OBJECT)));
    // SAFETY: the object is live, and this is the function's type.
    unsafe {
        assert_eq!(info!(u32, clGetGLTextureInfo(own.raw(), CL_GL_MIPMAP_LEVEL)), Err(Code(CL_INVALID_GL_OBJECT)));
        gl!(gl, glDeleteTextures(1, &texture));
    }
    assert_eq!(shared.acquire(&image), Err(Code(CL_INVALID_GL_OBJECT)));
    shared.assert_no_error();
}
