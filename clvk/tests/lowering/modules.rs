//! Makes OpenCL SPIR-V with the `clvk` command, and lowers it without a device.

use std::path::Path;
use std::process::Command;

use spirv_lowering::{ArgFacts, ArgKind, Error, Kernel, Options, Program, Sampler, Shader, Target, Variant};

/// The module of a source file, if Clang accepts it. A kernel file is compiled with the options that it names.
pub fn compile_file(file: &Path) -> Option<Vec<u32>> {
    let source = std::fs::read_to_string(file).expect("a source file");
    let options = source.lines().find_map(|line| line.strip_prefix("//! options ")).unwrap_or("-w");
    let mut command = Command::new(env!("CARGO_BIN_EXE_clvk"));
    command
        .env("CLVK_CACHE", "off")
        .args(["compile", "--emit", "spirv", "-o", "/dev/stdout", "--options", options])
        .arg(file);
    let output = command.output().expect("the clvk command runs");
    output.status.success().then(|| output.stdout.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
}

pub fn compile(source: &str) -> Vec<u32> {
    let file = tempfile::Builder::new().suffix(".cl").tempfile().expect("a temporary file");
    std::fs::write(&file, format!("{source}\n//! options -cl-std=CL3.0 -w\n")).expect("a temporary file");
    compile_file(file.path()).expect("the source compiles")
}

pub fn variant(kernel: &Kernel) -> Variant {
    const RGBA: u32 = 0x10B5;
    const FLOAT: u32 = 0x10DE;
    let args = kernel.args.iter().map(|arg| match arg.kind {
        ArgKind::Value { .. } => ArgFacts::Value,
        ArgKind::Global | ArgKind::Constant => ArgFacts::Buffer { aligned: true, exclusive: true, one_high_word: true },
        ArgKind::Local => ArgFacts::Local { bytes: 256 },
        ArgKind::Image { .. } => ArgFacts::Image { order: RGBA, channel_type: FLOAT, in_buffer: false, levels: 1 },
        ArgKind::Sampler => ArgFacts::Sampler(Sampler {
            mipmaps: Default::default(),
            normalized: true,
            addressing: spirv_lowering::Addressing::Repeat,
            linear: true,
        }),
    });
    Variant {
        local_size: [8, 2, 1],
        enqueued_local_size: [8, 2, 1],
        plain_range: true,
        overhangs: false,
        looked_up: spirv_lowering::LookedUp::None,
        args: args.collect(),
        constants: Vec::new(),
    }
}

pub fn lower(module: &[u32], target: &Target) -> Result<Vec<Shader>, Error> {
    let program = Program::link(&[module], &Options::default(), target)?;
    program.kernels().iter().enumerate().map(|(index, kernel)| program.lower(index, &variant(kernel))).collect()
}
