//! Builds a kernel file, makes its launches, and compares what they leave with what the file expects.

use anyhow::{Result, anyhow, bail, ensure};
use opencl_sys::*;

use super::script::{Arg, Launch, Script};
use crate::{Cl, Code, Local, Mem, Program, Verdict, check, cl};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Results {
    Compared,
    /// For a driver that compiles shaders and runs none. Launches must still succeed.
    Ignored,
}

/// What the kernels print goes to standard output, where a parent process can take it for [`check_printed`].
pub fn run(cl: &Cl, source: &str, results: Results) -> Result<Verdict> {
    let script = Script::parse(source)?;
    if let Some(feature) = script.requires.iter().find(|feature| !cl.has(feature)) {
        return Ok(Verdict::Skipped(format!("the device lacks {feature}")));
    }
    let program = match (cl.try_build(source, &script.options), &script.rejected) {
        (Ok(program), None) => program,
        (Ok(_), Some(_)) => bail!("the program was built, and should not have been"),
        (Err((code, log)), Some(cause)) if code == CL_BUILD_PROGRAM_FAILURE && log.contains(cause) => {
            return Ok(Verdict::Passed);
        }
        (Err((code, log)), _) => bail!("clBuildProgram: {code:?}\n{log}"),
    };
    // Debian 12's lavapipe is the one driver known to have a budget of loop iterations.
    let may_fail = script.long_loops && cl.device_text(CL_DRIVER_VERSION).contains("llvmpipe Mesa 22.");
    for launch in &script.launches {
        match run_launch(cl, &program, launch, results)? {
            Ok(()) => {}
            Err(_) if may_fail => {
                return Ok(Verdict::Skipped("this lavapipe cuts long loops short, so the launch gave an error".into()));
            }
            Err(code) => bail!("launching {}: {code:?}", launch.kernel),
        }
    }
    Ok(Verdict::Passed)
}

/// The outer error is a wrong result. The inner one is a launch that failed.
fn run_launch(cl: &Cl, program: &Program, launch: &Launch, results: Results) -> Result<Result<(), Code>> {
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

    if results == Results::Ignored {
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

/// Compares the standard output of a process that ran the file with its `prints` lines.
pub fn check_printed(script: &Script, printed: &str) -> Result<()> {
    // Lines from different work-items come in any order.
    let mut found: Vec<&str> = printed.lines().collect();
    let mut expected: Vec<&str> = script.prints.iter().map(String::as_str).collect();
    found.sort_unstable();
    expected.sort_unstable();
    ensure!(found == expected, "printed:\n{printed}expected:\n{}", script.prints.join("\n"));
    Ok(())
}
