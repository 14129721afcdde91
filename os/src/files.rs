//! What the system knows of a file besides its contents, and names as the bytes that C programs pass.

use std::ffi::OsString;
use std::fs::{File, Metadata};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;

/// A path or an argument from its bytes. `OsStr::as_encoded_bytes` goes the other way.
pub fn name_from_bytes(bytes: impl Into<Vec<u8>>) -> OsString {
    OsString::from_vec(bytes.into())
}

/// Equal for two paths exactly if they lead to the same file.
pub fn identity(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

/// The [`identity`] of the file or pipe that standard error now leads to, unless it is closed.
pub fn standard_error() -> Option<(u64, u64)> {
    let file = File::from(std::io::stderr().as_fd().try_clone_to_owned().ok()?);
    Some(identity(&file.metadata().ok()?))
}

/// Tells one edition of a file from another without reading it, by its size and the time of its last status change.
/// Unlike the time of modification, that cannot be reset by a package manager or a reproducible build.
pub fn edition(file: &Metadata) -> (u64, i64, i64) {
    (file.len(), file.ctime(), file.ctime_nsec())
}
