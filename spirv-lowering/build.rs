//! Puts the two builtin libraries in `OUT_DIR` as OpenCL SPIR-V: `library.spv`, compiled from `library/*.cl`, and
//! `libclc.spv`, copied from the system.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

const LLVM_VERSIONS: [u32; 2] = [15, 19];
const LIBCLC_FOLDERS: [&str; 4] = ["/usr/lib/clc", "/usr/lib64/clc", "/usr/share/clc", "/usr/local/share/clc"];
const LIBCLC_FILE: &str = "spirv64-mesa3d-.spv";

fn main() -> ExitCode {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    match compile_library(&out).and_then(|()| copy_libclc(&out)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("{message}");
            ExitCode::FAILURE
        }
    }
}

struct Toolchain {
    version: u32,
    clang: PathBuf,
    translator: PathBuf,
}

fn find_toolchain() -> Result<Toolchain, String> {
    let pair = |version| {
        let clang = which::which(format!("clang-{version}")).ok()?;
        let translator = which::which(format!("llvm-spirv-{version}")).ok()?;
        Some(Toolchain { version, clang, translator })
    };
    LLVM_VERSIONS.into_iter().find_map(pair).ok_or_else(|| {
        "The builtin library needs clang-15 and llvm-spirv-15, or clang-19 and llvm-spirv-19, on PATH.\n\
         On Debian 12: sudo apt-get install clang-15 llvm-spirv-15"
            .into()
    })
}

fn compile_library(out: &Path) -> Result<(), String> {
    println!("cargo::rerun-if-changed=library");
    let toolchain = find_toolchain()?;
    let (source, bitcode) = (out.join("library.cl"), out.join("library.bc"));
    let includes = include_all(Path::new("library")).map_err(|error| format!("cannot list library/: {error}"))?;
    fs::write(&source, includes).map_err(|error| format!("cannot write {}: {error}", source.display()))?;

    // LLVM's optimiser makes code that the translator cannot express, and -O0 drops the bodies of inline functions.
    let mut clang = Command::new(toolchain.clang);
    clang.args(["-cc1", "-triple", "spir64", "-emit-llvm-bc", "-O1", "-disable-llvm-passes"]);
    clang.args(["-disable-lifetime-markers", "-finclude-default-header", "-fdeclare-opencl-builtins"]);
    clang.args(["-cl-std=CL3.0", "-cl-ext=+all", "-ffp-contract=off", "-funroll-loops", "-I", "library"]);
    clang.args(["-Wall", "-Wdouble-promotion", "-Werror"]);
    if toolchain.version == 15 {
        clang.arg("-no-opaque-pointers");
    }
    run(clang.args(["-x", "cl"]).arg(&source).arg("-o").arg(&bitcode))?;

    let mut translator = Command::new(toolchain.translator);
    translator.arg("--spirv-max-version=1.4");
    run(translator.arg(&bitcode).arg("-o").arg(out.join("library.spv")))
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
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("{command:?} failed: {status}")),
        Err(error) => Err(format!("cannot run {command:?}: {error}")),
    }
}

fn copy_libclc(out: &Path) -> Result<(), String> {
    println!("cargo::rerun-if-env-changed=CLVK_LIBCLC");
    let installed = || LIBCLC_FOLDERS.iter().map(|folder| Path::new(folder).join(LIBCLC_FILE)).find(|p| p.is_file());
    let path = env::var_os("CLVK_LIBCLC").map(PathBuf::from).or_else(installed).ok_or_else(|| {
        format!(
            "The builtin library needs libclc's {LIBCLC_FILE}.\n\
             On Debian 12: sudo apt-get install libclc-15\n\
             Elsewhere, set CLVK_LIBCLC to the file's path."
        )
    })?;
    println!("cargo::rerun-if-changed={}", path.display());
    // Not fs::copy: it would carry over a read-only mode, and the next build could not replace the file.
    fs::read(&path)
        .and_then(|bytes| fs::write(out.join("libclc.spv"), bytes))
        .map_err(|error| format!("cannot copy {}: {error}", path.display()))
}
