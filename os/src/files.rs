//! What the system knows of a file besides its contents, and names as the bytes that C programs pass.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use crate::system::files as system;

/// A path or an argument from its bytes, which on Windows are UTF-8. `OsStr::as_encoded_bytes` goes the other way.
pub fn name_from_bytes(bytes: impl Into<Vec<u8>>) -> OsString {
    system::name_from_bytes(bytes.into())
}

/// As `Path::canonicalize`, but on Windows without the prefix `\\?\`, which few programs take.
pub fn canonical(path: &Path) -> io::Result<PathBuf> {
    dunce::canonicalize(path)
}

/// The ways in which another program may write this relative path, with either separator where the system has two.
/// Those after the fourth are all written as the fourth is.
pub fn spellings(path: &Path) -> Vec<OsString> {
    let text = path.as_os_str().as_encoded_bytes();
    let is_separator = |byte: &u8| cfg!(windows) && b"/\\".contains(byte);
    let varied = text.iter().filter(|byte| is_separator(byte)).count().min(4);
    let spell = |choices: usize| {
        let mut separators = (0..).map(|index: usize| b"/\\"[choices >> index.min(3) & 1]);
        name_from_bytes(Vec::from_iter(
            text.iter().filter_map(|byte| if is_separator(byte) { separators.next() } else { Some(*byte) }),
        ))
    };
    (0..1 << varied).map(spell).collect()
}

/// Equal for two paths exactly if they lead to the same file.
pub type Identity = (u64, u64);

pub struct Status {
    pub identity: Identity,
    pub bytes: u64,
    /// The time of the last change to its contents, name or rights, in nanoseconds since 1970. Unlike the time of
    /// modification, that cannot be reset by a package manager or a reproducible build.
    pub changed: u64,
}

/// Of the file or folder that a path leads to.
pub fn status(path: &Path) -> Option<Status> {
    system::status(path, true)
}

/// The file or pipe that standard error now leads to, unless it is closed.
pub fn standard_error() -> Option<Identity> {
    system::standard_error()
}
