//! The places of Windows.

use std::env;
pub use std::env::temp_dir as temporary_folder;
use std::path::PathBuf;

use crate::places::Names;

pub const NAMES: Names = Names {
    vulkan: &["vulkan-1.dll"],
    opencl: &["OpenCL.dll"],
    // ANGLE's.
    egl: "libEGL.dll",
    nvml: "nvml.dll",
    bundled_clang: None,
    getting_clang: "`winget install LLVM.LLVM`",
    getting_vulkan: "Install the GPU's own driver, which includes Vulkan",
    getting_opencl: "`clvk run -- PROGRAM` needs no loader",
};

pub fn clang_folders(mut folders: Vec<PathBuf>) -> Vec<PathBuf> {
    // LLVM's own installer, which leaves `PATH` alone by default, and Scoop.
    let installers = [("ProgramFiles", r"LLVM\bin"), ("USERPROFILE", r"scoop\apps\llvm\current\bin")];
    folders.extend(installers.iter().filter_map(|(base, rest)| Some(PathBuf::from(env::var_os(base)?).join(rest))));

    // Visual Studio's optional one is under `Microsoft Visual Studio\RELEASE\EDITION`.
    let inside = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let bases = ["ProgramFiles", "ProgramFiles(x86)"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let editions = bases.map(|base| base.join("Microsoft Visual Studio")).flat_map(inside).flat_map(inside);
    let tools = if cfg!(target_arch = "aarch64") { r"VC\Tools\Llvm\ARM64\bin" } else { r"VC\Tools\Llvm\x64\bin" };
    folders.extend(editions.map(|edition| edition.join(tools)));
    folders
}

pub fn cache_folder() -> Option<PathBuf> {
    env::var_os("LOCALAPPDATA").map(PathBuf::from).filter(|folder| folder.is_absolute()).or_else(dirs::cache_dir)
}
