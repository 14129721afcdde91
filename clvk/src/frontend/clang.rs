//! Runs Clang as a child process.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use llvm_to_spirv::MAX_BITCODE_BYTES;
use os::child::Output;

use super::{Error, Result, Toolchain};

/// What a program needs besides the flags that make Clang's output readable.
const PROGRAM_FLAGS: &[&str] = &[
    "-cl-kernel-arg-info",
    "-ffp-contract=on",
    "-debug-info-kind=line-tables-only",
    // Without it, Clang shortens the names of files by the current folder, on which a cached result must not depend.
    "-fdebug-compilation-dir=.",
    "-ferror-limit",
    "50",
];

/// Compiles the concatenation of `text` to bitcode, unless `flags` ask for another output. `meanwhile` is called
/// while Clang runs.
pub(super) fn compile(
    toolchain: &Toolchain,
    flags: &[OsString],
    text: &[&[u8]],
    meanwhile: &dyn Fn(),
) -> Result<Output> {
    let mut command = Command::new(&toolchain.clang);
    command.args(llvm_to_spirv::clang::FLAGS).args(PROGRAM_FLAGS);
    // These two versions otherwise pass images as plain pointers. That is translated too, but to SPIR-V that other
    // drivers are less likely to take, and asking a Clang for its version would cost a second process.
    if matches!(toolchain.version_in_name, Some(15 | 16)) {
        command.arg("-no-opaque-pointers");
    }
    command.args(flags).args(["-x", "cl", "-", "-o", "-"]);
    run(command, text, || {
        // The link that follows needs it.
        spirv_lowering::load_library();
        meanwhile();
    })
}

/// Asks a Clang whose name does not tell for its major version.
pub(super) fn ask_version(clang: &Path) -> Result<u32> {
    let mut command = Command::new(clang);
    command.args(llvm_to_spirv::clang::driver_subcommand(clang)).arg("-dumpversion");
    let output = run(command, &[], || ())?;
    let answer = String::from_utf8_lossy(&[output.bytes, output.messages].concat()).trim().to_owned();
    answer.split('.').next().and_then(|major| major.parse().ok()).ok_or_else(|| {
        Error::Toolchain(format!("{} does not seem to be Clang: for its version it says `{answer}`", clang.display()))
    })
}

fn run(command: Command, text: &[&[u8]], meanwhile: impl FnOnce()) -> Result<Output> {
    let program = Path::new(command.get_program()).to_owned();
    // One byte past the limit is enough for the translation to refuse.
    os::child::run(command, text, MAX_BITCODE_BYTES + 1, meanwhile)
        .map_err(|error| Error::Toolchain(format!("cannot run {}: {error}", program.display())))
}
