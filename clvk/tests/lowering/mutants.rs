//! Damaged modules are refused or lowered to valid shaders, with no panic, hang or runaway memory.
//!
//! `CLVK_TEST_MUTANTS` says how many to try, and `CLVK_TEST_FIRST_MUTANT` where to start.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use spirv_lowering::{Target, summarize};

use crate::modules::{compile_file, lower};

pub const HANG: Duration = Duration::from_secs(60);
const RUNAWAY_KIB: u64 = 2 << 20;

pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a number"))
}

/// The kernel-file tests, or for a short run a few from each folder.
pub fn kernel_files(per_folder: usize) -> Vec<PathBuf> {
    let sorted = |folder: &Path| {
        let mut paths: Vec<_> =
            folder.read_dir().expect("a folder").map(|entry| entry.expect("an entry").path()).collect();
        paths.sort();
        paths
    };
    let folders = sorted(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/kernels"));
    folders.iter().filter(|path| path.is_dir()).flat_map(|folder| sorted(folder).into_iter().take(per_folder)).collect()
}

/// Most changes keep the instructions' lengths, so that the damage gets past the first scan.
fn mutate(words: &mut Vec<u32>, rng: &mut fastrand::Rng) {
    let next = |&at: &usize| Some(at + (words[at] >> 16).max(1) as usize).filter(|&next| next < words.len());
    let mut starts: Vec<usize> = std::iter::successors(Some(5).filter(|&at| at < words.len()), next).collect();
    const OP_NAME: u32 = 5;
    starts.retain(|&at| words[at] & 0xFFFF != OP_NAME);
    let (Some(at), Some(other)) = (rng.choice(&starts).copied(), rng.choice(&starts).copied()) else { return };
    let span = |at: usize| at..(at + (words[at] >> 16).max(1) as usize).min(words.len());
    let (span, other_span) = (span(at), span(other));
    let operand = rng.usize(span.clone()).max(at + 1).min(words.len() - 1);
    match rng.u32(..16) {
        0..=3 => words[operand] = words[operand].wrapping_add_signed(rng.i32(-8..=8)),
        4..=5 => words[operand] = rng.u32(..words[3].max(1)),
        6 => words[operand] = [0, 1, 3, 64, 1 << 16, 1 << 31, u32::MAX][rng.usize(..7)],
        7..=9 => {
            // An operand from another instruction of the same kind is likely to make sense.
            let twins: Vec<usize> = starts.iter().copied().filter(|&twin| words[twin] == words[at]).collect();
            let twin = rng.choice(twins).unwrap_or(at);
            words[operand] = words.get(twin + operand - at).copied().unwrap_or(0);
        }
        10 => words[at] = words[at].wrapping_add_signed(rng.i32(-4..=4)),
        11 => words[at] = words[at] & !0xFFFF | if rng.bool() { words[other] & 0xFFFF } else { rng.u32(..400) },
        12 => drop(words.drain(span)),
        13 => drop(words.splice(at..at, words[other_span].to_vec())),
        14 => {
            let anywhere = rng.usize(..words.len());
            words[anywhere] ^= 1 << rng.u32(..32);
        }
        _ if rng.u32(..4) == 0 => words.truncate(rng.usize(..words.len())),
        _ => words[operand] = rng.u32(..),
    }
}

/// Fails if the process has ever held too much memory, which only Linux tells.
pub fn check_peak_memory() {
    let Ok(status) = std::fs::read_to_string("/proc/self/status") else {
        return eprintln!("skipped the check of peak memory: the system does not tell it");
    };
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).expect("the peak resident size");
    let kib: u64 = line.trim_end_matches("kB").trim().parse().expect("a number");
    println!("peak memory {} MiB", kib >> 10);
    assert!(kib < RUNAWAY_KIB);
}

#[test]
fn damaged_modules_do_no_harm() {
    let (first, count) = (setting("CLVK_TEST_FIRST_MUTANT", 0), setting("CLVK_TEST_MUTANTS", 3000));
    let files = kernel_files(if count > 3000 || first > 0 { usize::MAX } else { 2 });
    let originals: Vec<Vec<u32>> = files.iter().filter_map(|file| compile_file(file)).collect();
    assert!(originals.len() > 10);
    let (progress, watcher) = channel();
    let worker = std::thread::spawn(move || {
        let mut targets = [Target::with_everything(), crate::smallest_target()];
        targets[1].workarounds.cuts_long_loops = true;
        let mut lowered = 0u64;
        for seed in first..first + count {
            progress.send(seed).expect("the watcher waits");
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut words = originals[rng.usize(..originals.len())].clone();
            (0..rng.u32(1..=2)).for_each(|_| mutate(&mut words, &mut rng));
            let Ok(shaders) = summarize(&words).and_then(|_| lower(&words, &targets[usize::from(seed % 4 == 0)]))
            else {
                continue;
            };
            lowered += 1;
            if seed % 15 == 0 {
                assert_eq!(shaders.iter().find_map(crate::complaint), None);
            }
        }
        lowered
    });
    let mut seed = first;
    loop {
        match watcher.recv_timeout(HANG) {
            Ok(next) => seed = next,
            Err(RecvTimeoutError::Timeout) => panic!("mutant {seed} hangs"),
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    let lowered = worker.join().unwrap_or_else(|_| panic!("mutant {seed} failed"));
    println!("{count} mutants: {lowered} lowered, the rest refused");
    check_peak_memory();
    assert!(count < 100 || lowered > count / 20, "too few mutants got past the reader to test the passes");
}

/// The checksum stops accidents. These mutants get a right one, so that the damage reaches the decoder and the compiler.
#[test]
fn damaged_binaries_do_no_harm() {
    const CHECKSUM: std::ops::Range<usize> = 12..44;
    let original = include_bytes!("../../../tests/data/version-1.bin");
    let (first, count) = (setting("CLVK_TEST_FIRST_MUTANT", 0), setting("CLVK_TEST_MUTANTS", 3000));
    let (mut decoded, mut lowered) = (0, 0);
    for seed in first..first + count {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut bytes = original.to_vec();
        // The lengths and flags are at the start.
        let end = if rng.u32(..4) == 0 { CHECKSUM.end + 16 } else { bytes.len() };
        let at = rng.usize(CHECKSUM.end..end);
        match rng.u32(..8) {
            0 => bytes.truncate(at),
            1 => drop(bytes.splice(at..at, std::iter::repeat_n(0xff, rng.usize(1..10)))),
            2 => bytes[at] = rng.u8(..),
            _ => bytes[at] ^= 1 << rng.u32(..7),
        }
        let checksum = blake3::hash(&bytes[CHECKSUM.end..]);
        bytes[CHECKSUM].copy_from_slice(checksum.as_bytes());
        if let Ok(binary) = clvk::frontend::Binary::decode(&bytes) {
            decoded += 1;
            lowered +=
                binary.modules().iter().filter(|module| lower(module, &Target::with_everything()).is_ok()).count();
        }
    }
    println!("{count} mutants: {decoded} decoded, {lowered} lowered");
    check_peak_memory();
    assert!(count < 100 || (0 < lowered && lowered < decoded), "the mutants did not test both outcomes");
}
