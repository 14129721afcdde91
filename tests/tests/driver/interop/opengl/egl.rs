//! EGL's images and fences, in an OpenCL context that knows no OpenGL one.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use tests::sys::cl_egl::*;
use tests::sys::*;
use tests::{Code, Event, Mem};

use super::context::*;
use super::{Shared, by_every_path};

by_every_path!(an_image_is_changed_after_a_fence; [egl Egl "on", es EglEs "on", host Egl "off"]);

fn an_image_is_changed_after_a_fence(shared: Shared) {
    const GL_TEXTURE_2D: u32 = 0x30B1;
    const SYNC_FENCE: u32 = 0x30F9;
    let (gl, cl, texture) = (&shared.gl, &tests::open(), shared.gl_row(&[[0; 4]; 2]));
    let (display, nothing) = (std::ptr::with_exposed_provenance_mut::<c_void>(gl.display), [0u64; 64]);
    let wrong = nothing.as_ptr().cast_mut().cast();
    let source = "kernel void k(read_only image2d_t from, write_only image2d_t to) {
        write_imagef(to, (int2)(1, 0), read_imagef(from, (int2)(0, 0)).wzyx);
    }";
    gl.framebuffer(READ_FRAMEBUFFER, texture);
    // SAFETY: these are the functions' types, the handles are live, and the new references are ours.
    unsafe {
        let share = |display, image, flags| extension!(cl, create clCreateFromEGLImageKHR as clCreateFromEGLImageKHR_fn(cl.context, display, image, flags, null()));
        let follow = |sync| extension!(cl, create clCreateEventFromEGLSyncKHR as clCreateEventFromEGLSyncKHR_fn(cl.context, sync, display));
        assert_eq!(share(display, wrong, 0), Err(Code(CL_INVALID_EGL_OBJECT_KHR)));
        assert_eq!(follow(wrong), Err(Code(CL_INVALID_EGL_OBJECT_KHR)));

        let other = shared.gl_row(&[[0; 4]]);
        let [from, to] = [(other, CL_MEM_READ_ONLY), (texture, CL_MEM_WRITE_ONLY)].map(|(name, flags)| {
            let image =
                gl!(gl, eglCreateImageKHR(display, gl.raw, GL_TEXTURE_2D, name as usize, 0usize) -> *mut c_void);
            assert_eq!(share(wrong, image, flags), Err(Code(CL_INVALID_VALUE)));
            let memory = Mem::from_raw(share(display, image, flags).unwrap());
            gl!(gl, eglDestroyImageKHR(display, image));
            memory
        });
        gl!(gl, glTexSubImage2D(TEXTURE_2D, 0, 0, 0, 1, 1, RGBA, UNSIGNED_BYTE, &[1u8, 2, 3, 4]));
        let sync = gl!(gl, eglCreateSyncKHR(display, SYNC_FENCE, 0usize) -> *mut c_void);
        let fence = Event::from_raw(follow(sync).unwrap());
        gl!(gl, eglDestroySyncKHR(display, sync));

        let (queue, both, own) = (cl.queue(), [from.raw(), to.raw()], cl.zeros::<u32>(1));
        let acquire = |count, list: *const cl_mem| extension!(cl, clEnqueueAcquireEGLObjectsKHR as clEnqueueAcquireEGLObjectsKHR_fn(queue, count, list, 1, &fence.raw(), null_mut()));
        assert_eq!(acquire(1, &own.raw()), Err(Code(CL_INVALID_EGL_OBJECT_KHR)));
        acquire(2, both.as_ptr()).unwrap();
        cl.enqueue(cl.kernel(source, "k").set(&[&from, &to]), &[1], &[]);
        extension!(cl, clEnqueueReleaseEGLObjectsKHR as clEnqueueReleaseEGLObjectsKHR_fn(queue, 2, both.as_ptr(), 0, null(), null_mut())).unwrap();
        cl.finish();
    }
    assert_eq!(shared.pixels(2), [[0; 4], [4, 3, 2, 1]]);
}
