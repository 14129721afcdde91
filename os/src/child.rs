//! Runs another program, from inside an application that may have changed anything about its signals and standard
//! streams.
//!
//! The child's input and messages are nameless files, so the application never gets a SIGPIPE, and one blocking read
//! is all the waiting there is.

use std::io::{self, Read, Seek, Write};
use std::process::{Command, ExitStatus};

use crate::system::child::{self as system, nameless_file, pipe};

pub struct Output {
    /// What the child wrote to its standard output.
    pub bytes: Vec<u8>,
    /// What it wrote to its standard error, with lines that end in `\n`.
    pub messages: Vec<u8>,
    /// There is none when the application ignores SIGCHLD or reaps children itself.
    pub status: Option<ExitStatus>,
}

/// Gives `command` the concatenation of `input`, calls `meanwhile`, and waits for the child. One that writes more than
/// `max_bytes` to its standard output is cut off there.
pub fn run(mut command: Command, input: &[&[u8]], max_bytes: usize, meanwhile: impl FnOnce()) -> io::Result<Output> {
    let mut input_file = nameless_file()?;
    input.iter().try_for_each(|part| input_file.write_all(part))?;
    input_file.rewind()?;
    let mut message_file = nameless_file()?;
    let (reader, writer) = pipe()?;
    system::without_window(&mut command);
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
    Ok(Output { bytes, messages: system::with_plain_line_ends(messages), status })
}

/// Turns this process into `command`, or where the system cannot, runs it and exits with its status. It returns only
/// if that fails.
pub fn become_program(command: &mut Command) -> io::Error {
    system::become_program(command)
}

/// Runs a program to its end, and returns its status as a shell gives it. Meanwhile an interrupt from the terminal
/// reaches the program, and leaves this process to report.
pub fn in_foreground(command: &mut Command) -> io::Result<u8> {
    let mut child = command.spawn()?;
    system::ignore_interrupts();
    Ok(system::status_in_shell(child.wait()?))
}
