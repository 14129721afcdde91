//! Lowers OpenCL SPIR-V to Vulkan SPIR-V and a kernel interface. No I/O and no Vulkan calls.
//!
//! Each folder imports only from those below it:
//!
//! | Folder | Job |
//! |---|---|
//! | `passes` | transforms the IR; `passes/table.rs` lists the passes in order |
//! | `probes` | writes the shaders that measure a driver's arithmetic, and judges their results |
//! | `write` | turns the IR into a shader |
//! | `read` | turns modules into the IR, and links them with the builtin library |
//! | `analysis` | finds loops, trip counts, alignments and what pointers point into |
//! | `ir` | the IR, with its builder, verifier and text form |
#![forbid(unsafe_code)]

mod analysis;
pub mod checks;
mod context;
mod error;
pub mod image_format;
mod interface;
mod ir;
mod limits;
mod passes;
mod probes;
mod program;
mod read;
mod subgroups;
mod trace;
mod write;

pub use error::Error;
pub use interface::*;
pub use limits::MAX_MODULE_BYTES;
pub use probes::Probe;
pub use program::Program;
pub use shader_target::{
    AddressForm, Budgets, Checks, Features, FloatBehavior, FloatControl, PerWidth, SharedPointers, Target, Workarounds,
};
pub use trace::{PassTime, Snapshot, Trace};

/// A hash of the compiled builtin library, which depends on the Clang that built it as well as on its source.
pub const LIBRARY_HASH: &str = env!("CLVK_LIBRARY_HASH");

/// Indexes the builtin library now, which otherwise happens in the first link.
pub fn load_library() {
    read::load_library();
}

/// Checks that `words` (of either byte order) are laid out as an OpenCL SPIR-V module, and says what it needs.
pub fn summarize(words: &[u32]) -> Result<Summary, Error> {
    read::summarize(words)
}

/// The names of the passes, in the order in which they first run.
pub fn pass_names() -> Vec<&'static str> {
    passes::all_passes().iter().map(|pass| pass.name).collect()
}

/// A SPIR-V module as assembly text.
pub fn disassemble(words: &[u32]) -> Result<String, Error> {
    use rspirv::binary::Disassemble;
    let module = rspirv::dr::load_words(words).map_err(|error| Error::Invalid(error.to_string()))?;
    Ok(module.disassemble() + "\n")
}

#[cfg(test)]
mod file_tests;
