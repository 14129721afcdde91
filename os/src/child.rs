//! Runs another program, from inside an application that may have changed anything about its signals and standard
//! streams.
//!
//! The child's input and messages are files in memory, so the application never gets a SIGPIPE, and one blocking read
//! is all the waiting there is.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};

pub struct Output {
    /// What the child wrote to its standard output.
    pub bytes: Vec<u8>,
    /// What it wrote to its standard error.
    pub messages: Vec<u8>,
    /// There is none when the application ignores SIGCHLD or reaps children itself.
    pub status: Option<ExitStatus>,
}

/// Gives `command` the concatenation of `input`, calls `meanwhile`, and waits for the child. One that writes more than
/// `max_bytes` to its standard output is cut off there.
pub fn run(mut command: Command, input: &[&[u8]], max_bytes: usize, meanwhile: impl FnOnce()) -> io::Result<Output> {
    let mut input_file = memory_file()?;
    input.iter().try_for_each(|part| input_file.write_all(part))?;
    input_file.rewind()?;
    let mut message_file = memory_file()?;
    let (reader, writer) = pipe()?;
    let mut child = command.stdin(input_file).stdout(writer).stderr(message_file.try_clone()?).spawn()?;
    // The command owns this process's writing end of the pipe, which must close for the reading to end.
    drop(command);
    meanwhile();

    // The reader closes before the wait, which stops a child that is still writing.
    let mut bytes = Vec::new();
    let outcome = reader.take(max_bytes as u64).read_to_end(&mut bytes);
    let status = child.wait().ok();
    outcome?;

    let mut messages = Vec::new();
    message_file.rewind()?;
    message_file.read_to_end(&mut messages)?;
    Ok(Output { bytes, messages, status })
}

/// Turns this process into `command`. It returns only if that fails.
pub fn become_program(command: &mut Command) -> io::Error {
    command.exec()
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
    above_standard_streams(rustix::fs::memfd_create(c"clvk", rustix::fs::MemfdFlags::CLOEXEC)?)
}

/// Runs a program to its end, and returns its status as a shell gives it. Meanwhile an interrupt from the terminal
/// reaches the program, and leaves this process to report.
pub fn in_foreground(command: &mut Command) -> io::Result<u8> {
    let mut child = command.spawn()?;
    // SAFETY: ignoring a signal has no requirement.
    unsafe { libc::signal(libc::SIGINT, libc::SIG_IGN) };
    let status = child.wait()?;
    Ok(status.code().unwrap_or_else(|| 128 + std::os::unix::process::ExitStatusExt::signal(&status).unwrap_or(0)) as u8)
}
