//! Memory and semaphores shared with Vulkan, OpenGL and other processes, and command buffers.

/// Calls an extension's function, of the type given, and gives a `Result`. Needs `unsafe`.
macro_rules! extension {
    ($cl:expr, $name:ident as $type:ident($($arg:expr),* $(,)?)) => {
        tests::check($crate::interop::look_up::<$type>($cl, stringify!($name)).unwrap()($($arg),*))
    };
    ($cl:expr, create $name:ident as $type:ident($($arg:expr),* $(,)?)) => {{
        let mut code = i32::MAX;
        let object = $crate::interop::look_up::<$type>($cl, stringify!($name)).unwrap()($($arg,)* &mut code);
        tests::check(code).map(|()| object)
    }};
}

mod arm_import;
mod command_buffers;
mod examples;
#[cfg(target_os = "linux")]
mod foreign;
#[cfg(target_os = "linux")]
#[path = "../../../../interop/examples/shared_texture/gpu.rs"]
#[allow(dead_code, reason = "the sample uses the rest")]
mod gpu;
#[cfg(target_os = "linux")]
mod memory;
mod opengl;
#[cfg(target_os = "linux")]
mod semaphores;
#[cfg(target_os = "linux")]
mod win32;

use tests::sys::*;
use tests::{Cl, Event, create, ok};

/// # Safety
/// `F` is the function's optional pointer type.
unsafe fn look_up<F: Copy>(cl: &Cl, name: &str) -> F {
    // SAFETY: the caller vouches for the type.
    unsafe { cl.extension(&std::ffi::CString::new(name).unwrap()) }
}

/// A native Vulkan device on the same hardware.
#[cfg(target_os = "linux")]
fn vulkan(cl: &Cl) -> gpu::Gpu {
    gpu::Gpu::open(&cl.device_info::<[u8; 16]>(CL_DEVICE_UUID_KHR)).unwrap()
}

#[cfg(target_os = "linux")]
fn is_open(fd: std::os::fd::RawFd) -> bool {
    // SAFETY: asking for a descriptor's flags changes nothing.
    unsafe { libc::fcntl(fd, libc::F_GETFD) >= 0 }
}

#[cfg(target_os = "linux")]
fn open_descriptors() -> usize {
    std::fs::read_dir("/proc/self/fd").unwrap().count()
}

/// Holds back what is enqueued on `queue` from now on, until [`open_gate`].
fn gate(cl: &Cl, queue: cl_command_queue) -> Event {
    // SAFETY: the handles are live, and the event's reference is ours.
    unsafe {
        let event = create!(clCreateUserEvent(cl.context)).unwrap();
        ok!(clEnqueueBarrierWithWaitList(queue, 1, &event, std::ptr::null_mut()));
        Event::from_raw(event)
    }
}

fn open_gate(gate: &Event) {
    // SAFETY: the event is live.
    unsafe { ok!(clSetUserEventStatus(gate.raw(), CL_COMPLETE)) }
}
