//! From Clang's bitcode to OpenCL SPIR-V: the result is valid, and damaged bitcode does no harm.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{RecvTimeoutError, channel};

use clvk::frontend::Toolchain;
use llvm_to_spirv::{Options, clang, translate};
use spirv_lowering::{Program, Target};

use crate::mutants::{HANG, check_peak_memory, kernel_files, setting};

const OPTIONS: Options = Options { has_doubles: true };

#[test]
fn every_kernel_file_gives_valid_spirv_with_lines() {
    let output = tempfile::NamedTempFile::new().expect("a temporary file");
    for file in kernel_files(usize::MAX) {
        let source = std::fs::read_to_string(&file).expect("a kernel file");
        if source.contains("//! rejected") {
            continue;
        }
        let options = source.lines().find_map(|line| line.strip_prefix("//! options ")).unwrap_or_default();
        let mut compile = Command::new(env!("CARGO_BIN_EXE_clvk"));
        compile.env("CLVK_CACHE", "off").args(["compile", "--emit", "spirv", "--options", options, "-o"]);
        let mut validate = Command::new("spirv-val");
        for command in [compile.arg(output.path()).arg(&file), validate.arg(output.path())] {
            let run = command.output().expect("the command runs; spirv-val is in the package spirv-tools");
            assert!(run.status.success(), "{}: {}", file.display(), String::from_utf8_lossy(&run.stderr));
        }
        const OP_LINE: [u8; 4] = [8, 0, 4, 0];
        let module = std::fs::read(output.path()).expect("the module");
        assert!(module.as_chunks().0.contains(&OP_LINE), "{} has no lines", file.display());
    }
}

fn bitcode(file: &Path) -> Option<Vec<u8>> {
    let mut command = Command::new(&Toolchain::get().expect("a Clang").clang);
    command.args(clang::FLAGS).args([
        "-cl-std=CL3.0",
        "-cl-kernel-arg-info",
        "-debug-info-kind=line-tables-only",
        "-w",
    ]);
    command.args(["-x", "cl", "-", "-o", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().expect("Clang runs");
    let source = [clang::HEADER.as_bytes(), &std::fs::read(file).expect("a kernel file")].concat();
    child.stdin.take().expect("a pipe").write_all(&source).expect("Clang reads its input");
    let output = child.wait_with_output().expect("Clang ends");
    output.status.success().then_some(output.stdout)
}

/// Fields are not aligned to bytes. Changes that keep the length mostly leave the rest of the stream in step, so that the
/// damage gets past the decoder.
fn mutate(bytes: &mut Vec<u8>, rng: &mut fastrand::Rng) {
    let (at, other) = (rng.usize(..bytes.len()), rng.usize(..bytes.len()));
    let length = rng.usize(1..16).min(bytes.len() - at.max(other));
    match rng.u32(..16) {
        0..=9 => bytes[at] ^= 1 << rng.u32(..8),
        10..=11 => bytes[at] = rng.u8(..),
        12 => bytes[at..at + length].fill(if rng.bool() { 0 } else { 0xFF }),
        13 => bytes.copy_within(other..other + length, at),
        14 => drop(bytes.splice(at & !3..at & !3, bytes[other..other + (length & !3)].to_vec())),
        _ => bytes.truncate(at.max(1)),
    }
}

/// `CLVK_TEST_MUTANTS` says how many to try, and `CLVK_TEST_FIRST_MUTANT` where to start.
#[test]
fn damaged_bitcode_does_no_harm() {
    let (first, count) = (setting("CLVK_TEST_FIRST_MUTANT", 0), setting("CLVK_TEST_MUTANTS", 3000));
    let files: Vec<PathBuf> = kernel_files(if count > 3000 || first > 0 { usize::MAX } else { 3 });
    let originals: Vec<Vec<u8>> = files.iter().filter_map(|file| bitcode(file)).collect();
    assert!(originals.len() > 10);
    let (progress, watcher) = channel();
    let worker = std::thread::spawn(move || {
        let (mut translated, mut linked) = (0, 0);
        for seed in first..first + count {
            progress.send(seed).expect("the watcher waits");
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut bytes = originals[rng.usize(..originals.len())].clone();
            (0..rng.u32(1..=3)).for_each(|_| mutate(&mut bytes, &mut rng));
            if let Ok(module) = translate(&bytes, OPTIONS) {
                translated += 1;
                linked +=
                    u64::from(Program::link(&[&module.words], &Default::default(), &Target::with_everything()).is_ok());
            }
        }
        (translated, linked)
    });
    let mut seed = first;
    loop {
        match watcher.recv_timeout(HANG) {
            Ok(next) => seed = next,
            Err(RecvTimeoutError::Timeout) => panic!("mutant {seed} hangs"),
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    let (translated, linked) = worker.join().unwrap_or_else(|_| panic!("mutant {seed} failed"));
    println!("{count} mutants: {translated} translated, {linked} linked");
    check_peak_memory();
    assert!(count < 100 || (0 < linked && linked < translated && translated < count), "not every outcome was tested");
}

#[test]
fn truncated_bitcode_is_never_accepted() {
    let whole = bitcode(&kernel_files(1)[0]).expect("the file compiles");
    let words = translate(&whole, OPTIONS).expect("the whole is accepted").words;
    // Only the marks that end the last block may be missing.
    for length in 0..whole.len() {
        let result = translate(&whole[..length], OPTIONS);
        assert!(
            result.is_err() || (length + 8 >= whole.len() && result.is_ok_and(|cut| cut.words == words)),
            "{length}"
        );
    }
}
