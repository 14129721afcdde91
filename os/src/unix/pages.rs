//! `mmap` and its kin.

use std::ffi::c_void;
use std::fs::File;
use std::os::fd::AsRawFd;

use crate::pages::Contents;

pub type Shareable = File;

/// Only writable pages count against the limits on data and on overcommitting.
pub(crate) const CHEAPEST_TEST_OF_ROOM: Contents = Contents::Private;

/// The libc crate lacks this for Android. macOS lacks it altogether, and follows a hint where it can.
const MAP_FIXED_NOREPLACE: libc::c_int = if cfg!(target_vendor = "apple") { 0 } else { 0x10_0000 };

pub fn granularity() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

pub fn shareable(bytes: u64) -> Option<File> {
    super::child::nameless_file().ok().filter(|file| file.set_len(bytes).is_ok())
}

pub(crate) fn map(wanted: *mut c_void, bytes: usize, contents: Contents) -> Option<*mut c_void> {
    let (usable, private) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    let (access, sharing, descriptor) = match contents {
        Contents::Nothing => (libc::PROT_NONE, private, -1),
        Contents::Private => (usable, private, -1),
        Contents::Shared(file) => (usable, libc::MAP_SHARED, file.as_raw_fd()),
    };
    let placement = if wanted.is_null() { 0 } else { MAP_FIXED_NOREPLACE };
    // SAFETY: these flags never replace an existing mapping.
    let pointer = unsafe { libc::mmap(wanted, bytes, access, sharing | placement, descriptor, 0) };
    (pointer != libc::MAP_FAILED).then_some(pointer)
}

/// # Safety
/// This is a whole mapping, which is not used again.
pub unsafe fn unmap(pointer: *mut c_void, bytes: usize, _is_shared: bool) {
    // SAFETY: by the caller's promise.
    unsafe { libc::munmap(pointer, bytes) };
}

pub fn is_mapped(pointer: *mut u8, bytes: usize) -> bool {
    let lead = pointer.addr() % granularity();
    // SAFETY: this asks for no change, and fails if any page is not mapped.
    unsafe { libc::msync(pointer.wrapping_sub(lead).cast(), lead + bytes, libc::MS_ASYNC) == 0 }
}
