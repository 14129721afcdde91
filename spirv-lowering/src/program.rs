//! A linked program, and the shaders of its kernels.

use std::cell::RefCell;

use crate::context::Launch;
use crate::error::{Error, Result};
use crate::ir::Function;
use crate::passes::{Cache, Runner};
use crate::read::{self, Linked};
use crate::trace::{Trace, Tracer};
use crate::write::write;
use crate::{Data, Kernel, Options, Shader, Target, Variant};

/// Modules linked with each other and with the builtin library, for one target. It is `Send` and `Sync`.
pub struct Program {
    target: Target,
    linked: Linked,
    cache: Cache,
}

impl Program {
    /// Reads and links `modules`. Undefined symbols, recursion and unsupported instructions are found here.
    pub fn link(modules: &[&[u32]], options: &Options, target: &Target) -> Result<Self> {
        let linked = read::link(modules, options, target)?;
        Ok(Program { target: *target, cache: Cache::new(&linked), linked })
    }

    pub fn kernels(&self) -> &[Kernel] {
        &self.linked.kernels
    }

    pub fn data(&self) -> &Data {
        &self.linked.data
    }

    /// Writes the shader for one variant of the kernel with this index in [`Program::kernels`].
    pub fn lower(&self, kernel: usize, variant: &Variant) -> Result<Shader> {
        let launch = self.launch(kernel, variant)?;
        let lowered = self.run_passes(kernel, launch, &self.cache, None);
        let shader = lowered.and_then(|(func, shader)| write(&func, shader, &launch));
        shader.map_err(|error| error.within(&launch.kernel.name))
    }

    /// The IR that [`Program::lower`] would write out, as text.
    pub fn ir_text(&self, kernel: usize, variant: &Variant) -> Result<String> {
        let launch = self.launch(kernel, variant)?;
        let (func, _) = self.run_passes(kernel, launch, &self.cache, None)?;
        Ok(format!("// {}\n{func}", launch.kernel.name.escape_debug()))
    }

    /// Lowers a variant from the start, sharing nothing with earlier calls. It times every pass, and keeps the IR after
    /// those that `print_after` names.
    pub fn trace(&self, kernel: usize, variant: &Variant, print_after: &[String]) -> Trace {
        let tracer = RefCell::new(Tracer::new(print_after));
        let outcome = self.launch(kernel, variant).and_then(|launch| {
            let (func, shader) = self.run_passes(kernel, launch, &Cache::new(&self.linked), Some(&tracer))?;
            let stopwatch = tracer.borrow().start();
            write(&func, shader, &launch)?;
            tracer.borrow_mut().stop("write", stopwatch);
            Ok(())
        });
        Trace { error: outcome.err(), ..tracer.into_inner().trace }
    }

    fn run_passes(
        &self,
        kernel: usize,
        launch: Launch,
        cache: &Cache,
        tracer: Option<&RefCell<Tracer>>,
    ) -> Result<(Function, Shader)> {
        if let Some(refusal) = self.linked.refusals.get(&kernel) {
            return Err(refusal.clone());
        }
        Runner { linked: &self.linked, target: &self.target, cache, tracer }
            .lower(self.linked.entry_functions[kernel], launch)
    }

    fn launch<'a>(&'a self, kernel: usize, variant: &'a Variant) -> Result<Launch<'a>> {
        let Linked { kernels, variables, data, debug_info, .. } = &self.linked;
        let fits = |kernel: &&Kernel| kernel.args.len() == variant.args.len() && !variant.local_size.contains(&0);
        match kernels.get(kernel).filter(fits) {
            Some(kernel) => Ok(Launch { target: &self.target, kernel, variant, variables, data, debug_info }),
            None => Err(Error::Invalid("the variant does not fit the kernel".into())),
        }
    }
}
