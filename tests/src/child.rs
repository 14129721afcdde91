//! Runs part of a test in a process of its own, for settings that the driver reads once and for output to capture.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;
use std::time::Duration;
use std::{env, thread};

use test_kit::{Output, try_run_with_limit};

use crate::Sandbox;

const BODY: &str = "CLVK_TEST_BODY";
/// Parts the test runner's output from the body's.
const MARK: &str = "--- child ---\n";
/// Newer validation layers announce their log file on standard output.
const LAYER_BANNER: &str = "Validation Layer Info - Logging";
const LIMIT: Duration = Duration::from_secs(300);

thread_local!(static BODIES: Cell<usize> = const { Cell::new(0) });

/// Runs a command to its end, or kills it at the limit.
pub fn run_with_limit(command: &mut Command, limit: Duration) -> Output {
    let output = try_run_with_limit(command, limit);
    let mut output = output.unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
    output.stdout = output.stdout.split_inclusive('\n').filter(|line| !line.starts_with(LAYER_BANNER)).collect();
    output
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
            std::io::Write::flush(&mut std::io::stdout()).expect("writing to standard output");
            // Unlike Rust's own exit on Windows, this runs the exit handlers.
            // SAFETY: it ends the process as a C program would.
            unsafe { libc::exit(panicked.into()) };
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
        if !cfg!(target_os = "linux") {
            return crate::skipped("the stand-in for memory that is not coherent needs Linux");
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
