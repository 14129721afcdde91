//! Runs a program that may crash, hang or print without end.

use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use tempfile::NamedTempFile;

/// A driver's compiler that loops can print gigabytes.
const MAX_OUTPUT_BYTES: u64 = 64 << 20;

#[derive(Debug)]
pub struct Output {
    /// `None` if the process was killed for passing a limit.
    pub status: Option<ExitStatus>,
    /// Its lines end in `\n` on every system.
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }

    /// How the process ended, in words.
    pub fn ending(&self) -> String {
        self.status.map_or("stopped at its limit of time or output".into(), |status| status.to_string())
    }

    #[track_caller]
    pub fn expect_success(self) -> Self {
        assert!(self.succeeded(), "the child process failed: {}\n{}\n{}", self.ending(), self.stdout, self.stderr);
        self
    }
}

/// Runs a command to its end, or kills it once it has run for `limit` or printed far too much.
pub fn try_run_with_limit(command: &mut Command, limit: Duration) -> io::Result<Output> {
    // Files, unlike pipes, never fill and are not held open by grandchildren.
    let (stdout, stderr) = (NamedTempFile::new()?, NamedTempFile::new()?);
    let mut child = command.stdin(Stdio::null()).stdout(stdout.reopen()?).stderr(stderr.reopen()?).spawn()?;
    let is_full = |file: &NamedTempFile| file.as_file().metadata().is_ok_and(|file| file.len() > MAX_OUTPUT_BYTES);
    let start = Instant::now();
    while child.try_wait()?.is_none() && start.elapsed() < limit && !is_full(&stdout) && !is_full(&stderr) {
        thread::sleep(Duration::from_millis(5));
    }
    let status = child.try_wait()?;
    // Killing a child that has already ended does nothing.
    child.kill()?;
    child.wait()?;
    let read = |file| fs::read(file).map(|bytes| String::from_utf8_lossy(&bytes).replace("\r\n", "\n"));
    Ok(Output { status, stdout: read(&stdout)?, stderr: read(&stderr)? })
}
