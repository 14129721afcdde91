//! Windows, on x86-64 and Arm.

pub mod c_output;
pub mod child;
pub mod clock;
pub mod descriptor;
pub mod exit_handlers;
pub mod files;
pub mod fork;
pub mod hardware;
pub mod icd;
pub mod libraries;
pub mod messages;
pub mod pages;
pub mod places;
pub mod signals;
pub mod threads;

use std::ffi::OsStr;
use std::io;
use std::os::windows::ffi::OsStrExt;

/// Text as the system's functions take it: UTF-16, with a closing zero.
fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// The outcome of a function that returns `BOOL`.
fn checked(succeeded: i32) -> io::Result<()> {
    if succeeded != 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
