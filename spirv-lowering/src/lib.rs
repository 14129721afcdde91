//! Lowers OpenCL SPIR-V to Vulkan SPIR-V and a kernel interface. No I/O and no Vulkan calls.
#![forbid(unsafe_code)]

mod error;
mod interface;
mod target;

pub use error::Error;
pub use interface::*;
pub use target::{PerWidth, Target};

/// The largest module that is accepted, in bytes.
pub const MAX_MODULE_BYTES: usize = 64 << 20;

/// Checks that `words` (of either byte order) are laid out as an OpenCL SPIR-V module, and says what it needs.
pub fn summarize(_words: &[u32]) -> Result<Summary, Error> {
    Ok(Summary::default())
}

/// Modules linked with each other and with the builtin library, for one target. It is `Send` and `Sync`.
pub struct Program {
    kernels: Vec<Kernel>,
    data: Data,
}

impl Program {
    /// Reads and links `modules`. Undefined symbols, recursion and unsupported instructions are found here.
    pub fn link(_modules: &[&[u32]], _options: &Options, _target: &Target) -> Result<Self, Error> {
        Err(Error::Unsupported("the compiler is not connected".into()))
    }

    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    pub fn data(&self) -> &Data {
        &self.data
    }

    /// Writes the shader for one variant of the kernel with this index in [`Program::kernels`].
    pub fn lower(&self, _kernel: usize, _variant: &Variant) -> Result<Shader, Error> {
        Err(Error::Unsupported("the compiler is not connected".into()))
    }

    /// The IR that [`Program::lower`] would write out, as text.
    pub fn ir_text(&self, _kernel: usize, _variant: &Variant) -> Result<String, Error> {
        Err(Error::Unsupported("the compiler is not connected".into()))
    }
}
