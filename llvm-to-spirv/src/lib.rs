//! Translates the LLVM bitcode that Clang emits for `spir64` into OpenCL SPIR-V. It does no I/O and links no LLVM.
//!
//! The input is the output of Clang 15 or later with no optimisation pass run, which uses a small part of LLVM. Bitcode
//! is read, and not LLVM's text, because LLVM keeps only the former compatible between versions.
//!
//! | Module | Job |
//! |---|---|
//! | `bitcode` | decodes the bytes into an `llvm::Module` |
//! | `translate` | walks that module's variables, functions and instructions |
//! | `builtins` | turns calls to OpenCL's and LLVM's built-in functions into instructions |
//! | `builder` | writes SPIR-V, and supplies what it lacks, such as 128-bit integers |
//!
//! A function with a body belongs to the program, whatever its name. Only a declaration can be a builtin.
//!
//! Damaged input never causes a panic, and time and memory stay bounded. It is not verified, though: the result may be
//! SPIR-V that is just as damaged.
#![forbid(unsafe_code)]

mod bitcode;
mod builder;
mod builtins;
pub mod clang;
mod error;
mod limits;
mod llvm;
mod ptx;
mod translate;
mod types;

use std::collections::BTreeSet;

pub use error::{Error, Fault};
pub use limits::MAX_BITCODE_BYTES;
use translate::Scope;

/// What the translation must know about the device.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// `long double` is computed as `double` if the device has that, and otherwise as `float`.
    pub has_doubles: bool,
}

/// A translated module.
#[derive(Clone, Debug)]
pub struct Translation {
    pub words: Vec<u32>,
    /// The source names of the program's own overloadable functions, leaving out members and those in
    /// namespaces. While it parses, Clang lets each of these hide the builtins of the same name.
    pub overloads: BTreeSet<String>,
}

/// Translates one module of bitcode.
pub fn translate(bitcode: &[u8], options: Options) -> Result<Translation, Error> {
    let (module, types) = bitcode::read(bitcode)?;
    match translate::run(&module, types, options, Scope::All) {
        // Programs include headers with helpers for other devices, in assembly for example, which they never call.
        Err(Error { fault: Fault::Unsupported(_), .. })
            if module.functions.iter().any(|function| function.is_kernel) =>
        {
            drop(module);
            let (module, types) = bitcode::read(bitcode)?;
            translate::run(&module, types, options, Scope::ReachedFromKernels)
        }
        outcome => outcome,
    }
}
