//! A program object: where it came from, and the state of its build on each device.

pub mod arguments;
pub mod kernel;
mod lazy_pipeline;
pub mod local_sizes;
pub mod pipelines;
pub mod slow_compiles;
pub mod tiers;
mod timing;

use std::sync::Arc;

use locks::{Mutex, rank};
use opencl_sys::*;

use self::pipelines::ProgramResources;
use crate::error::{Error, Result, contain, ensure, error, fail};
use crate::frontend::{self, Binary, BinaryKind, CompileOptions, Executable, Header, Il, LinkOptions};
use crate::object::{ApiObject, Object, Ref};
use crate::runtime::context::Context;
use crate::runtime::device::DeviceRef;

pub enum Origin {
    Source(Vec<u8>),
    /// The bytes as they were given, and the module with the specialisation constants set so far.
    Il(Vec<u8>, Mutex<Il, { rank::COMPILATION }>),
    /// One binary for each of the program's devices.
    Binaries(Vec<Arc<Binary>>),
    Link,
    /// Kernels of the driver's own, with their source.
    BuiltIn(&'static str),
}

pub struct Program {
    pub context: Ref<Context>,
    pub devices: Vec<DeviceRef>,
    pub origin: Origin,
    state: Mutex<State, { rank::PROGRAM }>,
}

struct State {
    /// One for each of the program's devices.
    builds: Vec<BuildRecord>,
    attachments: usize,
}

/// The outcome of the last build, compilation or link on one device.
#[derive(Clone)]
pub struct BuildRecord {
    pub status: cl_build_status,
    pub options: Vec<u8>,
    pub log: String,
    pub binary: Option<Arc<Binary>>,
    pub built: Option<Arc<DeviceProgram>>,
}

/// A program that is ready to run on one device.
pub struct DeviceProgram {
    pub device: DeviceRef,
    pub executable: Executable,
    pub resources: ProgramResources,
}

/// A kernel object's hold on its program, which cannot be built again while there is one.
pub struct Attachment {
    program: Ref<Program>,
    built: Vec<Arc<DeviceProgram>>,
}

impl ApiObject for Program {
    const INVALID: cl_int = CL_INVALID_PROGRAM;
    const NAME: &'static str = "program";

    fn context(&self) -> Option<&Context> {
        Some(&self.context)
    }
}

/// A failure to lower a kernel when it is launched.
impl From<frontend::Error> for Error {
    fn from(error: frontend::Error) -> Self {
        error!(CL_OUT_OF_RESOURCES, "{error}")
    }
}

/// The codes with which one of the three ways to build fails.
#[derive(Clone, Copy)]
struct Codes {
    options: cl_int,
    failure: cl_int,
}

const BUILD: Codes = Codes { options: CL_INVALID_BUILD_OPTIONS, failure: CL_BUILD_PROGRAM_FAILURE };
const COMPILE: Codes = Codes { options: CL_INVALID_COMPILER_OPTIONS, failure: CL_COMPILE_PROGRAM_FAILURE };
const LINK: Codes = Codes { options: CL_INVALID_LINKER_OPTIONS, failure: CL_LINK_PROGRAM_FAILURE };

impl Program {
    pub fn new(context: Ref<Context>, devices: Vec<DeviceRef>, origin: Origin) -> Ref<Self> {
        let builds =
            (0..devices.len()).map(|slot| BuildRecord::new(CL_BUILD_NONE, b"", origin.given_binary(slot))).collect();
        Object::new(Self { context, devices, origin, state: Mutex::new(State { builds, attachments: 0 }) })
    }

    /// A program of built-in kernels, which is ready to run.
    pub fn built_in(context: Ref<Context>, devices: Vec<DeviceRef>, source: &'static str) -> Result<Ref<Self>> {
        let program = Self::new(context, devices, Origin::BuiltIn(source));
        let outcome = program.compile_and_link(&program.devices, b"")?;
        outcome.map_err(|cause| error!(CL_OUT_OF_RESOURCES, "the built-in kernels cannot be built: {cause}"))?;
        Ok(program)
    }

    pub fn is_built_in(&self) -> bool {
        matches!(self.origin, Origin::BuiltIn(_))
    }

    fn slot(&self, device: DeviceRef) -> Result<usize> {
        let slot = self.devices.iter().position(|&own| own == device);
        slot.ok_or_else(|| error!(CL_INVALID_DEVICE, "{} is not a device of the program", device.name()))
    }

    pub fn build_on(&self, device: DeviceRef) -> Result<BuildRecord> {
        Ok(self.state.lock().builds[self.slot(device)?].clone())
    }

    /// Each device's binary, if it has one.
    pub fn binaries(&self) -> Vec<Option<Arc<Binary>>> {
        self.state.lock().builds.iter().map(|build| build.binary.clone().filter(|_| !self.is_built_in())).collect()
    }

    /// The specification gives argument information for source only if a build asked for it.
    pub fn withholds_arg_info(&self) -> bool {
        let asks = |build: &BuildRecord| CompileOptions::parse(&build.options).is_ok_and(|options| options.arg_info);
        matches!(self.origin, Origin::Source(_)) && !self.state.lock().builds.iter().any(asks)
    }

    /// The executables that have been built. There is at least one.
    pub fn built(&self) -> Result<Vec<Arc<DeviceProgram>>> {
        self.state.lock().built()
    }

    /// The outer error means that nothing was started, and the inner one that the build failed.
    pub fn build(&self, devices: &[DeviceRef], options: &[u8]) -> Result<Result<()>> {
        ensure!(!matches!(self.origin, Origin::Link), CL_INVALID_OPERATION, "a linked program cannot be built again");
        ensure!(!self.is_built_in(), CL_INVALID_OPERATION, "built-in kernels need no build");
        self.compile_and_link(devices, options)
    }

    fn compile_and_link(&self, devices: &[DeviceRef], options: &[u8]) -> Result<Result<()>> {
        self.run(devices, options, BUILD, |slot, log| {
            let options = CompileOptions::parse(options)?;
            let input = match self.origin.given_binary(slot) {
                Some(binary) => binary,
                None => Arc::new(self.compile_on(slot, &[], &options, log)?),
            };
            Ok(Binary::link(&[&input], LinkOptions::default()))
        })
    }

    /// The errors are as for [`Program::build`].
    pub fn compile(&self, devices: &[DeviceRef], options: &[u8], headers: &[Header]) -> Result<Result<()>> {
        let has_text = matches!(self.origin, Origin::Source(_) | Origin::Il(..));
        ensure!(has_text, CL_INVALID_OPERATION, "the program has no source or IL to compile");
        self.run(devices, options, COMPILE, |slot, log| {
            self.compile_on(slot, headers, &CompileOptions::parse(options)?, log)
        })
    }

    /// Makes a program from compiled objects and libraries. After a failed link it is there to hold the log.
    pub fn link(
        context: Ref<Context>,
        devices: Vec<DeviceRef>,
        options: &[u8],
        inputs: &[Ref<Self>],
    ) -> Result<(Ref<Self>, Result<()>)> {
        let parsed = LinkOptions::parse(options).map_err(|cause| error!(LINK.options, "{cause}"))?;
        let binaries = devices.iter().map(|&device| linkable(inputs, device)).collect::<Result<Vec<_>>>()?;
        let linked: Vec<_> =
            devices.iter().zip(&binaries).filter(|(_, inputs)| !inputs.is_empty()).map(|(&device, _)| device).collect();
        ensure!(!linked.is_empty(), CL_INVALID_OPERATION, "no input is a compiled object or a library");
        let program = Self::new(context, devices, Origin::Link);
        let outcome = program.run(&linked, options, LINK, |slot, _| {
            Ok(Binary::link(&binaries[slot].iter().map(|binary| &**binary).collect::<Vec<_>>(), parsed))
        })?;
        Ok((program, outcome))
    }

    fn compile_on(
        &self,
        slot: usize,
        headers: &[Header],
        options: &CompileOptions,
        log: &mut String,
    ) -> frontend::Result<Binary> {
        let environment = self.devices[slot].environment();
        let source = match &self.origin {
            Origin::Source(source) => source,
            Origin::BuiltIn(source) => source.as_bytes(),
            Origin::Il(_, module) => return module.lock().compile(options, environment),
            Origin::Binaries(_) | Origin::Link => return Err(frontend::Error::Internal("nothing to compile".into())),
        };
        let object;
        (object, *log) = frontend::compile(source, headers, options, environment, &|| self.devices[slot].warm_up())?;
        Ok(object)
    }

    /// Marks the devices as busy, runs `make` for each with no lock held, and records what came of it.
    fn run(
        &self,
        devices: &[DeviceRef],
        options: &[u8],
        codes: Codes,
        make: impl Fn(usize, &mut String) -> frontend::Result<Binary>,
    ) -> Result<Result<()>> {
        let mut slots = devices.iter().map(|&device| self.slot(device)).collect::<Result<Vec<_>>>()?;
        slots.sort_unstable();
        slots.dedup();
        let earlier: Vec<BuildRecord> = {
            let mut state = self.state.lock();
            ensure!(state.attachments == 0, CL_INVALID_OPERATION, "the program still has kernel objects");
            let busy = slots.iter().any(|&slot| state.builds[slot].status == CL_BUILD_IN_PROGRESS);
            ensure!(!busy, CL_INVALID_OPERATION, "another build of the program has not finished");
            let started = BuildRecord::new(CL_BUILD_IN_PROGRESS, options, None);
            slots.iter().map(|&slot| std::mem::replace(&mut state.builds[slot], started.clone())).collect()
        };
        drop(earlier);

        let mut outcome = Ok(());
        for slot in slots {
            let mut build = BuildRecord::new(CL_BUILD_ERROR, options, self.origin.given_binary(slot));
            let attempt =
                || Ok(make(slot, &mut build.log).and_then(|binary| build.complete(binary, self.devices[slot])));
            // Even a panic must end the build, or the program would stay busy for good.
            if let Err(cause) = contain(attempt).unwrap_or_else(|panic| Err(frontend::Error::Internal(panic.message))) {
                build.log += cause.to_string().trim_end();
                build.log.push('\n');
                let code = if matches!(cause, frontend::Error::Options(_)) { codes.options } else { codes.failure };
                outcome = outcome.and(Err(error!(code, "{}", build.log.trim_end())));
            }
            self.state.lock().builds[slot] = build;
        }
        Ok(outcome)
    }
}

/// The inputs' binaries for one device: all of them, or none.
fn linkable(inputs: &[Ref<Program>], device: DeviceRef) -> Result<Vec<Arc<Binary>>> {
    let mut binaries = Vec::new();
    for build in inputs.iter().filter_map(|input| input.build_on(device).ok()) {
        ensure!(build.status != CL_BUILD_IN_PROGRESS, CL_INVALID_OPERATION, "an input is still being compiled");
        binaries.extend(build.binary.filter(|binary| binary.kind() != BinaryKind::Executable));
    }
    if !binaries.is_empty() && binaries.len() != inputs.len() {
        fail!(CL_INVALID_OPERATION, "only some inputs are compiled objects or libraries for {}", device.name());
    }
    Ok(binaries)
}

impl Origin {
    fn given_binary(&self, slot: usize) -> Option<Arc<Binary>> {
        if let Self::Binaries(binaries) = self { Some(binaries[slot].clone()) } else { None }
    }
}

impl State {
    fn built(&self) -> Result<Vec<Arc<DeviceProgram>>> {
        let built: Vec<_> = self.builds.iter().filter_map(|build| build.built.clone()).collect();
        ensure!(!built.is_empty(), CL_INVALID_PROGRAM_EXECUTABLE, "the program has not been built");
        Ok(built)
    }
}

impl BuildRecord {
    fn new(status: cl_build_status, options: &[u8], binary: Option<Arc<Binary>>) -> Self {
        Self { status, options: options.to_vec(), log: String::new(), binary, built: None }
    }

    fn complete(&mut self, binary: Binary, device: DeviceRef) -> frontend::Result<()> {
        let binary = Arc::new(binary);
        if binary.kind() == BinaryKind::Executable {
            let executable = Executable::new(binary.clone(), device.environment())?;
            let resources = ProgramResources::new(executable.kernels().len());
            self.built = Some(Arc::new(DeviceProgram { device, executable, resources }));
        }
        (self.status, self.binary) = (CL_BUILD_SUCCESS, Some(binary));
        Ok(())
    }
}

impl Attachment {
    pub fn new(program: Ref<Program>) -> Result<Self> {
        let mut state = program.state.lock();
        let built = state.built()?;
        state.attachments += 1;
        drop(state);
        Ok(Self { program, built })
    }

    pub fn program(&self) -> &Ref<Program> {
        &self.program
    }

    /// The executables that have been built. There is at least one.
    pub fn built(&self) -> &[Arc<DeviceProgram>] {
        &self.built
    }

    pub fn on(&self, device: DeviceRef) -> Option<&Arc<DeviceProgram>> {
        self.built.iter().find(|built| built.device == device)
    }
}

impl Clone for Attachment {
    fn clone(&self) -> Self {
        self.program.state.lock().attachments += 1;
        Self { program: self.program.clone(), built: self.built.clone() }
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.program.state.lock().attachments -= 1;
    }
}
