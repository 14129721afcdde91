//! User events, and commands that wait for events.

use std::ptr::null;

use opencl_sys::*;

use crate::{Cl, Event, Kernel, Queue, create, ok};

pub fn user_event(cl: &Cl) -> Event {
    // SAFETY: the context is live, and the new reference is ours.
    unsafe { Event::from_raw(create!(clCreateUserEvent(cl.context)).unwrap()) }
}

pub fn set_status(event: &Event, status: cl_int) {
    // SAFETY: the event is live.
    unsafe { ok!(clSetUserEventStatus(event.raw(), status)) }
}

/// Makes an enqueue call with a wait list, and gives its event: `after!([a, b], clEnqueueTask(queue, kernel))`. Needs
/// `unsafe`.
#[macro_export]
macro_rules! after {
    ($waits:expr, $name:ident($($arg:expr),* $(,)?)) => {{
        let waits: Vec<_> = $waits.into_iter().map($crate::Event::raw).collect();
        let (list, mut event) = (if waits.is_empty() { std::ptr::null() } else { waits.as_ptr() }, std::ptr::null_mut());
        $crate::ok!($name($($arg,)* waits.len() as u32, list, &mut event));
        $crate::Event::from_raw(event)
    }};
}

pub fn launch_after(queue: &Queue, waits: &[&Event], kernel: &Kernel, items: usize) -> Event {
    // SAFETY: the handles are live, and the range has one dimension.
    unsafe {
        after!(waits.iter().copied(), clEnqueueNDRangeKernel(queue.raw(), kernel.raw(), 1, null(), &items, null()))
    }
}
