//! Hands a file descriptor to Vulkan without risking the application's own.

use std::fs::{File, Metadata};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, RawFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};

use ash::prelude::VkResult;

use crate::{Error, Result};

/// New descriptors take the lowest free number, so one this high is rarely taken again at once.
const HIGH_NUMBER: RawFd = 200;

pub fn is_open(fd: RawFd) -> bool {
    // SAFETY: asking for a descriptor's flags changes nothing.
    unsafe { libc::fcntl(fd, libc::F_GETFD) >= 0 }
}

/// # Safety
/// The descriptor's owner has given it up.
pub unsafe fn close(fd: RawFd) {
    // SAFETY: by the caller's promise.
    unsafe { libc::close(fd) };
}

pub(crate) fn describe(fd: BorrowedFd) -> Result<Metadata> {
    let described = fd.try_clone_to_owned().and_then(|copy| File::from(copy).metadata());
    let metadata = described.map_err(|error| Error::Handle(format!("descriptor {}: {error}", fd.as_raw_fd())))?;
    // A driver that reads the descriptor to identify it would block on these.
    let kind = metadata.file_type();
    if kind.is_fifo() || kind.is_socket() || kind.is_dir() || std::io::IsTerminal::is_terminal(&fd) {
        return Err(Error::Handle(format!("descriptor {} is a pipe, socket, folder or terminal", fd.as_raw_fd())));
    }
    Ok(metadata)
}

/// Calls `import` with a duplicate of `fd`, which is Vulkan's if it succeeds.
pub(crate) fn offer<T>(fd: BorrowedFd, import: impl FnOnce(RawFd) -> VkResult<T>) -> Result<VkResult<T>> {
    let original = describe(fd)?;
    // SAFETY: duplicating a borrowed descriptor is harmless.
    let copy = match unsafe { libc::fcntl(fd.as_raw_fd(), libc::F_DUPFD_CLOEXEC, HIGH_NUMBER) } {
        copy @ 0.. => copy,
        _ => fd.try_clone_to_owned().map_err(|_| vk_backend::Error::OutOfHostMemory)?.into_raw_fd(),
    };
    Ok(import(copy).inspect_err(|_| {
        // A failed import should leave the descriptor open, but lavapipe closes it.
        // SAFETY: the file is only looked at, unless it proves to be still the duplicate.
        let file = std::mem::ManuallyDrop::new(unsafe { File::from_raw_fd(copy) });
        if file.metadata().is_ok_and(|now| (now.dev(), now.ino()) == (original.dev(), original.ino())) {
            drop(std::mem::ManuallyDrop::into_inner(file));
        }
    }))
}
