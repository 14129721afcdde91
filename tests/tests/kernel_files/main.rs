//! Runs each `.cl` file under `tests/kernels/` as a test, in a process of its own, with the launches and expected
//! values that its comments give.

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs};

use anyhow::Result;
use libtest_mimic::{Arguments, Failed, Trial};
use test_kit::Verdict;
use test_kit::kernel_file::{self, Results, Script};
use tests::{Sandbox, run_with_limit};

/// Names the file that this process, a child, is to run.
const FILE: &str = "CLVK_TEST_KERNEL_FILE";
/// Names a device of `scripts/on-driver` that compiles shaders and runs none. Launches must succeed there, but their
/// results mean nothing.
const COMPILE_ON: &str = "CLVK_TEST_COMPILE_ON";
/// Names this program as built for that device's processor, if that is another.
const COMPILE_WITH: &str = "CLVK_TEST_COMPILE_WITH";

fn run_file(path: &Path) -> Result<Verdict> {
    let results = if env::var_os(COMPILE_ON).is_some() { Results::Ignored } else { Results::Compared };
    kernel_file::run(&tests::open(), &fs::read_to_string(path)?, results)
}

fn run_in_child(path: &Path) -> Result<(), Failed> {
    let script = Script::parse(&fs::read_to_string(path)?).map_err(|error| format!("{error:#}"))?;
    let sandbox = Sandbox::checked();
    let mut command = sandbox.command(env::current_exe()?);
    let device = env::var_os(COMPILE_ON);
    if let Some(device) = &device {
        command = sandbox.command(tests::repository().join("scripts/on-driver"));
        let child = env::var_os(COMPILE_WITH).map_or(env::current_exe()?, Into::into);
        // Under another dynamic linker the child cannot find its own path.
        command.arg(device).arg(child).env("CLVK_TEST_ICD", tests::icd());
    }
    // Under an emulator, a driver's compiler is some twenty times slower.
    let seconds = if env::var_os(COMPILE_WITH).is_some() { 900 } else { 120 };
    let output = run_with_limit(command.env(FILE, path), Duration::from_secs(seconds));
    let mut complaints = sandbox.complaints();
    if device.is_some() {
        // The semaphores of such a driver hold any value, so the layer is right only about what is created.
        let counts = |message: &&str| message.contains("vkCreate") || message.contains("spirv-val");
        complaints = complaints.split("Validation ").filter(counts).collect();
    }
    match Verdict::receive(&output) {
        Verdict::Failed(reason) => return Err(format!("{reason}{complaints}").into()),
        _ if !complaints.is_empty() => return Err(complaints.into()),
        Verdict::Skipped(reason) => eprintln!("skipped {}: {reason}", path.display()),
        Verdict::Passed if device.is_some() => {}
        Verdict::Passed => kernel_file::check_printed(&script, &output.stdout)?,
    }
    Ok(())
}

fn main() -> ExitCode {
    if let Some(path) = env::var_os(FILE) {
        return Verdict::send(run_file(path.as_ref()));
    }
    let files = kernel_file::files_under(&tests::repository().join("tests/kernels")).expect("listing the kernel files");
    let trials = files.into_iter().map(|(name, path)| Trial::test(name, move || run_in_child(&path)));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}
