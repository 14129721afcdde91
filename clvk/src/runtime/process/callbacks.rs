//! Calls the application's callbacks. A callback may do what starts another, so a chain of them must not nest.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

pub type Job = Box<dyn FnOnce() + Send>;

/// How deep destructor callbacks may nest before the next waits for the outermost to return.
const MAX_DEPTH: u32 = 8;

thread_local! {
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    /// It is empty between callbacks. Having no destructor, it still works while the process exits.
    static BACKLOG: RefCell<std::mem::ManuallyDrop<VecDeque<Job>>> =
        const { RefCell::new(std::mem::ManuallyDrop::new(VecDeque::new())) };
}

/// Whether this thread is inside one of the application's callbacks.
pub fn is_inside() -> bool {
    DEPTH.get() > 0
}

pub fn call(callback: impl FnOnce()) {
    locks::assert_none_held();
    DEPTH.set(DEPTH.get() + 1);
    os::float_mode::preserved(callback);
    if DEPTH.get() == 1 {
        while let Some(job) = BACKLOG.with_borrow_mut(|backlog| backlog.pop_front()) {
            os::float_mode::preserved(job);
        }
        BACKLOG.with_borrow_mut(|backlog| backlog.shrink_to_fit());
    }
    DEPTH.set(DEPTH.get() - 1);
}

/// Calls it now, or if callbacks are deeply nested, before the outermost of them has returned to its caller.
pub fn call_soon(callback: Job) {
    if DEPTH.get() >= MAX_DEPTH {
        BACKLOG.with_borrow_mut(|backlog| backlog.push_back(callback));
    } else {
        call(callback);
    }
}
