//! System calls on file descriptors. The callers in `handles` keep each open meanwhile.

use std::ffi::c_int;
use std::fs::File;
use std::io::{self, IsTerminal};
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};

use crate::handles::Target;

/// # Safety
/// None is needed, since Unix has no such handles.
pub unsafe fn close_win32(_: isize) {}

pub fn duplicate_win32(handle: isize) -> io::Result<isize> {
    Ok(handle)
}

pub fn is_open(fd: c_int) -> bool {
    // SAFETY: asking for a descriptor's flags changes nothing.
    unsafe { libc::fcntl(fd, libc::F_GETFD) >= 0 }
}

pub fn duplicate(fd: c_int, lowest: c_int) -> io::Result<c_int> {
    // SAFETY: duplicating a descriptor is harmless.
    match unsafe { libc::fcntl(fd, libc::F_DUPFD_CLOEXEC, lowest) } {
        copy @ 0.. => Ok(copy),
        _ => Err(io::Error::last_os_error()),
    }
}

pub fn target(fd: c_int) -> io::Result<Target> {
    // SAFETY: the file is only looked at, and is not closed.
    let file = ManuallyDrop::new(unsafe { File::from_raw_fd(fd) });
    let status = file.metadata()?;
    let kind = status.file_type();
    Ok(Target {
        identity: (status.dev(), status.ino()),
        is_stream_or_folder: kind.is_fifo() || kind.is_socket() || kind.is_dir() || file.is_terminal(),
        is_device: kind.is_char_device(),
    })
}

pub fn end(fd: c_int) -> u64 {
    // SAFETY: seeking touches no memory.
    unsafe { libc::lseek(fd, 0, libc::SEEK_END) }.max(0) as u64
}

pub fn is_sync_file(fd: c_int) -> bool {
    /// Linux's `SYNC_IOC_FILE_INFO`, which fills a structure of 56 bytes.
    const FILE_INFO: u32 = 0xC038_3E04;
    let mut info = [0_u64; 7];
    // SAFETY: `info` has that size, and its zeros ask for no list of fences.
    unsafe { libc::ioctl(fd, FILE_INFO as _, info.as_mut_ptr()) == 0 }
}

/// Waits up to `milliseconds`, or for ever if that is negative.
pub fn is_readable_within(fd: c_int, milliseconds: i32) -> bool {
    let mut request = libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
    // SAFETY: there is one request.
    unsafe { libc::poll(&mut request, 1, milliseconds) > 0 }
}
