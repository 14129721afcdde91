//! A program linked for one device: its kernels, its data, and a shader for each variant that is launched.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use spirv_lowering::{Data, Kernel, Options, Program, Shader, Target, Variant};

use super::cache::{self, Key};
use super::{Binary, Environment, Error, Result};

/// Only the pages that are touched cost memory. It fits in the address space that allocations leave free.
const COMPILER_STACK_BYTES: usize = 64 << 20;

#[derive(Serialize, Deserialize)]
struct Interface {
    kernels: Vec<Kernel>,
    data: Data,
}

pub struct Executable {
    linker: Linker,
    key: Key,
    interface: Interface,
}

/// Links on first use, which never comes while the disk cache has every answer.
struct Linker {
    binary: Arc<Binary>,
    target: Target,
    program: OnceLock<Result<Program>>,
}

impl Linker {
    fn program(&self) -> Result<&Program> {
        let link = || {
            let modules: Vec<&[u32]> = self.binary.modules().iter().map(Vec::as_slice).collect();
            let options =
                Options { relaxed_math: self.binary.relaxed_math, exact_divide_sqrt: self.binary.exact_divide_sqrt };
            Program::link(&modules, &options, &self.target)
        };
        self.program.get_or_init(|| guarded(link)).as_ref().map_err(Error::clone)
    }
}

impl Executable {
    pub fn new(binary: Arc<Binary>, environment: &Environment) -> Result<Self> {
        binary.check(environment)?;
        let key = Key::new("program", &(&*binary, &environment.target));
        let linker = Linker { binary, target: environment.target, program: OnceLock::new() };
        let interface = cache::load_or_make(&key, || {
            linker
                .program()
                .map(|program| Interface { kernels: program.kernels().to_vec(), data: program.data().clone() })
        })?;
        Ok(Self { linker, key, interface })
    }

    /// Global constructors are among them.
    pub fn kernels(&self) -> &[Kernel] {
        &self.interface.kernels
    }

    pub fn data(&self) -> &Data {
        &self.interface.data
    }

    /// Each global size must be a multiple of the work-group size.
    pub fn uniform_work_groups(&self) -> bool {
        self.linker.binary.uniform_work_groups
    }

    /// The shader for one variant of the kernel with this index in [`Executable::kernels`].
    pub fn lower(&self, kernel: usize, variant: &Variant) -> Result<Shader> {
        cache::load_or_make(&self.shader_key(kernel, variant), || {
            let program = self.linker.program()?;
            guarded(|| program.lower(kernel, variant))
        })
    }

    /// What [`Executable::lower`] gives, if the disk cache has it.
    pub fn cached(&self, kernel: usize, variant: &Variant) -> Option<Shader> {
        cache::load(&self.shader_key(kernel, variant))
    }

    fn shader_key(&self, kernel: usize, variant: &Variant) -> Key {
        Key::new("shader", &(&self.key, kernel, variant))
    }

    /// Stands for the program and its target in the disk cache.
    pub fn key(&self) -> &Key {
        &self.key
    }

    /// Runs `work` on the linked program, past the caches, to look inside the compiler.
    pub fn inspect<T: Send>(
        &self,
        work: impl FnOnce(&Program) -> Result<T, spirv_lowering::Error> + Send,
    ) -> Result<T> {
        let program = self.linker.program()?;
        guarded(|| work(program))
    }
}

/// Runs the compiler on a thread of its own, since the application's may have a small stack, and turns a panic into
/// an error for the build log.
pub(super) fn guarded<T: Send>(work: impl FnOnce() -> Result<T, spirv_lowering::Error> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().name("clvk-compile".into()).stack_size(COMPILER_STACK_BYTES);
        let running = os::signals::blocked(|| thread.spawn_scoped(scope, work))
            .map_err(|error| Error::Toolchain(format!("cannot start a thread: {error}")))?;
        let outcome = running.join().map_err(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Error::Internal(text.unwrap_or("a panic").to_owned())
        })?;
        Ok(outcome?)
    })
}
