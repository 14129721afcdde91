//! The handles by which programs share memory and semaphores: Unix's file descriptors, and Win32's handles.
//!
//! Both kinds have types on every system, so that the code which passes them on is the same everywhere. On Windows no
//! descriptor is ever open.

use std::ffi::c_int;
use std::{fmt, io};

use crate::system::descriptor as system;

/// Whether programs on this system share file descriptors. A Vulkan driver that runs through Wine may list their
/// extensions all the same.
pub const HAS_DESCRIPTORS: bool = cfg!(unix);

/// A handle that a driver has exported. It is closed when dropped.
#[derive(Debug)]
pub enum Owned {
    Descriptor(Descriptor),
    Win32(NtHandle),
}

/// A handle that stays its owner's.
#[derive(Clone, Copy, Debug)]
pub enum Borrowed<'a> {
    Descriptor(&'a Descriptor),
    Win32(isize),
    /// The name of an NT handle: UTF-16, with its closing zero.
    Win32Name(&'a [u16]),
}

impl fmt::Display for Borrowed<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Descriptor(descriptor) => write!(out, "descriptor {}", descriptor.0),
            Self::Win32(handle) => write!(out, "handle {handle:#x}"),
            Self::Win32Name(name) => {
                write!(out, "the name {:?}", String::from_utf16_lossy(name).trim_end_matches('\0'))
            }
        }
    }
}

/// A Win32 handle. It is closed when dropped, unless it is a global share handle, which no process owns.
#[derive(Debug)]
pub struct NtHandle {
    raw: isize,
    is_owned: bool,
}

impl NtHandle {
    /// # Safety
    /// If `is_owned`, nothing else closes the handle.
    pub unsafe fn from_raw(raw: isize, is_owned: bool) -> Self {
        Self { raw, is_owned }
    }

    /// Another handle to the same object.
    pub fn duplicate(&self) -> io::Result<Self> {
        Ok(Self { raw: if self.is_owned { system::duplicate_win32(self.raw)? } else { self.raw }, ..*self })
    }

    pub fn raw(&self) -> isize {
        self.raw
    }

    pub fn into_raw(self) -> isize {
        std::mem::ManuallyDrop::new(self).raw
    }
}

impl Drop for NtHandle {
    fn drop(&mut self) {
        if self.is_owned {
            // SAFETY: the handle is this value's own.
            unsafe { system::close_win32(self.raw) };
        }
    }
}

/// An open file descriptor, which is closed when dropped.
#[derive(Debug)]
pub struct Descriptor(c_int);

/// What a descriptor leads to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Target {
    pub identity: crate::files::Identity,
    /// A pipe, a socket, a folder or a terminal.
    pub is_stream_or_folder: bool,
    pub is_device: bool,
}

impl Descriptor {
    /// `None` unless the number is that of an open descriptor.
    ///
    /// # Safety
    /// Nothing else closes the descriptor while the result lives, or uses it after the result is dropped.
    pub unsafe fn from_raw(raw: c_int) -> Option<Self> {
        system::is_open(raw).then(|| Self(raw))
    }

    pub fn raw(&self) -> c_int {
        self.0
    }

    pub fn into_raw(self) -> c_int {
        std::mem::ManuallyDrop::new(self).0
    }

    /// A duplicate, whose number is at least `lowest` if the process may have such numbers.
    pub fn duplicate(&self, lowest: c_int) -> io::Result<Self> {
        system::duplicate(self.0, lowest).or_else(|_| system::duplicate(self.0, 3)).map(Self)
    }

    pub fn target(&self) -> io::Result<Target> {
        system::target(self.0)
    }

    /// The size of a dma-buf, which has no position to disturb.
    pub fn dma_buf_size(&self) -> u64 {
        system::end(self.0)
    }

    pub fn is_sync_file(&self) -> bool {
        system::is_sync_file(self.0)
    }

    /// Whether a sync file has signalled.
    pub fn has_signaled(&self) -> bool {
        system::is_readable_within(self.0, 0)
    }

    /// Waits until a sync file has signalled.
    pub fn await_signal(&self) {
        // A signal of the process's can interrupt the wait.
        while !system::is_readable_within(self.0, -1) {}
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        // SAFETY: the descriptor is this value's own.
        unsafe { libc::close(self.0) };
    }
}
