//! Kernel objects.

use std::sync::Arc;

use locks::{Mutex, rank};
use opencl_sys::*;

use super::arguments::{Arguments, Value};
use super::pipelines::RecentPipelines;
use super::slow_compiles::Notice;
use super::{Attachment, DeviceProgram};
use crate::error::{Result, ensure, error};
use crate::frontend::{self, typical_launch};
use crate::object::{ApiObject, Object, Ref};
use crate::runtime::context::Context;
use crate::runtime::device::DeviceRef;

pub struct Kernel {
    pub attachment: Attachment,
    /// The kernel in each of the attachment's executables.
    entries: Vec<DeviceKernel>,
    pub arguments: Mutex<Arguments, { rank::KERNEL_ARGUMENTS }>,
}

/// A kernel on one device.
pub struct DeviceKernel {
    pub built: Arc<DeviceProgram>,
    pub index: usize,
    pub(crate) recent: Mutex<RecentPipelines, { rank::RECENT_PIPELINES }>,
}

impl ApiObject for Kernel {
    const INVALID: cl_int = CL_INVALID_KERNEL;
    const NAME: &'static str = "kernel";

    fn context(&self) -> Option<&Context> {
        Some(&self.attachment.program().context)
    }
}

impl Kernel {
    pub fn new(attachment: Attachment, name: &str) -> Result<Ref<Self>> {
        let find = |built: &Arc<DeviceProgram>| {
            let index =
                built.executable.kernels().iter().position(|kernel| kernel.name == name && !kernel.is_initializer)?;
            Some(DeviceKernel::new(built.clone(), index))
        };
        let entries: Vec<_> = attachment.built().iter().filter_map(find).collect();
        ensure!(!entries.is_empty(), CL_INVALID_KERNEL_NAME, "the program has no kernel `{name}`");
        let kinds = |entry: &DeviceKernel| entry.info().args.iter().map(|arg| arg.kind).collect::<Vec<_>>();
        let agree =
            entries.len() == attachment.built().len() && entries.iter().all(|entry| kinds(entry) == kinds(&entries[0]));
        ensure!(agree, CL_INVALID_KERNEL_DEFINITION, "kernel `{name}` is not the same on every device");
        let arguments = Mutex::new(Arguments::unset(entries[0].info().args.len()));
        Ok(Object::new(Self { attachment, entries, arguments }))
    }

    pub fn duplicate(&self) -> Ref<Self> {
        let entries = self.entries.iter().map(|entry| DeviceKernel::new(entry.built.clone(), entry.index)).collect();
        let arguments = Mutex::new(self.arguments.lock().clone());
        Object::new(Self { attachment: self.attachment.clone(), entries, arguments })
    }

    pub fn owner(&self) -> &Ref<Context> {
        &self.attachment.program().context
    }

    /// What is the same on every device.
    pub fn info(&self) -> &spirv_lowering::Kernel {
        self.entries[0].info()
    }

    pub fn on(&self, device: DeviceRef) -> Result<&DeviceKernel> {
        let entry = self.entries.iter().find(|entry| entry.built.device == device);
        entry.ok_or_else(|| {
            error!(CL_INVALID_PROGRAM_EXECUTABLE, "the program has not been built for {}", device.name())
        })
    }
}

impl DeviceKernel {
    pub(crate) fn new(built: Arc<DeviceProgram>, index: usize) -> Self {
        Self { built, index, recent: Mutex::default() }
    }

    pub fn info(&self) -> &spirv_lowering::Kernel {
        &self.built.executable.kernels()[self.index]
    }

    /// The bytes of a work-item's variables that stay in memory. Finding out takes a shader, but no pipeline.
    pub fn private_bytes(&self) -> Result<u64> {
        let (name, variant) = (&self.info().name, typical_launch(self.info(), [64, 1, 1]));
        let _notice = Notice::compiling(name);
        match self.built.executable.lower(self.index, &variant) {
            Ok(shader) => Ok(shader.private_bytes),
            // Programs ask this of kernels that they never launch, so a kernel's own fault waits for its launch.
            Err(cause @ frontend::Error::Toolchain(_)) => Err(cause.into()),
            Err(cause) => {
                log::info!("the private memory of kernel `{name}` is not known: {cause}");
                Ok(0)
            }
        }
    }

    /// The bytes of local memory that a launch with these arguments needs.
    pub fn local_bytes(&self, arguments: &Arguments) -> u64 {
        let sizes = arguments.values.iter().map(|value| if let Value::Local(bytes) = value { *bytes } else { 0 });
        sizes.fold(self.info().local_bytes, u64::saturating_add)
    }
}
