//! Tells one build of a file from another without reading it, for cache keys.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Serialize;

/// A file's size and time of change. Paths and inodes are left out, so that machines which mount one installation
/// in different places share cache entries.
#[derive(Clone, Copy, Debug, Serialize)]
pub(super) struct FileIdentity {
    bytes: u64,
    changed: (i64, i64),
}

impl FileIdentity {
    pub(super) fn of(path: &Path) -> Option<Self> {
        // Unlike the modification time, this one cannot be reset by a package manager or a reproducible build.
        path.metadata().ok().map(|file| Self { bytes: file.len(), changed: (file.ctime(), file.ctime_nsec()) })
    }
}

/// The file that this code was loaded from, unless it has since been replaced.
pub(super) static DRIVER: LazyLock<Option<(PathBuf, FileIdentity)>> = LazyLock::new(|| {
    let path = mapped_file(mapped_file as *const () as usize)?;
    let identity = FileIdentity::of(&path)?;
    Some((path, identity))
});

fn mapped_file(address: usize) -> Option<PathBuf> {
    let maps = std::fs::read("/proc/self/maps").ok()?;
    maps.split(|&byte| byte == b'\n').find_map(|line| {
        let (fields, path) = line.split_at(line.iter().position(|&byte| byte == b'/')?);
        let (start, end) = str::from_utf8(fields).ok()?.split(' ').next()?.split_once('-')?;
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        range.contains(&address).then(|| OsStr::from_bytes(path).into())
    })
}
