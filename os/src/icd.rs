//! How the system's OpenCL loader is told of an installable client driver.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Command;

use crate::system::icd as system;

/// The names by which the system's own loader may open.
pub fn loader() -> Vec<OsString> {
    system::loader()
}

/// The file or the registry key that [`register`] writes to.
pub fn place() -> String {
    system::place()
}

/// Offers the driver to every program. This takes an administrator's rights.
pub fn register(library: &Path) -> io::Result<()> {
    system::register(library)
}

/// Takes back what [`register`] did for this library. False if it was not registered.
pub fn unregister(library: &Path) -> io::Result<bool> {
    system::unregister(library)
}

/// What registers the library, if anything does.
pub fn registration(library: &Path) -> Option<String> {
    system::registration(library)
}

/// Gives the program that `command` starts, and its children, this driver alone. It takes no special rights.
pub fn choose_for(command: &mut Command, library: &Path) -> io::Result<()> {
    system::choose_for(command, library)
}
