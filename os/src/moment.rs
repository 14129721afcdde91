//! Tells whether what a path leads to has changed since a moment, by the file system's own records.
//!
//! It goes by the time of a file's last status change. Unlike the time of modification, that cannot be set, and `mv`,
//! `rsync` and package managers do not keep it.

use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::system::{clock, files};

/// As many links as Linux follows in one path.
const MAX_LINKS: u32 = 40;

/// Nanoseconds since 1970.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(u64);

impl Moment {
    pub fn now() -> Self {
        Self(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64)
    }

    /// Files are stamped by a clock that lags by up to a few milliseconds. After this, any change is stamped later
    /// than this moment.
    pub fn await_file_clock(self) {
        // The second test ends the wait if the clock has been set back.
        while clock::file_time() < self.0 && self <= Self::now() {
            std::thread::sleep(Duration::from_micros(200));
        }
    }

    /// Whether the file, or a link or a folder on the way to it, may have changed at this moment or later.
    pub fn precedes_change_of(self, path: &Path) -> bool {
        self.resolve(PathBuf::from("."), path, &mut 0).is_none()
    }

    /// Follows `path` from the folder `place`, as the system does. `None` at anything that has changed.
    fn resolve(self, mut place: PathBuf, path: &Path, links: &mut u32) -> Option<PathBuf> {
        for component in path.components() {
            let next = place.join(component);
            // A drive's name alone is not a folder.
            if matches!(component, Component::Prefix(_)) {
                place = next;
                continue;
            }
            let entry = next.symlink_metadata().ok()?;
            // A folder's own time also moves when files come and go in it. One that was put in place has changed its
            // parent as well.
            let is_name = matches!(component, Component::Normal(_));
            if is_name && self.precedes(&next)? && (!entry.is_dir() || self.precedes(&place)?) {
                return None;
            }
            if entry.is_symlink() {
                *links = Some(*links + 1).filter(|&count| count <= MAX_LINKS)?;
                place = self.resolve(place, &next.read_link().ok()?, links)?;
            } else {
                place = next;
            }
        }
        Some(place)
    }

    /// Whether this file, folder or link itself has changed since.
    fn precedes(self, path: &Path) -> Option<bool> {
        const SECOND: u64 = 1_000_000_000;
        let changed = files::status(path, false)?.changed;
        // Some file systems keep only whole seconds, and FAT only even ones.
        let rounded_off = if changed.is_multiple_of(SECOND) { 2 * SECOND } else { 0 };
        Some(self.0 <= changed.saturating_add(rounded_off))
    }
}

// Making links takes special rights on Windows.
#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn sees_each_way_of_replacing_a_file() {
        // `current` leads to `stable`, which leads to the folder `one`.
        let changes: [(&str, &str); 4] =
            [("two/h", "one/h"), ("other", "current"), ("other", "stable"), ("two", "one")];
        for (from, to) in changes {
            let root = tempfile::tempdir().unwrap();
            let at = |name| root.path().join(name);
            for folder in ["one", "two"] {
                fs::create_dir(at(folder)).unwrap();
                fs::write(at(folder).join("h"), folder).unwrap();
            }
            for (target, link) in [("one", "stable"), ("stable", "current"), ("two", "other")] {
                symlink(target, at(link)).unwrap();
            }
            let started = Moment::now();
            started.await_file_clock();
            fs::write(at("one/unrelated"), "").unwrap();
            assert!(!started.precedes_change_of(&at("current/h")));
            if at(to).is_dir() && !at(to).is_symlink() {
                fs::rename(at(to), at("old")).unwrap();
            }
            fs::rename(at(from), at(to)).unwrap();
            assert_eq!(fs::read(at("current/h")).unwrap(), b"two");
            assert!(started.precedes_change_of(&at("current/h")), "{from} to {to}");
        }
    }
}
