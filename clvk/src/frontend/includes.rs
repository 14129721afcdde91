//! Records which files a compilation read, and which it would have preferred had they existed, so that a cached
//! result is used only while Clang would still see the same text.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// Makes Clang list each included file among its messages, as dots, a space and the path.
pub(super) const CLANG_FLAGS: [&str; 2] = ["-H", "-sys-header-deps"];

/// Text whose meaning depends on more than the files that were read.
const UNREPEATABLE: &[&str] = &["__has_include", "__has_embed", "#embed", "__DATE__", "__TIME__", "__TIMESTAMP__"];

/// Paths, as Clang spelled them, each with the hash of its contents or `None` for no file.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Includes(Vec<(Vec<u8>, Option<[u8; 32]>)>);

impl Includes {
    /// `None` if the result must not be cached, as when a file has changed since `started`.
    pub(super) fn record(read: &BTreeSet<PathBuf>, search_dirs: &[PathBuf], started: SystemTime) -> Option<Self> {
        let mut dirs: BTreeSet<&Path> = search_dirs.iter().map(PathBuf::as_path).collect();
        dirs.insert(Path::new("."));
        dirs.extend(read.iter().filter_map(|path| path.parent()));
        let names: BTreeSet<&Path> =
            read.iter().flat_map(|path| dirs.iter().filter_map(|dir| path.strip_prefix(dir).ok())).collect();
        let mut paths = read.clone();
        paths.extend(dirs.iter().flat_map(|dir| names.iter().map(|name| dir.join(name))));

        let mut files = Vec::new();
        for path in paths {
            let text = contents(&path);
            if let Some(text) = &text
                && (!is_repeatable(text) || path.metadata().and_then(|file| file.modified()).ok()? >= started)
            {
                return None;
            }
            files.push((path.into_os_string().into_vec(), text.as_deref().map(hash)));
        }
        Some(Self(files))
    }

    pub(super) fn are_unchanged(&self) -> bool {
        self.0
            .iter()
            .all(|(path, recorded)| contents(OsStr::from_bytes(path).as_ref()).as_deref().map(hash) == *recorded)
    }
}

pub(super) fn is_repeatable(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    !UNREPEATABLE.iter().any(|word| text.contains(word))
}

/// Separates Clang's diagnostics from its list of included files. A quoted source line can look like an entry of the
/// list, so an entry must also satisfy `is_header`.
pub(super) fn split_messages(messages: &[u8], is_header: impl Fn(&Path) -> bool) -> (String, BTreeSet<PathBuf>) {
    let mut diagnostics = Vec::new();
    let mut read = BTreeSet::new();
    for line in messages.split_inclusive(|&byte| byte == b'\n') {
        match listed_path(line).filter(|path| is_header(path)) {
            Some(path) => drop(read.insert(path)),
            None => diagnostics.extend(line),
        }
    }
    (String::from_utf8_lossy(&diagnostics).into_owned(), read)
}

fn listed_path(line: &[u8]) -> Option<PathBuf> {
    let depth = line.iter().position(|&byte| byte != b'.').filter(|&depth| depth > 0)?;
    let mut escaped = line[depth..].strip_prefix(b" ")?.strip_suffix(b"\n")?.iter().copied();
    let path =
        std::iter::from_fn(|| escaped.next().and_then(|byte| if byte == b'\\' { escaped.next() } else { Some(byte) }));
    Some(OsString::from_vec(path.collect()).into())
}

fn contents(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| std::fs::read(path).ok()).flatten()
}

fn hash(text: &[u8]) -> [u8; 32] {
    blake3::hash(text).into()
}
