//! Names and statuses of files.

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::files::{Identity, Status};

pub fn name_from_bytes(bytes: Vec<u8>) -> OsString {
    OsString::from_vec(bytes)
}

pub fn status(path: &Path, follows_link: bool) -> Option<Status> {
    let file = if follows_link { path.metadata() } else { path.symlink_metadata() }.ok()?;
    let changed = (file.ctime().max(0) as u64).saturating_mul(1_000_000_000).saturating_add(file.ctime_nsec() as u64);
    Some(Status { identity: (file.dev(), file.ino()), bytes: file.len(), changed })
}

pub fn standard_error() -> Option<Identity> {
    let file = File::from(std::io::stderr().as_fd().try_clone_to_owned().ok()?).metadata().ok()?;
    Some((file.dev(), file.ino()))
}
