//! Child processes.

use std::io;
pub use std::io::pipe;
use std::os::windows::process::CommandExt;
use std::process::{Command, ExitStatus};

pub use tempfile::tempfile as nameless_file;
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

/// A console program that a graphical one starts would otherwise open a window.
pub fn without_window(command: &mut Command) {
    command.creation_flags(CREATE_NO_WINDOW);
}

pub fn with_plain_line_ends(text: Vec<u8>) -> Vec<u8> {
    let is_kept = |&index: &usize| !text[index..].starts_with(b"\r\n");
    (0..text.len()).filter(is_kept).map(|index| text[index]).collect()
}

pub fn become_program(command: &mut Command) -> io::Error {
    match command.spawn().inspect(|_| ignore_interrupts()).and_then(|mut child| child.wait()) {
        Ok(status) => std::process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    }
}

/// Children that are started later inherit this.
pub fn ignore_interrupts() {
    // SAFETY: with no handler, the call only sets a flag of the process.
    unsafe { SetConsoleCtrlHandler(None, 1) };
}

/// A crash's code has 32 bits, whose lowest 8 may be zero.
pub fn status_in_shell(status: ExitStatus) -> u8 {
    status.code().and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX)
}
