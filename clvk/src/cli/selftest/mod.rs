//! `clvk selftest`: runs the checks of the crate `selftest` on each device, and prints a report to paste into a bug.

mod child;
mod report;

use std::process::ExitCode;
use std::time::Duration;

use clvk::runtime::device::platform;
use selftest::Check;
use test_kit::Verdict;

pub use self::child::{Arguments as ChildArguments, run as run_child};
use self::report::Report;
use super::{Outcome, describe};

/// Checks the values that each device computes, and prints a report to paste into a bug.
#[derive(clap::Args)]
pub struct Arguments {
    /// Runs only the checks whose names contain one of these.
    filters: Vec<String>,
    /// Prints the names of the checks, and runs none.
    #[arg(long)]
    list: bool,
    /// Fails a check that runs for longer than this.
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = clap::value_parser!(u32).range(1..))]
    time_limit: u32,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let checks = choose(&arguments.filters)?;
    if arguments.list {
        checks.iter().for_each(|check| println!("{}", check.name));
        return Ok(ExitCode::SUCCESS);
    }

    let limit = Duration::from_secs(arguments.time_limit.into());
    let mut report = Report::start(&arguments.filters)?;
    for device in platform::get().devices() {
        report::print_device(device);
        let probes = child::start(device.index, None, limit)?;
        match Verdict::receive(&probes) {
            Verdict::Passed => print!("{}", probes.stdout),
            verdict => report.add("probes", &verdict),
        }
        for check in &checks {
            report::show_progress(&check.name);
            let output = child::start(device.index, Some(check), limit);
            report::show_progress("");
            report.add(&check.name, &check.judge(&output?));
        }
    }
    for reason in platform::get().left_out() {
        println!("\n{reason}");
    }
    if platform::get().devices().next().is_none() {
        return Err(format!("error: {}", describe::no_device()).into());
    }
    Ok(report.finish())
}

/// A filter that matches nothing is an error, so that a mistyped name does not look like a success.
fn choose(filters: &[String]) -> Outcome<Vec<Check>> {
    let mut checks = selftest::all();
    if let Some(filter) = filters.iter().find(|filter| !checks.iter().any(|check| check.name.contains(*filter))) {
        return Err(format!("error: no check has `{filter}` in its name. `clvk selftest --list` prints them").into());
    }
    checks.retain(|check| filters.is_empty() || filters.iter().any(|filter| check.name.contains(filter)));
    Ok(checks)
}
