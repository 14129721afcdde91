//! The shared libraries that the process has loaded, and this one among them.

use std::ops::Range;
use std::path::PathBuf;

use crate::system::libraries as system;

/// One library, or the program itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Library {
    /// From its first segment to its last.
    pub addresses: Range<usize>,
    /// The variables that have initial values.
    pub(crate) data: Vec<Range<usize>>,
}

/// They are listed only on Linux and Android, since the list serves to move their exit handlers.
pub fn loaded() -> Vec<Library> {
    system::loaded()
}

/// Runs `work`, and also returns the libraries that were loaded meanwhile.
pub fn loaded_by<T>(work: impl FnOnce() -> T) -> (T, Vec<Library>) {
    let before = loaded();
    let result = work();
    (result, loaded().into_iter().filter(|library| !before.contains(library)).collect())
}

/// The library or the program that this code is part of, with links resolved.
pub fn own_path() -> Option<PathBuf> {
    crate::files::canonical(&system::own_path()?).ok()
}

/// Keeps this library in the process even if the application unloads it, because its threads and exit handlers stay.
pub fn keep_loaded() {
    system::keep_loaded();
}

/// For a build script: the linker's options for a driver library, given `CARGO_CFG_TARGET_OS`.
pub fn link_options(target_os: &str) -> &'static [&'static str] {
    match target_os {
        // The ICD loader exports the same cl* names, and without the first option the dispatch table would lead back
        // into it. The second does what `keep_loaded` does elsewhere.
        "linux" => &["-Wl,-Bsymbolic", "-Wl,-z,nodelete"],
        // Since Android 15 a device may have pages of 16 KiB, and then loads no library that is laid out for less.
        "android" => &["-Wl,-Bsymbolic", "-Wl,-z,nodelete", "-Wl,-z,max-page-size=16384"],
        // A program records this name, which would otherwise be the path where the library was built.
        "macos" => &["-Wl,-install_name,@rpath/libclvk.dylib"],
        _ => &[],
    }
}
