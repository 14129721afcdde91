//! Runs each `.cl` file under `tests/kernels/` as a test, in a process of its own, with the launches and expected
//! values that its comments give.

mod script;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Result, anyhow, bail, ensure};
use libtest_mimic::{Arguments, Failed, Trial};
use tests::sys::*;
use tests::{Cl, Code, Local, Mem, Program, Sandbox, check, cl, run_with_limit};

use crate::script::{Arg, Launch, Script};

/// Names the file that this process, a child, is to run.
const FILE: &str = "CLVK_TEST_KERNEL_FILE";
/// Names a device of `scripts/on-driver` that compiles shaders and runs none. Launches must succeed there, but their
/// results mean nothing.
const COMPILE_ON: &str = "CLVK_TEST_COMPILE_ON";
const SKIPPED: u8 = 77;

/// The outer error is a wrong result. The inner one is a launch that failed.
fn run_launch(cl: &Cl, program: &Program, launch: &Launch) -> Result<Result<(), Code>> {
    let kernel = program.kernel(&launch.kernel);
    let buffer = |arg: &Arg| if let Arg::Buffer { before, .. } = arg { Some(cl.buffer(before)) } else { None };
    let buffers: Vec<Option<Mem>> = launch.args.iter().map(buffer).collect();
    for (index, arg) in launch.args.iter().enumerate() {
        let set_buffer = |of: usize| kernel.try_set(index, buffers[of].as_ref().expect("a buffer argument"));
        let set = match arg {
            Arg::Buffer { .. } => set_buffer(index),
            Arg::Same(earlier) => set_buffer(*earlier),
            Arg::Local(bytes) => kernel.try_set(index, &Local(*bytes)),
            Arg::Null => kernel.try_set(index, &0usize),
            // SAFETY: the pointer has that many bytes.
            Arg::Value(bytes) => unsafe {
                check(cl!(clSetKernelArg(kernel.raw(), index as u32, bytes.len(), bytes.as_ptr().cast())))
            },
        };
        set.map_err(|code| anyhow!("{}: setting argument {index}: {code:?}", launch.kernel))?;
    }
    let mut event = None;
    let enqueued = cl.try_launch(&kernel, &launch.offset, &launch.global, &launch.local, Some(&mut event));
    if let Err(code) = enqueued.and_then(|()| event.expect("an event").wait()) {
        return Ok(Err(code));
    }

    if env::var_os(COMPILE_ON).is_some() {
        return Ok(Ok(()));
    }

    let mut wrong = Vec::new();
    for (index, (arg, buffer)) in launch.args.iter().zip(&buffers).enumerate() {
        let (Arg::Buffer { after, .. }, Some(buffer)) = (arg, buffer) else { continue };
        let (bytes, mut offset) = (cl.read::<u8>(buffer), 0);
        for (position, value) in after.iter().enumerate() {
            let mismatch = value.mismatch(&bytes[offset..]);
            wrong.extend(mismatch.map(|how| format!("{}: argument {index}, value {position} is {how}", launch.kernel)));
            offset += value.size;
        }
    }
    ensure!(wrong.is_empty(), "{} wrong values\n{}", wrong.len(), wrong[..wrong.len().min(12)].join("\n"));
    Ok(Ok(()))
}

fn run_file(path: &Path) -> Result<ExitCode> {
    let source = fs::read_to_string(path)?;
    let script = Script::parse(&source)?;
    let cl = tests::open();
    if let Some(feature) = script.requires.iter().find(|feature| !cl.has(feature)) {
        println!("the device lacks {feature}");
        return Ok(SKIPPED.into());
    }
    let program = match (cl.try_build(&source, &script.options), &script.rejected) {
        (Ok(program), None) => program,
        (Ok(_), Some(_)) => bail!("the program was built, and should not have been"),
        (Err((code, log)), Some(cause)) if code == CL_BUILD_PROGRAM_FAILURE && log.contains(cause) => {
            return Ok(ExitCode::SUCCESS);
        }
        (Err((code, log)), _) => bail!("clBuildProgram: {code:?}\n{log}"),
    };
    // Debian 12's lavapipe is the one driver known to have a budget of loop iterations.
    let may_fail = script.long_loops && cl.device_text(CL_DRIVER_VERSION).contains("llvmpipe Mesa 22.");
    for launch in &script.launches {
        match run_launch(&cl, &program, launch)? {
            Err(_) if may_fail => break,
            outcome => outcome.map_err(|code| anyhow!("launching {}: {code:?}", launch.kernel))?,
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Lines from different work-items come in any order.
fn sorted<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut lines: Vec<_> = lines.collect();
    lines.sort_unstable();
    lines
}

fn run_in_child(path: &Path) -> Result<(), Failed> {
    let script = Script::parse(&fs::read_to_string(path)?).map_err(|error| format!("{error:#}"))?;
    let sandbox = Sandbox::checked();
    let mut command = sandbox.command(env::current_exe()?);
    let device = env::var_os(COMPILE_ON);
    if let Some(device) = &device {
        command = sandbox.command(tests::repository().join("scripts/on-driver"));
        // Under another dynamic linker the child cannot find its own path.
        command.arg(device).arg(env::current_exe()?).env("CLVK_TEST_ICD", tests::icd());
    }
    let output = run_with_limit(command.env(FILE, path), Duration::from_secs(120));
    if output.status.and_then(|status| status.code()) == Some(SKIPPED.into()) {
        eprint!("skipped {}: {}", path.display(), output.stdout);
        return Ok(());
    }
    let mut complaints = sandbox.complaints();
    if device.is_some() {
        // The semaphores of such a driver hold any value, so the layer is right only about what is created.
        let counts = |message: &&str| message.contains("vkCreate") || message.contains("spirv-val");
        complaints = complaints.split("Validation ").filter(counts).collect();
    }
    if !output.succeeded() || !complaints.is_empty() {
        return Err(format!("{}\n{}{}{complaints}", output.ending(), output.stdout, output.stderr).into());
    }
    if device.is_none() && sorted(output.stdout.lines()) != sorted(script.prints.iter().map(String::as_str)) {
        return Err(format!("printed:\n{}expected:\n{}", output.stdout, script.prints.join("\n")).into());
    }
    Ok(())
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let paths = entries.map(|entry| entry.expect("listing the kernel files").path());
    let all = paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] });
    all.filter(|path| path.extension().is_some_and(|extension| extension == "cl")).collect()
}

fn main() -> ExitCode {
    if let Some(path) = env::var_os(FILE) {
        return run_file(path.as_ref()).inspect_err(|error| eprintln!("{error:#}")).unwrap_or(ExitCode::FAILURE);
    }
    let root = tests::repository().join("tests/kernels");
    let mut files = files_under(&root);
    files.sort();
    let trial = |path: PathBuf| {
        let name = path.strip_prefix(&root).expect("a path under the root").with_extension("");
        Trial::test(name.display().to_string(), move || run_in_child(&path))
    };
    libtest_mimic::run(&Arguments::from_args(), files.into_iter().map(trial).collect()).exit_code()
}
