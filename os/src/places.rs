//! Where each system keeps the libraries, programs and folders that the driver needs, and how its users get them.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::PathBuf;

use crate::system::places as system;

/// The names of libraries, and advice for messages. Each list is in the order in which it is to be tried.
pub struct Names {
    pub vulkan: &'static [&'static str],
    pub opencl: &'static [&'static str],
    pub egl: &'static str,
    /// NVIDIA's management library.
    pub nvml: &'static str,
    /// What Clang may be called beside the driver, besides its usual names.
    pub bundled_clang: Option<&'static str>,
    pub getting_clang: &'static str,
    pub getting_vulkan: &'static str,
    pub getting_opencl: &'static str,
}

pub const NAMES: Names = system::NAMES;

/// The file that Cargo makes of a library, such as `libclvk.so` or `clvk.dll`.
pub fn library_file(name: &str) -> String {
    format!("{DLL_PREFIX}{name}{DLL_SUFFIX}")
}

/// The first of several libraries that opens, or else the error for the first.
pub fn open_first<N, T, E>(names: &[N], open: impl Fn(&N) -> Result<T, E>) -> Result<T, E> {
    open(&names[0]).or_else(|error| names[1..].iter().find_map(|name| open(name).ok()).ok_or(error))
}

/// The folders in which to look for Clang, best first: those of `PATH`, and those where its installers put it. An
/// application that a desktop or a service starts may have little or nothing in its `PATH`.
pub fn clang_folders() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    system::clang_folders(std::env::split_paths(&path).filter(|folder| folder.is_absolute()).collect())
}

/// The folder for the caches of the user, or on Android of the application.
pub fn cache_folder() -> Option<PathBuf> {
    system::cache_folder()
}

pub fn temporary_folder() -> PathBuf {
    system::temporary_folder()
}
