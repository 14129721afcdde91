//! Records which files a compilation read, and which it would have preferred had they existed, so that a cached
//! result is used only while Clang would still see the same text.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use os::files::name_from_bytes;
use os::moment::Moment;
use serde::{Deserialize, Serialize};

/// Makes Clang list each included file among its messages, as dots, a space and the path. A file that it skips, for
/// its include guard or `#pragma once`, counts too: that name may lead to other text next time.
pub(super) const CLANG_FLAGS: [&str; 3] = ["-H", "-sys-header-deps", "-fshow-skipped-includes"];

/// Text whose meaning depends on more than the files that were read.
const UNREPEATABLE: &[&str] = &["__has_include", "__has_embed", "__DATE__", "__TIME__", "__TIMESTAMP__"];

/// What a path leads to.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Found {
    hash: [u8; 32],
    /// The first path of the list that leads to this same file. `#pragma once` tells a link from a copy.
    same_as: usize,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Includes {
    /// As Clang spelled them.
    paths: Vec<Vec<u8>>,
    /// For each path, `None` if it leads to no file.
    found: Vec<Option<Found>>,
}

impl Includes {
    /// `None` if the result must not be cached, as when a file has changed since `started`.
    pub(super) fn record(read: &BTreeSet<PathBuf>, search_dirs: &[PathBuf], started: Moment) -> Option<Self> {
        let mut dirs: BTreeSet<&Path> = search_dirs.iter().map(PathBuf::as_path).collect();
        dirs.insert(Path::new("."));
        dirs.extend(read.iter().filter_map(|path| path.parent()));
        let names: BTreeSet<&Path> =
            read.iter().flat_map(|path| dirs.iter().filter_map(|dir| path.strip_prefix(dir).ok())).collect();
        let mut paths = read.clone();
        paths.extend(dirs.iter().flat_map(|dir| names.iter().map(|name| dir.join(name))));

        let mut are_repeatable = true;
        let found = look_at(paths.iter().cloned(), |text| are_repeatable &= is_repeatable(text));
        // This comes after the reading, so that what was hashed is what Clang saw.
        let is_settled = |(path, found): (&PathBuf, &Option<Found>)| match found {
            Some(_) => !started.precedes_change_of(path),
            None => !read.contains(path),
        };
        (are_repeatable && paths.iter().zip(&found).all(is_settled)).then(|| Self {
            paths: paths.into_iter().map(|path| path.into_os_string().into_encoded_bytes()).collect(),
            found,
        })
    }

    pub(super) fn are_unchanged(&self) -> bool {
        look_at(self.paths.iter().map(|path| name_from_bytes(&path[..]).into()), |_| ()) == self.found
    }
}

/// Reads the files, and shows the text of each to `inspect`.
fn look_at(paths: impl Iterator<Item = PathBuf>, mut inspect: impl FnMut(&[u8])) -> Vec<Option<Found>> {
    let mut first_paths = BTreeMap::new();
    let look = |(index, path): (usize, PathBuf)| {
        let file = path.is_file().then(|| os::files::status(&path))??;
        let text = std::fs::read(path).ok()?;
        inspect(&text);
        let same_as = *first_paths.entry(file.identity).or_insert(index);
        Some(Found { hash: blake3::hash(&text).into(), same_as })
    };
    paths.enumerate().map(look).collect()
}

pub(super) fn is_repeatable(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    let embeds = text.split('#').skip(1).any(|directive| directive.trim_start().starts_with("embed"));
    !embeds && !UNREPEATABLE.iter().any(|word| text.contains(word))
}

/// Separates Clang's diagnostics from its list of included files. A quoted source line can look like an entry of the
/// list, so a line stays among the diagnostics unless it satisfies `is_header`. It is listed all the same, since it may
/// be a header that has just been deleted.
pub(super) fn split_messages(messages: &[u8], is_header: impl Fn(&Path) -> bool) -> (String, BTreeSet<PathBuf>) {
    let mut diagnostics = Vec::new();
    let mut read = BTreeSet::new();
    for line in messages.split_inclusive(|&byte| byte == b'\n') {
        let path = listed_path(line);
        if !path.as_deref().is_some_and(&is_header) {
            diagnostics.extend(line);
        }
        read.extend(path);
    }
    (String::from_utf8_lossy(&diagnostics).into_owned(), read)
}

fn listed_path(line: &[u8]) -> Option<PathBuf> {
    let depth = line.iter().position(|&byte| byte != b'.').filter(|&depth| depth > 0)?;
    let mut escaped = line[depth..].strip_prefix(b" ")?.strip_suffix(b"\n")?.iter().copied();
    let path =
        std::iter::from_fn(|| escaped.next().and_then(|byte| if byte == b'\\' { escaped.next() } else { Some(byte) }));
    Some(name_from_bytes(Vec::from_iter(path)).into())
}
