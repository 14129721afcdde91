//! Finds a Clang and an llvm-spirv of the same LLVM version. Finding them starts no process, so that a build which
//! the cache answers stays quick.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::identity::{DRIVER, FileIdentity};
use super::{Error, Result, clang};

/// The tested versions, then others that are worth trying.
const VERSIONS: &[u32] = &[15, 19, 18, 17, 20, 21, 22, 23, 24, 16, 14];

const WHAT_TO_INSTALL: &str = "Install Clang and llvm-spirv of one version (on Debian 12: `apt install clang-15 \
     llvm-spirv-15`), or set CLVK_CLANG to the path of a Clang that has llvm-spirv beside it. SPIR-V programs and \
     program binaries need neither";

#[derive(Debug)]
pub struct Toolchain {
    pub clang: PathBuf,
    pub translator: PathBuf,
    version: OnceLock<u32>,
}

impl Toolchain {
    /// A failure is not remembered, so a running program can use a toolchain that is installed later.
    pub fn get() -> Result<&'static Self> {
        static FOUND: OnceLock<Toolchain> = OnceLock::new();
        match FOUND.get() {
            Some(toolchain) => Ok(toolchain),
            None => Self::find().map(|toolchain| FOUND.get_or_init(|| toolchain)),
        }
    }

    fn find() -> Result<Self> {
        let settings = crate::settings::get();
        let chosen = |name: &str, path: Option<PathBuf>| {
            path.map(|path| {
                which::which(&path).map_err(|_| {
                    Error::Toolchain(format!(
                        "{name} is `{}`, which is not a program. {WHAT_TO_INSTALL}",
                        path.display()
                    ))
                })
            })
            .transpose()
        };
        let clang = chosen("CLVK_CLANG", settings.clang.clone())?;
        let translator = chosen("CLVK_LLVM_SPIRV", settings.llvm_spirv.clone())?;

        let shipped: Vec<_> = DRIVER.iter().filter_map(|(path, _)| Some(path.parent()?.to_owned())).collect();
        // An application that a desktop or a service starts may have little or nothing in its PATH.
        let mut system: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
        system.retain(|dir| dir.is_absolute());
        system.extend(["/usr/bin", "/usr/local/bin"].map(PathBuf::from));

        let pair = match (clang, translator) {
            (Some(clang), Some(translator)) => Some((clang, translator)),
            (Some(clang), None) => partner(&clang, "llvm-spirv", &system).map(|translator| (clang, translator)),
            (None, Some(translator)) => partner(&translator, "clang", &system).map(|clang| (clang, translator)),
            (None, None) => pair_in(&shipped).or_else(|| pair_in(&system)),
        };
        let (clang, translator) = pair.ok_or_else(|| {
            Error::Toolchain(format!(
                "building OpenCL C needs Clang and llvm-spirv, and no pair was found. {WHAT_TO_INSTALL}"
            ))
        })?;
        log::info!("compiling with {} and {}", clang.display(), translator.display());
        Ok(Self { clang, translator, version: OnceLock::new() })
    }

    /// LLVM's major version.
    pub fn version(&self) -> Result<u32> {
        if let Some(&version) = self.version.get() {
            return Ok(version);
        }
        let version = version_in_name(&self.clang).map_or_else(|| clang::ask_version(&self.clang), Ok)?;
        Ok(*self.version.get_or_init(|| version))
    }

    pub(super) fn identity(&self) -> [Option<FileIdentity>; 2] {
        [&self.clang, &self.translator].map(|path| FileIdentity::of(path))
    }
}

fn find_in(dirs: &[PathBuf], name: &str) -> Option<PathBuf> {
    dirs.iter().find_map(|dir| which::which(dir.join(name)).ok())
}

fn pair_in(dirs: &[PathBuf]) -> Option<(PathBuf, PathBuf)> {
    let suffixes = VERSIONS.iter().map(|version| format!("-{version}")).chain([String::new()]);
    suffixes.into_iter().find_map(|suffix| {
        Some((find_in(dirs, &format!("clang{suffix}"))?, find_in(dirs, &format!("llvm-spirv{suffix}"))?))
    })
}

/// The tool called `name` that goes with `tool`: one of the same version if there is one, and beside it if possible.
fn partner(tool: &Path, name: &str, system: &[PathBuf]) -> Option<PathBuf> {
    let dirs: Vec<_> = tool.parent().map(Path::to_owned).into_iter().chain(system.iter().cloned()).collect();
    let versioned = version_in_name(tool).map(|version| format!("{name}-{version}"));
    [&dirs[..1], &dirs[1..]]
        .into_iter()
        .find_map(|dirs| versioned.as_ref().and_then(|name| find_in(dirs, name)).or_else(|| find_in(dirs, name)))
}

/// The version in a name such as `clang-15` or `llvm-15/bin/clang`, of the path or of what it links to.
fn version_in_name(tool: &Path) -> Option<u32> {
    let suffix = |path: &Path| path.file_name()?.to_str()?.rsplit_once('-')?.1.parse().ok();
    suffix(tool).or_else(|| {
        let real = tool.canonicalize().ok()?;
        suffix(&real).or_else(|| suffix(real.parent()?.parent().filter(|prefix| prefix.starts_with("/usr/lib"))?))
    })
}
