//! `clvk compile`: makes a program binary, or shows a stage of the compiler.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use clap::builder::PossibleValuesParser;
use clvk::frontend::{self, Binary, CompileOptions, Environment, Executable, Il, LinkOptions};
use spirv_lowering::{Addressing, ArgFacts, ArgKind, Kernel, PassTime, Sampler, Variant};

use super::{Outcome, in_file};

/// Makes a program binary, or shows the IR or the SPIR-V of a program.
#[derive(clap::Args)]
pub struct Arguments {
    /// OpenCL C, C++ for OpenCL or OpenCL SPIR-V.
    file: PathBuf,
    /// Where to write. For `vulkan` with several kernels, a folder that gets one KERNEL.spv each.
    #[arg(short, long)]
    output: Option<PathBuf>,
    /// What to write.
    #[arg(long, value_enum, default_value = "binary")]
    emit: Stage,
    /// Build options, as for clBuildProgram.
    #[arg(long, default_value = "", allow_hyphen_values = true)]
    options: String,
    /// Only this kernel, unless a binary or OpenCL SPIR-V is written.
    #[arg(long)]
    kernel: Option<String>,
    /// Compiles for this machine's first device, as the CLVK_* settings leave it, and not for one that has everything.
    #[arg(long)]
    device: bool,
    /// The work-group size to compile for, in place of 64, unless a kernel requires one.
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_local_size, default_value = "64", hide_default_value = true)]
    local_size: [u32; 3],
    /// Prints the IR to standard error each time that this pass has run. It can be repeated, and `all` is every pass.
    #[arg(long, value_name = "PASS", value_parser = pass_parser(), hide_possible_values = true)]
    print_after: Vec<String>,
    /// Prints the time that each pass takes to standard error.
    #[arg(long)]
    time_passes: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Stage {
    /// A binary for clCreateProgramWithBinary.
    Binary,
    /// OpenCL SPIR-V, for clCreateProgramWithIL.
    Spirv,
    /// The compiler's IR, as text.
    Ir,
    /// Vulkan SPIR-V, for a typical launch.
    Vulkan,
    /// The same, as assembly text.
    VulkanText,
}

fn pass_parser() -> PossibleValuesParser {
    PossibleValuesParser::new(spirv_lowering::pass_names().into_iter().chain(["all"]))
}

fn parse_local_size(text: &str) -> Result<[u32; 3], &'static str> {
    let sides: Option<Vec<u32>> =
        text.split(',').map(|side| side.parse().ok().filter(|side| (1..=1024).contains(side))).collect();
    match sides.as_deref() {
        Some(&[x]) => Ok([x, 1, 1]),
        Some(&[x, y]) => Ok([x, y, 1]),
        Some(&[x, y, z]) => Ok([x, y, z]),
        _ => Err("it takes one to three numbers from 1 to 1024, with commas between"),
    }
}

pub fn run(arguments: &Arguments) -> Outcome {
    let environment = if arguments.device {
        let device = clvk::runtime::device::platform::get().devices().next();
        device.ok_or("error: there is no device; `clvk doctor` says why")?.environment().clone()
    } else {
        clvk::runtime::device::offline_environment()
    };
    let output = arguments.output.as_deref();
    let is_traced = arguments.time_passes || !arguments.print_after.is_empty();
    if is_traced && arguments.emit == Stage::Spirv {
        return Err("error: no pass runs for --emit spirv".into());
    }
    if output.is_none() && !is_traced && !matches!(arguments.emit, Stage::Ir | Stage::VulkanText) {
        return Err("error: say where to write, with -o".into());
    }
    let object = compile(arguments, &environment)?;
    if arguments.emit == Stage::Spirv {
        write(output, bytemuck::cast_slice(&object.modules()[0]))?;
        return Ok(ExitCode::SUCCESS);
    }
    let binary = Arc::new(Binary::link(&[&object], LinkOptions::default()));
    let executable =
        Executable::new(binary.clone(), &environment).map_err(|error| named(&error.to_string(), &arguments.file))?;
    let wanted = |kernel: &Kernel| arguments.kernel.as_ref().is_none_or(|name| *name == kernel.name);
    let kernels: Vec<_> = executable.kernels().iter().enumerate().filter(|(_, kernel)| wanted(kernel)).collect();
    if let Some(name) = arguments.kernel.as_ref().filter(|_| kernels.is_empty()) {
        return Err(format!("error: the program has no kernel `{name}`").into());
    }

    if is_traced {
        trace(arguments, &executable, &kernels)?;
    }
    let lower = |index: usize, kernel: &Kernel| {
        executable
            .lower(index, &typical_launch(kernel, arguments))
            .map_err(|error| format!("kernel `{}`: {error}", kernel.name))
    };
    match (arguments.emit, output) {
        (Stage::Ir, _) => {
            let mut text = String::new();
            for &(index, kernel) in &kernels {
                text += &executable.inspect(|program| program.ir_text(index, &typical_launch(kernel, arguments)))?;
            }
            write(output, text.as_bytes())?;
        }
        (Stage::VulkanText, _) => {
            let mut text = String::new();
            for &(index, kernel) in &kernels {
                text += &format!("; {}\n{}", kernel.name, spirv_lowering::disassemble(&lower(index, kernel)?.words)?);
            }
            write(output, text.as_bytes())?;
        }
        (Stage::Vulkan, Some(output)) => {
            let is_folder = kernels.len() != 1 || output.is_dir();
            if is_folder {
                std::fs::create_dir_all(output).map_err(|error| in_file(output, &error))?;
            }
            for &(index, kernel) in &kernels {
                let shader = lower(index, kernel)?;
                let file = format!("{}.spv", kernel.name.replace('/', "_"));
                let path = if is_folder { output.join(file) } else { output.to_owned() };
                write(Some(&path), bytemuck::cast_slice(&shader.words))?;
            }
        }
        (Stage::Binary, Some(_)) => write(output, &binary.encode())?,
        (Stage::Binary | Stage::Vulkan, None) | (Stage::Spirv, _) => {}
    }
    Ok(ExitCode::SUCCESS)
}

/// Lowers each kernel, and prints what `--print-after` and `--time-passes` ask for.
fn trace(arguments: &Arguments, executable: &Executable, kernels: &[(usize, &Kernel)]) -> Outcome<()> {
    let mut print_after = arguments.print_after.clone();
    if print_after.iter().any(|pass| pass == "all") {
        print_after = spirv_lowering::pass_names().into_iter().map(String::from).collect();
    }
    let mut out = std::io::BufWriter::new(std::io::stderr());
    for &(index, kernel) in kernels {
        let trace =
            executable.inspect(|program| Ok(program.trace(index, &typical_launch(kernel, arguments), &print_after)))?;
        for snapshot in &trace.snapshots {
            writeln!(out, "{snapshot}")?;
        }
        if let Some(error) = trace.error {
            return Err(format!("kernel `{}`: {error}", kernel.name).into());
        }
        let has_run = |pass: &str| trace.times.iter().any(|row| row.pass == pass);
        for pass in arguments.print_after.iter().filter(|&pass| pass != "all" && !has_run(pass)) {
            writeln!(out, "// {}: this device does not need the pass {pass}", kernel.name)?;
        }
        if arguments.time_passes {
            print_times(&mut out, &kernel.name, &trace.times)?;
        }
    }
    Ok(out.flush()?)
}

fn print_times(out: &mut impl Write, kernel: &str, times: &[PassTime]) -> std::io::Result<()> {
    let total: Duration = times.iter().map(|row| row.time).sum();
    let milliseconds = |time: Duration| time.as_secs_f64() * 1e3;
    writeln!(out, "{:<26}{:>6}{:>11}{:>7}", format!("kernel {kernel}"), "runs", "ms", "%")?;
    for PassTime { pass, runs, time } in times {
        let share = 100.0 * time.div_duration_f64(total);
        writeln!(out, "  {pass:<24}{runs:>6}{:>11.3}{share:>7.1}", milliseconds(*time))?;
    }
    writeln!(out, "  {:<30}{:>11.3}", "total", milliseconds(total))
}

fn compile(arguments: &Arguments, environment: &Environment) -> Outcome<Binary> {
    let file = &arguments.file;
    let text = std::fs::read(file).map_err(|error| in_file(file, &error))?;
    let mut options = CompileOptions::parse(arguments.options.as_bytes())?;
    if file.extension().is_some_and(|extension| extension == "spv") {
        return Ok(Il::parse(&text)?.compile(&options, environment)?);
    }
    if let Some(dir) = file.parent().filter(|dir| !dir.as_os_str().is_empty()) {
        options.search_first(dir);
    }
    let (object, warnings) = frontend::compile(&text, &[], &options, environment, &|| ())
        .map_err(|error| named(&error.to_string(), file))?;
    eprint!("{}", named(&warnings, file));
    Ok(object)
}

/// A log with the file's name in place of the one that the driver gives every source.
fn named(log: &str, file: &Path) -> String {
    log.replace("<source>", &file.to_string_lossy())
}

fn write(path: Option<&Path>, bytes: &[u8]) -> Outcome<()> {
    match path {
        Some(path) => std::fs::write(path, bytes).map_err(|error| in_file(path, &error).into()),
        None => Ok(std::io::stdout().write_all(bytes)?),
    }
}

/// Separate aligned buffers, RGBA float images and nearest samplers, in one dispatch.
fn typical_launch(kernel: &Kernel, arguments: &Arguments) -> Variant {
    let local_size = kernel.required_local_size.unwrap_or(arguments.local_size);
    let args = kernel.args.iter().map(|arg| match arg.kind {
        ArgKind::Value { .. } => ArgFacts::Value,
        ArgKind::Global | ArgKind::Constant => ArgFacts::Buffer { aligned: true, exclusive: true, one_high_word: true },
        ArgKind::Local => ArgFacts::Local { bytes: 1024 },
        ArgKind::Image { .. } => {
            ArgFacts::Image { order: opencl_sys::CL_RGBA, channel_type: opencl_sys::CL_FLOAT, in_buffer: false }
        }
        ArgKind::Sampler => {
            ArgFacts::Sampler(Sampler { normalized: false, addressing: Addressing::ClampToEdge, linear: false })
        }
    });
    Variant { local_size, enqueued_local_size: local_size, plain_range: true, overhangs: false, args: args.collect() }
}
