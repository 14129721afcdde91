//! The places of Linux, macOS and Android.

use std::path::{Path, PathBuf};

use crate::places::Names;

const IS_APPLE: bool = cfg!(target_vendor = "apple");
const IS_ANDROID: bool = cfg!(target_os = "android");

pub const NAMES: Names = if IS_APPLE {
    MACOS
} else if IS_ANDROID {
    ANDROID
} else {
    LINUX
};

const LINUX: Names = Names {
    vulkan: &["libvulkan.so.1"],
    opencl: &["libOpenCL.so.1"],
    egl: "libEGL.so.1",
    nvml: "libnvidia-ml.so.1",
    bundled_clang: None,
    getting_clang: "on Debian 12: `apt install clang-15`; elsewhere the package is `clang`",
    getting_vulkan: "Install the GPU's Vulkan driver or, to run on the CPU, lavapipe (on Debian: \
                     `apt install mesa-vulkan-drivers`)",
    getting_opencl: "On Debian: `apt install ocl-icd-libopencl1`",
};

/// The dynamic linker does not search Homebrew's folders. MoltenVK also serves with no Vulkan loader.
const MACOS: Names = Names {
    vulkan: &[
        "libvulkan.1.dylib",
        "/opt/homebrew/lib/libvulkan.1.dylib",
        "/usr/local/lib/libvulkan.1.dylib",
        "libMoltenVK.dylib",
        "/opt/homebrew/lib/libMoltenVK.dylib",
        "/usr/local/lib/libMoltenVK.dylib",
    ],
    opencl: &[
        "libOpenCL.1.dylib",
        "/opt/homebrew/opt/opencl-icd-loader/lib/libOpenCL.1.dylib",
        "/usr/local/opt/opencl-icd-loader/lib/libOpenCL.1.dylib",
    ],
    egl: "libEGL.dylib",
    getting_clang: "`brew install llvm`",
    getting_vulkan: "Install MoltenVK (`brew install vulkan-loader molten-vk`) or KosmicKrisp",
    getting_opencl: "`brew install opencl-icd-loader` gets a loader",
    ..LINUX
};

/// The numbered names are Termux's.
const ANDROID: Names = Names {
    vulkan: &["libvulkan.so.1", "libvulkan.so"],
    opencl: &["libOpenCL.so"],
    egl: "libEGL.so",
    // An application may run only the programs in its library folder, and only files named so are put there.
    bundled_clang: Some("libclvk_clang.so"),
    getting_clang: "in Termux: `pkg install clang`; an application brings its own as libclvk_clang.so",
    getting_vulkan: "The device needs Vulkan 1.1 (in Termux: `pkg install vulkan-loader-android`)",
    getting_opencl: "In Termux: `pkg install ocl-icd`",
    ..LINUX
};

pub fn clang_folders(in_path: Vec<PathBuf>) -> Vec<PathBuf> {
    // Homebrew keeps LLVM out of `PATH`, where Apple's own fork of Clang would be found.
    let homebrew = ["/opt/homebrew/opt/llvm/bin", "/usr/local/opt/llvm/bin"].into_iter().filter(|_| IS_APPLE);
    homebrew.map(PathBuf::from).chain(in_path).chain(["/usr/bin", "/usr/local/bin"].map(PathBuf::from)).collect()
}

pub fn cache_folder() -> Option<PathBuf> {
    // Unlike `dirs`, programs from the world of Unix follow this variable on macOS too.
    let chosen = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    chosen.or_else(android_application_cache).or_else(dirs::cache_dir)
}

pub fn temporary_folder() -> PathBuf {
    android_application_cache().unwrap_or_else(std::env::temp_dir)
}

/// What `Context.getCacheDir` would give. A program in Termux is no application's process, and gets none.
fn android_application_cache() -> Option<PathBuf> {
    let command_line = IS_ANDROID.then(|| std::fs::read_to_string("/proc/self/cmdline").ok())??;
    // SAFETY: `getuid` has no preconditions.
    cache_of_package(&command_line, unsafe { libc::getuid() }).filter(|folder| folder.is_dir())
}

/// An application's process is named `PACKAGE` or `PACKAGE:PART`, and each of the device's users has 100,000 ids.
fn cache_of_package(command_line: &str, id: u32) -> Option<PathBuf> {
    let package = command_line.split(['\0', ':']).next().filter(|name| name.contains('.') && !name.contains('/'))?;
    Some(Path::new("/data/user").join((id / 100_000).to_string()).join(package).join("cache"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_android_application_has_its_own_cache() {
        let folder = |line, id| cache_of_package(line, id).map(|folder| folder.display().to_string());
        assert_eq!(folder("org.example.app\0\0", 10_123).unwrap(), "/data/user/0/org.example.app/cache");
        assert_eq!(folder("org.example.app:gpu\0", 1_010_123).unwrap(), "/data/user/10/org.example.app/cache");
        assert_eq!([folder("./a.out\0", 10_123), folder("clinfo\0-l\0", 10_123)], [None, None]);
    }
}
