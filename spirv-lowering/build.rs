//! Compiles the builtin library, `library/*.cl`, and puts it in `OUT_DIR` as OpenCL SPIR-V.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use llvm_to_spirv::{Options, clang};

fn main() -> ExitCode {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    match compile_library(&out) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("{message}");
            ExitCode::FAILURE
        }
    }
}

/// `CLVK_CLANG`, or else the first Clang that the driver would find. A plain `clang` may be too old, so numbered ones
/// come before it.
fn find_clang() -> Result<PathBuf, String> {
    println!("cargo::rerun-if-env-changed=CLVK_CLANG");
    let folders = os::places::clang_folders();
    let names = match env::var_os("CLVK_CLANG").filter(|name| !name.is_empty()) {
        Some(name) => vec![PathBuf::from(name)],
        None => clang::names().flat_map(|name| folders.iter().map(move |folder| folder.join(&name))).collect(),
    };
    names.iter().find_map(|name| which::which(name).ok()).ok_or_else(|| {
        let cure = os::places::NAMES.getting_clang;
        format!(
            "The builtin library needs Clang 15 or later ({cure}), as clang or clang-N in PATH, or named by CLVK_CLANG."
        )
    })
}

fn compile_library(out: &Path) -> Result<(), String> {
    println!("cargo::rerun-if-changed=library");
    let (source, bitcode) = (out.join("library.cl"), out.join("library.bc"));
    let includes = include_all(Path::new("library")).map_err(|error| format!("cannot list library/: {error}"))?;
    write(&source, [clang::HEADER, &includes].concat().as_bytes())?;

    let clang = find_clang()?;
    println!("cargo::rerun-if-changed={}", clang.display());
    let mut command = Command::new(clang);
    command.args(clang::FLAGS).args(["-cl-std=CL3.0", "-cl-ext=+all", "-ffp-contract=off", "-I", "library"]);
    // Not -Werror: a warning that a newer Clang adds must not stop anyone's build.
    command.args(["-Wall", "-Wdouble-promotion", "-Werror=double-promotion"]);
    // The library joins conditions with `|` where it wants no branch.
    command.arg("-Wno-bitwise-instead-of-logical");
    run(command.args(["-x", "cl"]).arg(&source).arg("-o").arg(&bitcode))?;

    let bitcode = fs::read(&bitcode).map_err(|error| format!("cannot read {}: {error}", bitcode.display()))?;
    let library =
        llvm_to_spirv::translate(&bitcode, Options { has_doubles: true }).map_err(|error| error.to_string())?;
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&library.words);
    println!("cargo::rustc-env=CLVK_LIBRARY_HASH={hash:016x}");
    write(&out.join("library.spv"), &library.words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
}

fn write(path: &Path, bytes: &[u8]) -> Result<(), String> {
    fs::write(path, bytes).map_err(|error| format!("cannot write {}: {error}", path.display()))
}

/// The text of one translation unit that includes every `.cl` file of `folder`, in a fixed order.
fn include_all(folder: &Path) -> std::io::Result<String> {
    let mut lines = Vec::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        if Path::new(&name).extension().is_some_and(|extension| extension == "cl") {
            lines.push(format!("#include <{}>\n", name.display()));
        }
    }
    lines.sort();
    Ok(lines.concat())
}

fn run(command: &mut Command) -> Result<(), String> {
    let output = command.output().map_err(|error| format!("cannot run {command:?}: {error}"))?;
    let messages = String::from_utf8_lossy(&output.stderr);
    if !output.status.success() {
        return Err(format!("{messages}{command:?} failed: {}. It must be Clang 15 or later.", output.status));
    }
    for line in messages.lines() {
        println!("cargo::warning={line}");
    }
    Ok(())
}
