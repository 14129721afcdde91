//! Child processes.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};

/// Where an application has closed a standard stream, a new descriptor takes its number, and would receive whatever
/// the application still prints. A duplicate is always numbered above them.
fn above_standard_streams(fd: impl Into<OwnedFd>) -> io::Result<File> {
    fd.into().try_clone().map(File::from)
}

pub fn pipe() -> io::Result<(File, File)> {
    let (reader, writer) = io::pipe()?;
    Ok((above_standard_streams(reader)?, above_standard_streams(writer)?))
}

pub fn nameless_file() -> io::Result<File> {
    #[cfg(not(target_vendor = "apple"))]
    let file = rustix::fs::memfd_create(c"clvk", rustix::fs::MemfdFlags::CLOEXEC)?;
    #[cfg(target_vendor = "apple")]
    let file = tempfile::tempfile()?;
    above_standard_streams(file)
}

pub fn without_window(_: &mut Command) {}

pub fn with_plain_line_ends(text: Vec<u8>) -> Vec<u8> {
    text
}

pub fn become_program(command: &mut Command) -> io::Error {
    command.exec()
}

pub fn ignore_interrupts() {
    // SAFETY: ignoring a signal has no requirement.
    unsafe { libc::signal(libc::SIGINT, libc::SIG_IGN) };
}

pub fn status_in_shell(status: ExitStatus) -> u8 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8
}
