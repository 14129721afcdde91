//! The order between OpenGL's work and OpenCL's: fences, user events, other threads, and the end of the display.

use std::ptr::null_mut;

use tests::sys::*;
use tests::{Code, Event, check, cl, create, info, ok};

use super::context::*;
use super::{Shared, TRIPLE, by_every_path};
use crate::interop::{gate, open_gate};

by_every_path!(another_thread_waits_for_a_fence, a_release_behind_a_user_event_does_not_block;
    [egl Egl "on", glx Glx "on", wgl Wgl "on", host Egl "off"]);
by_every_path!(the_display_may_close_first; [glx Glx "on"]);

fn another_thread_waits_for_a_fence(shared: Shared) {
    const GPU_COMMANDS_COMPLETE: u32 = 0x9117;
    let (cl, buffer) = (&shared.cl, shared.buffer(0, shared.gl_buffer(&[1, 2])).unwrap());
    let kernel = cl.kernel(TRIPLE, "k");
    // SAFETY: these are the functions' types, and the event's reference is ours.
    let fence = unsafe {
        gl!(shared.gl, glBufferSubData(super::ARRAY_BUFFER, 0usize, 4usize, &5));
        let sync = gl!(shared.gl, glFenceSync(GPU_COMMANDS_COMPLETE, 0) -> cl_GLsync);
        let fence = Event::from_raw(create!(clCreateEventFromGLsyncKHR(cl.context, sync)).unwrap());
        gl!(shared.gl, glDeleteSync(sync));
        assert_eq!(
            info!(u32, clGetEventInfo(fence.raw(), CL_EVENT_COMMAND_TYPE)).unwrap(),
            [CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR]
        );
        assert_eq!(
            check(cl!(clEnqueueMarkerWithWaitList(cl.queue(), 1, &fence.raw(), null_mut()))),
            Err(Code(CL_INVALID_EVENT))
        );
        assert_eq!(check(cl!(clSetUserEventStatus(fence.raw(), CL_COMPLETE))), Err(Code(CL_INVALID_EVENT)));
        fence
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            // SAFETY: each list is one live object.
            unsafe { ok!(clEnqueueAcquireGLObjects(cl.queue(), 1, &buffer.raw(), 1, &fence.raw(), null_mut())) };
            cl.enqueue(kernel.set(&[&buffer]), &[2], &[]);
            shared.release(&buffer);
            cl.finish();
        });
    });
    assert_eq!((fence.status(), shared.bound_values(2)), (CL_COMPLETE, vec![15, 6]));
}

fn a_release_behind_a_user_event_does_not_block(shared: Shared) {
    let (cl, buffer) = (&shared.cl, shared.buffer(0, shared.gl_buffer(&[1, 2])).unwrap());
    let (kernel, other_queue) = (cl.kernel(TRIPLE, "k"), cl.new_queue(0));
    let triple = || shared.holding(&buffer, || cl.enqueue(kernel.set(&[&buffer]), &[2], &[]));
    // One that holds up only other commands changes nothing.
    let elsewhere = gate(cl, other_queue.raw());
    triple();
    assert_eq!(shared.bound_values(2), [3, 6]);
    open_gate(&elsewhere);

    let ahead = gate(cl, cl.queue());
    triple();
    assert_eq!(shared.bound_values(2), [3, 6]);
    open_gate(&ahead);
    triple();
    assert_eq!(shared.bound_values(2), [27, 54]);
}

fn the_display_may_close_first(shared: Shared) {
    let buffer = shared.buffer(0, shared.gl_buffer(&[4])).unwrap();
    assert_eq!(shared.holding(&buffer, || shared.cl.read::<u32>(&buffer)), [4]);
    shared.cl.finish();
    assert!(shared.gl.make_current(false));
    // SAFETY: these are the functions' types, and the display is not used again.
    unsafe {
        gl!(shared.gl, glXDestroyContext(shared.gl.display, shared.gl.raw));
        gl!(shared.gl, XCloseDisplay(shared.gl.display));
    }
    assert_eq!(shared.acquire(&buffer), Err(Code(CL_INVALID_CONTEXT)));
}
