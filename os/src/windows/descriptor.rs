//! Win32 handles. There are no file descriptors that a driver could take: none counts as open, so the rest is never
//! asked.

use std::ffi::c_int;
use std::io;

use windows_sys::Win32::Foundation::{CloseHandle, DUPLICATE_SAME_ACCESS, DuplicateHandle};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use crate::handles::Target;

/// # Safety
/// The handle's owner has given it up.
pub unsafe fn close_win32(handle: isize) {
    // SAFETY: by the caller's promise.
    unsafe { CloseHandle(handle as _) };
}

pub fn duplicate_win32(handle: isize) -> io::Result<isize> {
    let mut copy = std::ptr::null_mut();
    // SAFETY: the system checks the handle, and `copy` is valid to write.
    super::checked(unsafe {
        DuplicateHandle(GetCurrentProcess(), handle as _, GetCurrentProcess(), &mut copy, 0, 0, DUPLICATE_SAME_ACCESS)
    })?;
    Ok(copy as isize)
}

pub fn is_open(_: c_int) -> bool {
    false
}

pub fn duplicate(_: c_int, _: c_int) -> io::Result<c_int> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn target(_: c_int) -> io::Result<Target> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn end(_: c_int) -> u64 {
    0
}

pub fn is_sync_file(_: c_int) -> bool {
    false
}

pub fn is_readable_within(_: c_int, _: i32) -> bool {
    true
}
