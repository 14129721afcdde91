//! Runs Clang and llvm-spirv as child processes, inside an application that may have changed anything about its
//! signals and standard streams.
//!
//! Both start at once, because loading LLVM takes longer than compiling a small kernel. Input and diagnostics are
//! files in memory, so the application never gets a SIGPIPE, and one blocking read is all the waiting there is.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::{FromRawFd, OwnedFd};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

use spirv_lowering::MAX_MODULE_BYTES;

use super::{Error, Result, Toolchain, repairs};

/// `-O1` keeps the bodies of `inline` functions, and no pass runs: lowering does the optimising.
const CLANG_FLAGS: &[&str] = &[
    "-cc1",
    "-triple",
    "spir64",
    "-O1",
    "-disable-llvm-passes",
    // Without it, Clang marks every loop as not to be unrolled.
    "-funroll-loops",
    "-disable-lifetime-markers",
    "-disable-free",
    "-relaxed-aliasing",
    "-finclude-default-header",
    "-fdeclare-opencl-builtins",
    "-nostdsysteminc",
    "-cl-kernel-arg-info",
    "-ffp-contract=on",
    "-ferror-limit",
    "50",
];

/// Each SPIR-V extension that builtins need, and the first translator that knows it.
const SPIRV_EXTENSIONS: &[(&str, u32)] = &[
    ("SPV_EXT_shader_atomic_float_add", 14),
    ("SPV_EXT_shader_atomic_float_min_max", 14),
    ("SPV_INTEL_subgroups", 14),
    ("SPV_KHR_bit_instructions", 14),
    ("SPV_KHR_integer_dot_product", 14),
    ("SPV_KHR_linkonce_odr", 14),
    ("SPV_KHR_shader_clock", 19),
    ("SPV_KHR_subgroup_rotate", 15),
];

pub(super) struct Output {
    /// What Clang wrote to its standard error.
    pub messages: Vec<u8>,
    /// The module, or what the tools said besides Clang's messages.
    pub module: Result<Vec<u32>, String>,
}

/// Compiles the concatenation of `text`.
pub(super) fn run(toolchain: &Toolchain, flags: &[OsString], text: &[&[u8]]) -> Result<Output> {
    let version = toolchain.version()?;
    let clang = |flags: &[OsString], output: &str, language: &str| {
        let mut clang = Command::new(&toolchain.clang);
        clang.args(CLANG_FLAGS).args((version == 15).then_some("-no-opaque-pointers"));
        clang.args(flags).args([output, "-x", language, "-", "-o", "-"]);
        clang
    };
    let attempt = || {
        let ir = || capture(clang(flags, "-emit-llvm", "cl"), text).map(|(ir, _)| ir);
        let mut output = pipeline(clang(flags, "-emit-llvm-bc", "cl"), translator(toolchain, version), text)?;
        if output.module.as_ref().is_err_and(|reason| reason.contains("InvalidArraySize"))
            && let Some(repaired) = repairs::bound_arrays(&ir()?)
        {
            let assembler = clang(&[], "-emit-llvm-bc", "ir");
            output.module = pipeline(assembler, translator(toolchain, version), &[repaired.as_bytes()])?.module;
        }
        if let Ok(module) = &mut output.module
            && let Some(at) = repairs::integer_hint(module)
        {
            repairs::mark_unsigned_hints(module, at, &ir()?);
        }
        Ok(output)
    };
    attempt().map_err(cannot_run)
}

fn cannot_run(error: io::Error) -> Error {
    Error::Toolchain(format!("cannot run the compiler: {error}"))
}

fn translator(toolchain: &Toolchain, version: u32) -> Command {
    let extensions = SPIRV_EXTENSIONS.iter().filter(|(_, since)| version >= *since);
    let mut translator = Command::new(&toolchain.translator);
    // SPIR-V 1.3 loses the signedness of image accesses, unroll counts and no-wrap flags.
    translator.args(["--spirv-max-version=1.4", "--preserve-ocl-kernel-arg-type-metadata-through-string"]);
    translator.arg(extensions.fold("--spirv-ext=-all".to_owned(), |list, (name, _)| list + ",+" + name));
    translator.args(["-", "-o", "-"]);
    translator
}

/// Runs one tool, and returns its output and its messages.
fn capture(command: Command, text: &[&[u8]]) -> io::Result<(String, Vec<u8>)> {
    let (reader, writer) = pipe()?;
    let tool = Tool::start(command, input_file(text)?, writer)?;
    Ok((io::read_to_string(reader)?, tool.finish()?.1))
}

fn input_file(text: &[&[u8]]) -> io::Result<Stdio> {
    let mut input = memory_file()?;
    text.iter().try_for_each(|part| input.write_all(part))?;
    input.rewind()?;
    Ok(input.into())
}

fn pipeline(clang: Command, translator: Command, text: &[&[u8]]) -> io::Result<Output> {
    let (bitcode_reader, bitcode_writer) = pipe()?;
    let (module_reader, module_writer) = pipe()?;
    let clang = Tool::start(clang, input_file(text)?, bitcode_writer)?;
    let translator = Tool::start(translator, bitcode_reader.into(), module_writer)?;

    let mut module = Vec::new();
    module_reader.take(MAX_MODULE_BYTES as u64 + 4).read_to_end(&mut module)?;
    let oversized = module.len() > MAX_MODULE_BYTES;
    let (translator_status, translator_messages) = translator.finish()?;
    let (clang_status, messages) = clang.finish()?;

    // There is no exit status when the application ignores SIGCHLD or reaps children itself. Neither tool writes
    // any output unless it succeeds.
    let failed = |status: Option<ExitStatus>| status.is_some_and(|status| !status.success());
    let module = if oversized {
        Err(format!("error: the compiled program is larger than the limit of {} MiB\n", MAX_MODULE_BYTES >> 20))
    } else if !module.is_empty() && !failed(clang_status) && !failed(translator_status) {
        Ok(module.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect())
    } else if String::from_utf8_lossy(&messages).contains("error: ") {
        Err(String::new())
    } else {
        let describe = |status: Option<ExitStatus>| status.map_or("status unknown".into(), |status| status.to_string());
        Err(format!(
            "error: Clang ({}) and llvm-spirv ({}) gave no SPIR-V:\n{}",
            describe(clang_status),
            describe(translator_status),
            String::from_utf8_lossy(&translator_messages),
        ))
    };
    Ok(Output { messages, module })
}

/// Asks a Clang whose name does not tell for its major version.
pub(super) fn ask_version(clang: &Path) -> Result<u32> {
    let mut command = Command::new(clang);
    command.arg("-dumpversion");
    let (answer, messages) = capture(command, &[]).map_err(cannot_run)?;
    let answer = answer + &String::from_utf8_lossy(&messages);
    answer.trim().split('.').next().and_then(|major| major.parse().ok()).ok_or_else(|| {
        Error::Toolchain(format!(
            "{} does not seem to be Clang: for its version it says `{}`",
            clang.display(),
            answer.trim()
        ))
    })
}

/// A running child, which is waited for even when the build is abandoned.
struct Tool {
    child: Child,
    messages: File,
}

impl Tool {
    /// Takes `command` by value because it owns the pipe ends, which must close for the children to see an end.
    fn start(mut command: Command, input: Stdio, output: File) -> io::Result<Self> {
        let messages = memory_file()?;
        let child = command.stdin(input).stdout(output).stderr(messages.try_clone()?).spawn().map_err(|error| {
            io::Error::new(error.kind(), format!("{}: {error}", Path::new(command.get_program()).display()))
        })?;
        Ok(Self { child, messages })
    }

    fn finish(mut self) -> io::Result<(Option<ExitStatus>, Vec<u8>)> {
        let status = self.child.wait().ok();
        let mut messages = Vec::new();
        self.messages.rewind()?;
        self.messages.read_to_end(&mut messages)?;
        Ok((status, messages))
    }
}

impl Drop for Tool {
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}

/// Where an application has closed a standard stream, a new descriptor takes its number, and would receive whatever
/// the application still prints. A duplicate is always numbered above them.
fn above_standard_streams(fd: impl Into<OwnedFd>) -> io::Result<File> {
    fd.into().try_clone().map(File::from)
}

fn pipe() -> io::Result<(File, File)> {
    let (reader, writer) = io::pipe()?;
    Ok((above_standard_streams(reader)?, above_standard_streams(writer)?))
}

fn memory_file() -> io::Result<File> {
    // SAFETY: the name is a C string. The system call is used because older Android has no wrapper for it.
    let fd = unsafe { libc::syscall(libc::SYS_memfd_create, c"clvk".as_ptr(), libc::MFD_CLOEXEC) };
    if fd < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, so nothing else owns it.
    above_standard_streams(unsafe { OwnedFd::from_raw_fd(fd as i32) })
}
