//! Runs part of a test in a process of its own, for settings that the driver reads once and for output to capture.

use std::cell::Cell;
use std::fs::{self, File};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use crate::Sandbox;

const BODY: &str = "CLVK_TEST_BODY";
/// Parts the test runner's output from the body's.
const MARK: &str = "--- child ---\n";
/// Newer validation layers announce their log file on standard output.
const LAYER_BANNER: &str = "Validation Layer Info - Logging";
const LIMIT: Duration = Duration::from_secs(300);

thread_local!(static BODIES: Cell<usize> = const { Cell::new(0) });

#[derive(Debug)]
pub struct Output {
    /// `None` if the process was killed for running past its limit.
    pub status: Option<ExitStatus>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }

    /// How the process ended, in words.
    pub fn ending(&self) -> String {
        self.status.map_or("ran past its time limit".into(), |status| status.to_string())
    }

    #[track_caller]
    pub fn expect_success(self) -> Self {
        assert!(self.succeeded(), "the child process failed: {}\n{}\n{}", self.ending(), self.stdout, self.stderr);
        self
    }
}

/// Runs a command to its end, or kills it at the limit.
pub fn run_with_limit(command: &mut Command, limit: Duration) -> Output {
    // Files, unlike pipes, never fill and are not held open by grandchildren.
    let files = [(); 2].map(|()| tempfile::NamedTempFile::new().expect("making a temporary file"));
    let [stdout, stderr]: [File; 2] = files.each_ref().map(|file| file.reopen().expect("opening a temporary file"));
    let spawned = command.stdin(Stdio::null()).stdout(stdout).stderr(stderr).spawn();
    let mut child = spawned.unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
    let start = Instant::now();
    while child.try_wait().expect("polling the child").is_none() && start.elapsed() < limit {
        thread::sleep(Duration::from_millis(5));
    }
    let status = child.try_wait().expect("polling the child");
    // Killing a child that has already ended does nothing.
    child.kill().expect("ending the child");
    child.wait().expect("waiting for the child");
    let read = |file| String::from_utf8_lossy(&fs::read(file).expect("reading the child's output")).into_owned();
    let [stdout, stderr] = files.each_ref().map(read);
    let stdout = stdout.split_inclusive('\n').filter(|line| !line.starts_with(LAYER_BANNER)).collect();
    Output { status, stdout, stderr }
}

/// A body that can be run in new processes.
///
/// The child is this program, running the same test up to the call of [`Child::of`]. So make every `Child` first in
/// the test, and pass the body what it needs through the settings.
pub struct Child {
    index: usize,
}

impl Child {
    pub fn of(body: impl FnOnce()) -> Self {
        let index = BODIES.replace(BODIES.get() + 1);
        if env::var(BODY).is_ok_and(|chosen| chosen == index.to_string()) {
            print!("{MARK}");
            let panicked = catch_unwind(AssertUnwindSafe(body)).is_err();
            std::process::exit(panicked.into());
        }
        Self { index }
    }

    /// Runs the body in a new sandbox with these environment variables, and panics if it or validation fails.
    #[track_caller]
    pub fn run(&self, settings: &[(&str, &str)]) -> Output {
        self.run_prepared(settings, |_| ())
    }

    /// The same, where the host's cached memory is not coherent. Only a device with one type of memory can be made so.
    #[track_caller]
    pub fn run_on_non_coherent_memory(&self, settings: &[(&str, &str)]) {
        if env::var_os(BODY).is_none() && !crate::open().device_text(crate::sys::CL_DEVICE_NAME).starts_with("llvmpipe")
        {
            return crate::skipped("the stand-in for memory that is not coherent needs lavapipe");
        }
        self.run_prepared(settings, Sandbox::make_memory_non_coherent);
    }

    #[track_caller]
    fn run_prepared(&self, settings: &[(&str, &str)], prepare: impl FnOnce(&mut Sandbox)) -> Output {
        if env::var_os(BODY).is_some() {
            // This is the child, on its way to a later body.
            return Output { status: None, stdout: String::new(), stderr: String::new() };
        }
        let mut sandbox = Sandbox::checked();
        prepare(&mut sandbox);
        let output = run_with_limit(self.command(&sandbox).envs(settings.iter().copied()), LIMIT);
        let mut output = output.expect_success();
        sandbox.check();
        for line in output.stderr.lines().filter_map(|line| line.strip_prefix("skipped ")) {
            crate::skipped(line.split_once(": ").map_or(line, |(_, reason)| reason));
        }
        output.stdout = output.stdout.split_once(MARK).expect("the child never reached its body").1.to_owned();
        output
    }

    /// The command that runs the body, for a test that wants to start or end the process itself.
    pub fn command(&self, sandbox: &Sandbox) -> Command {
        let mut command = sandbox.command(env::current_exe().expect("the program's own path"));
        let test = thread::current();
        command.args([test.name().expect("a test's own thread"), "--exact", "--nocapture"]);
        command.env(BODY, self.index.to_string());
        command
    }
}

/// Runs `body` in a new process with these environment variables. See [`Child`].
#[track_caller]
pub fn in_child(settings: &[(&str, &str)], body: impl FnOnce()) -> Output {
    Child::of(body).run(settings)
}
