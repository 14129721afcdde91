//! Lowers OpenCL SPIR-V to Vulkan SPIR-V and a kernel interface. No I/O and no Vulkan calls.
//!
//! `read` turns modules into the IR, `passes` lists what is done to it, and `write` turns it into a shader.
#![forbid(unsafe_code)]

mod call_graph;
mod error;
mod interface;
mod ir;
mod limits;
mod passes;
mod read;
mod target;
mod write;

use cranelift_entity::PrimaryMap;

pub use error::Error;
pub use interface::*;
pub use limits::MAX_MODULE_BYTES;
pub use target::{PerWidth, Target};

/// Checks that `words` (of either byte order) are laid out as an OpenCL SPIR-V module, and says what it needs.
pub fn summarize(words: &[u32]) -> Result<Summary, Error> {
    read::summarize(words)
}

/// Modules linked with each other and with the builtin library, for one target. It is `Send` and `Sync`.
pub struct Program {
    target: Target,
    kernels: Vec<Kernel>,
    entries: Vec<passes::Entry>,
    functions: passes::Functions,
    variables: PrimaryMap<ir::Variable, read::VariableData>,
    data: Data,
}

impl Program {
    /// Reads and links `modules`. Undefined symbols, recursion and unsupported instructions are found here.
    pub fn link(modules: &[&[u32]], options: &Options, target: &Target) -> Result<Self, Error> {
        let mut linked = read::link(modules, options, target)?;
        call_graph::check_and_describe(&mut linked)?;
        let with_entry = |(index, (kernel, id))| match linked.refusals.remove(&index) {
            Some(error) => (kernel, passes::Entry::refused(id, error)),
            None => (kernel, passes::Entry::new(id)),
        };
        let (kernels, entries) = linked.kernels.into_iter().enumerate().map(with_entry).unzip();
        Ok(Program {
            target: target.clone(),
            kernels,
            entries,
            functions: passes::Functions::new(linked.functions, linked.with_denormals),
            variables: linked.variables,
            data: linked.data,
        })
    }

    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    pub fn data(&self) -> &Data {
        &self.data
    }

    /// Writes the shader for one variant of the kernel with this index in [`Program::kernels`].
    pub fn lower(&self, kernel: usize, variant: &Variant) -> Result<Shader, Error> {
        let launch = self.launch(kernel, variant)?;
        let shader =
            passes::lower(&self.entries[kernel], &self.functions, &launch).and_then(|ir| write::write(ir, &launch));
        shader.map_err(|error| error.within(&launch.kernel.name))
    }

    /// The IR that [`Program::lower`] would write out, as text.
    pub fn ir_text(&self, kernel: usize, variant: &Variant) -> Result<String, Error> {
        let launch = self.launch(kernel, variant)?;
        Ok(passes::lower(&self.entries[kernel], &self.functions, &launch)?.func.to_string())
    }

    fn launch<'a>(&'a self, kernel: usize, variant: &'a Variant) -> Result<passes::Launch<'a>, Error> {
        let fits = |kernel: &&Kernel| kernel.args.len() == variant.args.len() && !variant.local_size.contains(&0);
        match self.kernels.get(kernel).filter(fits) {
            Some(kernel) => Ok(passes::Launch {
                target: &self.target,
                kernel,
                variant,
                variables: &self.variables,
                data: &self.data,
            }),
            None => Err(Error::Invalid("the variant does not fit the kernel".into())),
        }
    }
}
