//! Keeps the application's signals away from the driver's threads.
//!
//! A signal for the process goes to any thread that has not blocked it. So an application that blocks one in its own
//! threads, to take it with `sigwait`, is killed by it if a library has a thread that did not.

use std::mem::MaybeUninit;

/// These come from the thread's own instructions. Blocking them would only bypass the application's crash handler.
const FAULTS: [libc::c_int; 6] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP, libc::SIGSYS];

/// Runs `start` with signals blocked, so that every thread that it starts has them blocked from its first instruction.
pub fn blocked<T>(start: impl FnOnce() -> T) -> T {
    let (mut all, mut earlier) = (MaybeUninit::zeroed(), MaybeUninit::zeroed());
    // SAFETY: both sets are valid to write, and zero is a valid set.
    let _restore = unsafe {
        libc::sigfillset(all.as_mut_ptr());
        for fault in FAULTS {
            libc::sigdelset(all.as_mut_ptr(), fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, all.as_ptr(), earlier.as_mut_ptr());
        Restore(earlier.assume_init())
    };
    start()
}

struct Restore(libc::sigset_t);

impl Drop for Restore {
    fn drop(&mut self) {
        // SAFETY: the set is valid.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, std::ptr::null_mut()) };
    }
}

/// Lets a write to a closed pipe end the process, as in a C program. Rust's own programs start with that signal ignored.
pub fn end_on_broken_pipe() {
    // SAFETY: the default action needs no handler.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
}
