//! Asks a sync file on the host whether it has signalled.

use std::os::fd::{AsRawFd, BorrowedFd};

pub fn has_signaled(fd: BorrowedFd) -> bool {
    poll(fd, 0)
}

pub fn wait(fd: BorrowedFd) {
    // A signal can interrupt the wait.
    while !poll(fd, -1) {}
}

/// Waits up to `milliseconds`, or for ever if that is negative.
fn poll(fd: BorrowedFd, milliseconds: i32) -> bool {
    let mut request = libc::pollfd { fd: fd.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: there is one request.
    unsafe { libc::poll(&mut request, 1, milliseconds) > 0 }
}
