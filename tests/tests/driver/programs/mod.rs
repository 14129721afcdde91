//! Programs: from source, IL and binaries, their options, linking, the toolchain and the cache.

mod binaries;
mod cache;
mod il;
mod link;
mod macros;
mod printf;
mod source;
// Its stand-ins for tools are shell scripts.
#[cfg(unix)]
mod toolchain;

use std::path::Path;

use tests::sys::*;
use tests::{Cl, Program, Sandbox, built, info};

/// Runs the kernel `k`, which takes one `global int *`, as one work-item, and gives what it stores.
#[track_caller]
fn result_of(cl: &Cl, program: &Program) -> i32 {
    let out = cl.zeros::<i32>(1);
    cl.run(program.kernel("k").set(&[&out]), &[1], &[]);
    cl.read(&out)[0]
}

/// The source of a kernel `k` that stores `expression`.
fn storing(expression: &str) -> String {
    format!("kernel void k(global int *out) {{ *out = {expression}; }}\n")
}

fn build_info<T: bytemuck::Pod>(cl: &Cl, program: &Program, name: cl_program_build_info) -> T {
    // SAFETY: the handles are live.
    unsafe { info!(T, clGetProgramBuildInfo(program.raw(), cl.device, name)) }.unwrap()[0]
}

/// What `clvk compile` writes for a source file.
pub fn compile_with_command(file: &Path, arguments: &[&str]) -> Vec<u8> {
    let sandbox = Sandbox::plain(&tests::icd());
    let output = sandbox.path("output");
    let run = sandbox.command(built("clvk")).arg("compile").arg(file).arg("-o").arg(&output).args(arguments).output();
    let run = run.unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    std::fs::read(output).unwrap()
}
