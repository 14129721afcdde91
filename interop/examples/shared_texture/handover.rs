//! How OpenCL and Vulkan take turns with the picture: by the best kind of semaphore that both have, or on the host.

use std::ffi::c_int;
use std::ptr::{null, null_mut};

use anyhow::{Result, ensure};
use ash::vk::{self, ExternalSemaphoreHandleTypeFlags as HandleType};
use opencl_sys::*;

use crate::common::{OpenCl, call, create, device_has};
use crate::gpu::Gpu;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Method {
    /// Both sides share two semaphores for good.
    OpaqueFd,
    /// Each turn is passed on as a new sync file.
    SyncFd,
    /// The host waits for one side before it starts the other.
    Host,
}

impl Method {
    pub fn best(cl: &OpenCl, gpu: &Gpu) -> Self {
        [Self::OpaqueFd, Self::SyncFd].into_iter().find(|method| method.is_available(cl, gpu)).unwrap_or(Self::Host)
    }

    fn is_available(self, cl: &OpenCl, gpu: &Gpu) -> bool {
        let both = |extension, handle_type| device_has(cl.device, extension) && gpu.shares_semaphores(handle_type);
        match self {
            Self::OpaqueFd => both("cl_khr_external_semaphore_opaque_fd", HandleType::OPAQUE_FD),
            Self::SyncFd => both("cl_khr_external_semaphore_sync_fd", HandleType::SYNC_FD),
            Self::Host => true,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::OpaqueFd => "opaque-fd semaphores",
            Self::SyncFd => "sync-fd semaphores",
            Self::Host => "waits on the host",
        }
    }
}

/// One signal, as each API knows it.
#[derive(Clone, Copy)]
struct Signal {
    vk: vk::Semaphore,
    cl: cl_semaphore_khr,
}

pub struct Handover<'a> {
    cl: &'a OpenCl,
    gpu: &'a Gpu,
    method: Method,
    /// OpenCL has drawn the picture, and Vulkan has finished with it.
    signals: Option<[Signal; 2]>,
}

impl<'a> Handover<'a> {
    pub fn new(cl: &'a OpenCl, gpu: &'a Gpu, method: Method) -> Result<Self> {
        ensure!(method.is_available(cl, gpu), "{} are not available on both sides", method.name());
        let cl_semaphore = |sharing: &[u64]| {
            let binary = [CL_SEMAPHORE_TYPE_KHR.into(), CL_SEMAPHORE_TYPE_BINARY_KHR.into()];
            let device = [CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR.into(), cl.device as u64, 0];
            let properties = [&binary, sharing, &device, &[0]].concat();
            // SAFETY: the list is terminated.
            unsafe {
                create!(cl => clCreateSemaphoreWithPropertiesKHR as clCreateSemaphoreWithPropertiesKHR_t(cl.context, properties.as_ptr()))
            }
        };
        let opaque = || -> Result<Signal> {
            let vk = gpu.semaphore(HandleType::OPAQUE_FD)?;
            let fd = gpu.export_semaphore(vk, HandleType::OPAQUE_FD)?;
            Ok(Signal { vk, cl: cl_semaphore(&[CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR.into(), fd as u64])? })
        };
        let sync = |sharing: &[u64]| {
            anyhow::Ok(Signal { vk: gpu.semaphore(HandleType::SYNC_FD)?, cl: cl_semaphore(sharing)? })
        };
        let signals = match method {
            Method::OpaqueFd => Some([opaque()?, opaque()?]),
            Method::SyncFd => Some([
                sync(&[CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR, CL_SEMAPHORE_HANDLE_SYNC_FD_KHR.into(), 0])?,
                sync(&[CL_SEMAPHORE_HANDLE_SYNC_FD_KHR.into(), -1_i64 as u64])?,
            ]),
            Method::Host => None,
        };
        Ok(Self { cl, gpu, method, signals })
    }

    /// Submits Vulkan's commands, and makes OpenCL's next commands follow them.
    pub fn start_with_vulkan(&self, commands: vk::CommandBuffer) -> Result<()> {
        self.submit(commands, None, vk::Fence::null())
    }

    /// Submits Vulkan's commands to run after what OpenCL has been given, and before what it is given next.
    pub fn pass_through_vulkan(&self, commands: vk::CommandBuffer, fence: vk::Fence) -> Result<()> {
        let cl = self.cl;
        let Some([drawn, _]) = self.signals else {
            cl.finish()?;
            return self.submit(commands, None, fence);
        };
        // SAFETY: the handles are live, and `fd` has the size given.
        unsafe {
            // No clFlush is needed: Vulkan may wait on the semaphore as soon as this returns.
            call!(cl => clEnqueueSignalSemaphoresKHR as clEnqueueSignalSemaphoresKHR_t(cl.queue, 1, &drawn.cl, null(), 0, null(), null_mut()))?;
            if self.method == Method::SyncFd {
                let mut fd: c_int = -1;
                let (size, to) = (size_of_val(&fd), (&raw mut fd).cast());
                call!(cl => clGetSemaphoreHandleForTypeKHR as clGetSemaphoreHandleForTypeKHR_t(drawn.cl, cl.device, CL_SEMAPHORE_HANDLE_SYNC_FD_KHR, size, to, null_mut()))?;
                // Vulkan imports only into a semaphore that no unfinished command waits on.
                self.gpu.wait_idle()?;
                self.gpu.import_sync_fd(drawn.vk, fd)?;
            }
        }
        self.submit(commands, Some(drawn.vk), fence)
    }

    fn submit(&self, commands: vk::CommandBuffer, wait: Option<vk::Semaphore>, fence: vk::Fence) -> Result<()> {
        let (cl, gpu) = (self.cl, self.gpu);
        gpu.submit(commands, wait, self.signals.map(|[_, shown]| shown.vk), fence)?;
        let Some([_, shown]) = self.signals else { return gpu.wait_idle() };
        // SAFETY: the handles are live, and OpenCL takes the descriptor.
        unsafe {
            if self.method == Method::SyncFd {
                let fd = gpu.export_semaphore(shown.vk, HandleType::SYNC_FD)?;
                call!(cl => clReImportSemaphoreSyncFdKHR as clReImportSemaphoreSyncFdKHR_t(shown.cl, null_mut(), fd))?;
            }
            call!(cl => clEnqueueWaitSemaphoresKHR as clEnqueueWaitSemaphoresKHR_t(cl.queue, 1, &shown.cl, null(), 0, null(), null_mut()))
        }
    }
}

impl Drop for Handover<'_> {
    fn drop(&mut self) {
        for signal in self.signals.into_iter().flatten() {
            // SAFETY: this value owns one reference.
            let _ = unsafe { call!(self.cl => clReleaseSemaphoreKHR as clReleaseSemaphoreKHR_t(signal.cl)) };
        }
    }
}
