//! From OpenCL C, SPIR-V or a program binary to kernels that can be lowered: Clang, build options, the binary
//! format and the disk cache. Nothing here knows of OpenCL's objects or of Vulkan.

mod attempts;
mod binary;
mod builtin_table;
pub mod cache;
mod clang;
mod constraints;
mod declarations;
mod diagnostics;
mod environment;
mod executable;
mod il;
mod includes;
mod options;
mod rewrites;
mod source;
mod toolchain;
mod typical;
mod words;
mod zero_length;

pub use binary::{Binary, BinaryKind};
pub use environment::Environment;
pub use executable::Executable;
pub use il::Il;
pub use options::{CompileOptions, LinkOptions};
pub use source::SOURCE_NAME;
pub use source::{Header, compile};
pub use toolchain::Toolchain;
pub use typical::typical_launch;

/// Why a program cannot be built. The text is written for a build log.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("error: invalid options: {0}")]
    Options(String),
    /// Clang is missing, or cannot run.
    #[error("error: {0}")]
    Toolchain(String),
    /// Clang's diagnostics, or those of the translation to SPIR-V.
    #[error("{0}")]
    Source(String),
    #[error("error: invalid program binary: {0}")]
    Binary(String),
    #[error("error: the program needs {0}, which this device lacks")]
    MissingFeature(String),
    #[error("error: {0}")]
    Lowering(#[from] spirv_lowering::Error),
    #[error("error: internal compiler error, please report it: {0}")]
    Internal(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
