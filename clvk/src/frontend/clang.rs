//! Runs Clang as a child process, inside an application that may have changed anything about its signals and standard
//! streams.
//!
//! Input and diagnostics are files in memory, so the application never gets a SIGPIPE, and one blocking read is all the
//! waiting there is.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::{FromRawFd, OwnedFd};
use std::path::Path;
use std::process::{Command, ExitStatus};

use llvm_to_spirv::MAX_BITCODE_BYTES;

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

pub(super) struct Output {
    /// What the child wrote to its standard output. For a compilation that is bitcode, or nothing if it failed.
    pub bytes: Vec<u8>,
    /// What it wrote to its standard error.
    pub messages: Vec<u8>,
    /// There is none when the application ignores SIGCHLD or reaps children itself.
    pub status: Option<ExitStatus>,
}

/// Compiles the concatenation of `text` to bitcode.
pub(super) fn compile(toolchain: &Toolchain, flags: &[OsString], text: &[&[u8]]) -> Result<Output> {
    let mut command = Command::new(&toolchain.clang);
    command.args(llvm_to_spirv::clang::FLAGS).args(PROGRAM_FLAGS);
    // These two versions otherwise pass images as plain pointers. That is translated too, but to SPIR-V that other
    // drivers are less likely to take, and asking a Clang for its version would cost a second process.
    if matches!(toolchain.version_in_name, Some(15 | 16)) {
        command.arg("-no-opaque-pointers");
    }
    command.args(flags).args(["-x", "cl", "-", "-o", "-"]);
    run(command, text)
}

/// Asks a Clang whose name does not tell for its major version.
pub(super) fn ask_version(clang: &Path) -> Result<u32> {
    let mut command = Command::new(clang);
    command.args(clang.ends_with("zig").then_some("clang")).arg("-dumpversion");
    let output = run(command, &[])?;
    let answer = String::from_utf8_lossy(&[output.bytes, output.messages].concat()).trim().to_owned();
    answer.split('.').next().and_then(|major| major.parse().ok()).ok_or_else(|| {
        Error::Toolchain(format!("{} does not seem to be Clang: for its version it says `{answer}`", clang.display()))
    })
}

fn run(command: Command, text: &[&[u8]]) -> Result<Output> {
    let program = Path::new(command.get_program()).to_owned();
    run_to_end(command, text).map_err(|error| Error::Toolchain(format!("cannot run {}: {error}", program.display())))
}

fn run_to_end(mut command: Command, text: &[&[u8]]) -> io::Result<Output> {
    let mut input = memory_file()?;
    text.iter().try_for_each(|part| input.write_all(part))?;
    input.rewind()?;
    let mut message_file = memory_file()?;
    let (reader, writer) = pipe()?;
    let mut child = command.stdin(input).stdout(writer).stderr(message_file.try_clone()?).spawn()?;
    // The command owns this process's writing end of the pipe, which must close for the reading to end.
    drop(command);

    // One byte past the limit is enough for the translation to refuse. The reader then closes, which stops the child.
    let mut bytes = Vec::new();
    let outcome = reader.take(MAX_BITCODE_BYTES as u64 + 1).read_to_end(&mut bytes);
    let status = child.wait().ok();
    outcome?;

    let mut messages = Vec::new();
    message_file.rewind()?;
    message_file.read_to_end(&mut messages)?;
    Ok(Output { bytes, messages, status })
}

/// Where an application has closed a standard stream, a new descriptor takes its number, and would receive whatever
/// the application still prints. A duplicate is always numbered above them.
fn above_standard_streams(fd: impl Into<OwnedFd>) -> io::Result<File> {
    fd.into().try_clone().map(File::from)
}

fn pipe() -> io::Result<(File, File)> {
    let (reader, writer) = io::pipe()?;
    Ok((above_standard_streams(reader)?, above_standard_streams(writer)?))
}

fn memory_file() -> io::Result<File> {
    // SAFETY: the name is a C string. The system call is used because older Android has no wrapper for it.
    let fd = unsafe { libc::syscall(libc::SYS_memfd_create, c"clvk".as_ptr(), libc::MFD_CLOEXEC) };
    if fd < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, so nothing else owns it.
    above_standard_streams(unsafe { OwnedFd::from_raw_fd(fd as i32) })
}
