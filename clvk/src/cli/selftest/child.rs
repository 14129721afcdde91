//! Whatever opens a device runs in a process of its own, so that a driver's crash or hang is one line of the report.
//! That process is this command again, with the hidden subcommand `selftest-child`.

use std::process::{Command, ExitCode};
use std::time::Duration;

use clvk::runtime::device::platform;
use selftest::Check;
use test_kit::{Cl, Output, Verdict};

use crate::cli::{Outcome, describe};

#[derive(clap::Args)]
pub struct Arguments {
    /// The device's place in the platform's list.
    device: usize,
    /// The check to run. Without one, the child describes the device's arithmetic, which may run the probes.
    check: Option<String>,
}

/// In the parent: runs a child to its end, or to the limit.
pub(super) fn start(device: usize, check: Option<&Check>, limit: Duration) -> Outcome<Output> {
    let program = std::env::current_exe()?;
    let mut command = Command::new(&program);
    command.arg("selftest-child").arg(device.to_string()).args(check.map(|check| &check.name));
    test_kit::try_run_with_limit(&mut command, limit).map_err(|error| {
        format!("error: cannot run {} with its output in a temporary file: {error}", program.display()).into()
    })
}

/// In the child. A check goes through the C entry points, as an application would, but needs no ICD loader.
pub fn run(arguments: &Arguments) -> Outcome {
    let device = platform::get().devices().nth(arguments.device).ok_or("the device is no longer listed")?;
    let Some(name) = &arguments.check else {
        describe::print_arithmetic(device);
        return Ok(ExitCode::SUCCESS);
    };
    let check = selftest::all().into_iter().find(|check| check.name == *name).ok_or("there is no such check")?;
    test_kit::connect(|| *clvk::dispatch_table());
    Ok(Verdict::send(check.run(&Cl::open(device.index))))
}
