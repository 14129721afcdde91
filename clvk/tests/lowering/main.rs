//! Tests of the compiler that need no device: damaged modules, limits, and the quality of the code.

mod code;
mod limits;
mod modules;
mod mutants;
mod text;
mod translation;

use std::process::Command;

use spirv_lowering::{Shader, Target};

/// What `spirv-val` has against a shader, if anything.
fn complaint(shader: &Shader) -> Option<String> {
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    std::fs::write(&file, bytemuck::cast_slice(&shader.words)).expect("a temporary file");
    let output = Command::new("spirv-val").args(["--target-env", "vulkan1.1"]).arg(file.path()).output();
    let output = output.expect("spirv-val runs; it is in the package spirv-tools");
    (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned())
}

/// A target with no optional feature at all.
pub fn smallest_target() -> Target {
    let mut target = Target::default();
    target.features.max_push_constant_bytes = 128;
    target
}
