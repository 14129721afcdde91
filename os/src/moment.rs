//! Tells whether what a path leads to has changed since a moment, by the file system's own records.
//!
//! It goes by the time of a file's last status change. Unlike the time of modification, that cannot be set, and `mv`,
//! `rsync` and package managers do not keep it.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// As many links as Linux follows in one path.
const MAX_LINKS: u32 = 40;

/// Seconds and nanoseconds of the real-time clock.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(i64, i64);

impl Moment {
    pub fn now() -> Self {
        Self::on(libc::CLOCK_REALTIME)
    }

    #[allow(clippy::useless_conversion, reason = "the fields are narrower on 32-bit systems")]
    fn on(clock: libc::clockid_t) -> Self {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is valid to write.
        unsafe { libc::clock_gettime(clock, &mut time) };
        Self(time.tv_sec.into(), time.tv_nsec.into())
    }

    /// Files are stamped by a clock that lags by up to a few milliseconds. After this, any change is stamped later
    /// than this moment.
    pub fn await_file_clock(self) {
        // The second test ends the wait if the clock has been set back.
        while Self::on(libc::CLOCK_REALTIME_COARSE) < self && self <= Self::now() {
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
            let entry = next.symlink_metadata().ok()?;
            // A folder's own time also moves when files come and go in it. One that was put in place has changed its
            // parent as well.
            let is_name = matches!(component, std::path::Component::Normal(_));
            if is_name && self.precedes(&entry) && (!entry.is_dir() || self.precedes(&place.metadata().ok()?)) {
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

    fn precedes(self, entry: &Metadata) -> bool {
        // Some file systems keep only whole seconds, and FAT only even ones.
        let rounded_off = if entry.ctime_nsec() == 0 { 2 } else { 0 };
        self <= Self(entry.ctime() + rounded_off, entry.ctime_nsec())
    }
}

#[cfg(test)]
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
