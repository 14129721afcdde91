//! Finds Clang. That starts no process, so that a build which the cache answers stays quick.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use os::places::{self, NAMES};

use super::{Error, Result, clang};

#[derive(Debug)]
pub struct Toolchain {
    pub clang: PathBuf,
    /// The major version, if the file's name or folder tells it.
    pub(super) version_in_name: Option<u32>,
}

impl Toolchain {
    /// A failure is not remembered, so a running program can use a Clang that is installed later.
    pub fn get() -> Result<&'static Self> {
        static FOUND: OnceLock<Toolchain> = OnceLock::new();
        match FOUND.get() {
            Some(toolchain) => Ok(toolchain),
            None => Self::find().map(|toolchain| FOUND.get_or_init(|| toolchain)),
        }
    }

    fn find() -> Result<Self> {
        let clang = match &crate::settings::get().clang {
            Some(path) => {
                which::which(path).map_err(|_| format!("CLVK_CLANG is `{}`, which is not a program", path.display()))
            }
            None => search().ok_or_else(|| "building OpenCL C needs Clang, and none was found".to_owned()),
        };
        let clang = clang.map_err(|cause| {
            Error::Toolchain(format!(
                "{cause}. Install Clang 15 or later ({}), or set CLVK_CLANG to its path. SPIR-V programs and program \
                 binaries do not need it",
                NAMES.getting_clang
            ))
        })?;
        log::info!("compiling with {}", clang.display());
        Ok(Self { version_in_name: version_in_name(&clang), clang })
    }

    /// LLVM's major version. This may start a process, and builds do not need it.
    pub fn version(&self) -> Result<u32> {
        self.version_in_name.map_or_else(|| clang::ask_version(&self.clang), Ok)
    }

    /// The path is left out, so that machines which mount one installation in different places share cache entries.
    pub(super) fn identity(&self) -> Option<impl serde::Serialize> {
        os::files::status(&self.clang).map(|file| (file.bytes, file.changed))
    }
}

/// The best Clang in the first folder that has one which is not known to be too old.
fn search() -> Option<PathBuf> {
    let own_dir = os::libraries::own_path().and_then(|path| Some(path.parent()?.to_owned()));
    let bundled = own_dir.as_ref().zip(NAMES.bundled_clang).map(|(dir, name)| dir.join(name));
    let dirs: Vec<_> = own_dir.iter().cloned().chain(places::clang_folders()).filter(|dir| dir.is_dir()).collect();
    let usual = dirs.iter().flat_map(|dir| llvm_to_spirv::clang::names().map(|name| dir.join(name + EXE_SUFFIX)));
    // The wheel's `clang` extra installs Zig in a folder beside the driver's. Zig is Clang when given Clang's options.
    let zig = own_dir.map(|dir| dir.with_file_name("ziglang").join(format!("zig{EXE_SUFFIX}")));
    let candidates = bundled.into_iter().chain(usual).chain(zig);
    let mut programs = candidates.filter(|path| path.exists()).filter_map(|path| which::which(path).ok());
    programs.find(|path| version_in_name(path).is_none_or(|version| version >= llvm_to_spirv::clang::OLDEST_VERSION))
}

/// The version in a name such as `clang-15` or `llvm-15/bin/clang`, of the path or of what it links to.
fn version_in_name(tool: &Path) -> Option<u32> {
    let suffix =
        |path: &Path| path.file_name()?.to_str()?.trim_end_matches(EXE_SUFFIX).rsplit_once('-')?.1.parse().ok();
    suffix(tool).or_else(|| {
        let real = tool.canonicalize().ok()?;
        suffix(&real).or_else(|| suffix(real.parent()?.parent().filter(|prefix| prefix.starts_with("/usr/lib"))?))
    })
}
