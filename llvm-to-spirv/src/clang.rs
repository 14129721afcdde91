//! How to ask any Clang for bitcode that this crate reads. The driver and the build of its library both use this.

pub const OLDEST_VERSION: u32 = 15;
/// The versions that are known to work.
const TESTED_VERSIONS: std::ops::RangeInclusive<u32> = OLDEST_VERSION..=23;

/// The names to look for Clang by, best first. A later version is untried, and a plain `clang` may be too old.
pub fn names() -> impl Iterator<Item = String> {
    let numbered = |version: u32| format!("clang-{version}");
    let later = TESTED_VERSIONS.end() + 1..TESTED_VERSIONS.end() + 16;
    TESTED_VERSIONS.rev().map(numbered).chain(later.map(numbered)).chain(["clang".to_owned()])
}

/// Zig is Clang's front end when it is given `-cc1`, but is Clang's driver only after this word.
pub fn driver_subcommand(program: &std::path::Path) -> Option<&'static str> {
    (program.file_stem()? == "zig").then_some("clang")
}

/// The start of Clang's command line. The language, the input and the output are still to be added.
pub const FLAGS: &[&str] = &[
    "-cc1",
    "-triple",
    "spir64",
    "-emit-llvm-bc",
    // -O0 drops the bodies of `inline` functions. No pass runs, because lowering does the optimising.
    "-O1",
    "-disable-llvm-passes",
    // Without it, Clang marks every loop as not to be unrolled.
    "-funroll-loops",
    "-disable-lifetime-markers",
    // Where Clang's output is wrong, the translation names the source line. The verifier would only abort.
    "-disable-llvm-verifier",
    "-disable-free",
    "-discard-value-names",
    "-relaxed-aliasing",
    // Clang then declares each builtin function on first use, which is ten times as fast as parsing `opencl-c.h`.
    "-fdeclare-opencl-builtins",
    "-nostdsysteminc",
];

/// The text that must precede a source. It declares OpenCL C's types and constants.
pub const HEADER: &str = include_str!("header.h");
