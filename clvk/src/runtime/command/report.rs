//! A launch's report: the memory through which it tells the host of `printf` output and of a loop that was cut short.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use opencl_sys::CL_OUT_OF_RESOURCES;
use spirv_lowering::report::{HEADER_BYTES, LOOP_CUT_SHORT};
use spirv_lowering::{Binding, BufferSource, Param, Shader};
use vk_backend::{Recorder, Staged};

use super::launch::Launch;
use super::printf;
use crate::error::{Result, ensure};
use crate::runtime::device::PRINTF_BYTES;
use crate::runtime::program::DeviceProgram;

/// A record takes several times the room of the text that it stands for.
const RECORD_BYTES: u64 = 8 * PRINTF_BYTES;
/// For all of one batch's launches of a program that has never printed. Most `printf`s are there for errors.
const SHARED_RECORD_BYTES: u64 = 4 * RECORD_BYTES;

pub struct Report {
    staged: Staged,
    built: Arc<DeviceProgram>,
    kernel: usize,
    has_records: bool,
}

fn header(capacity: u64) -> [u8; HEADER_BYTES as usize] {
    bytemuck::cast([0, 0, (capacity as u32).to_le(), 0])
}

impl Launch {
    fn shaders(&self) -> impl Iterator<Item = &Shader> {
        self.parts.iter().map(|(_, compiled, _)| &compiled.shader)
    }

    /// Whether the kernel can have something to tell the host.
    #[inline]
    pub(super) fn reports(&self) -> bool {
        self.shaders().any(|shader| {
            shader.params.iter().any(|&(_, param)| param == Param::Report)
                || shader.bindings.contains(&Binding::Buffer(BufferSource::Report))
        })
    }

    /// The memory for the launch's report, and what reads it afterwards unless an earlier launch's report does.
    #[inline]
    pub(super) fn stage_report(&self, recorder: &mut Recorder) -> vk_backend::Result<(Option<Staged>, Option<Report>)> {
        if !self.reports() {
            return Ok((None, None));
        }
        let (resources, has_records) = (&self.built.resources, self.shaders().any(|shader| shader.prints));
        let is_quiet = resources.has_been_silent.load(Relaxed) && !resources.has_printed.load(Relaxed);
        // A cut loop must fail its own launch.
        let (staged, is_new) = if has_records && is_quiet && !self.device().adapter.quirks.workarounds.cuts_long_loops {
            let program = Arc::as_ptr(&self.built).addr();
            recorder.stage_shared(program, HEADER_BYTES + SHARED_RECORD_BYTES, &header(SHARED_RECORD_BYTES))?
        } else {
            let capacity = if has_records { RECORD_BYTES } else { 0 };
            if has_records {
                // Later output must not join what is printed before this.
                recorder.end_sharing();
            }
            let prepare = |start: &mut [u8]| start.copy_from_slice(&header(capacity));
            (recorder.stage_with_header(HEADER_BYTES + capacity, HEADER_BYTES, prepare)?, true)
        };
        let report = || Report { staged: staged.clone(), built: self.built.clone(), kernel: self.kernel, has_records };
        Ok((Some(staged.clone()), is_new.then(report)))
    }
}

impl Report {
    /// Call this once the launch's batch has finished.
    pub fn run(&self) -> Result<()> {
        // SAFETY: the batch has finished.
        let contents = |bytes| unsafe { self.staged.contents(bytes) };
        let [status, used, ..] = bytemuck::pod_read_unaligned::<[u32; 4]>(contents(HEADER_BYTES)?);
        let (program, resources) = (&self.built.executable, &self.built.resources);
        if used > 0 {
            resources.has_printed.store(true, Relaxed);
            let data_address = resources.data().map_or(0, |data| data.address());
            printf::print(contents(HEADER_BYTES + u64::from(used))?, &program.data().bytes, data_address);
        } else if self.has_records {
            resources.has_been_silent.store(true, Relaxed);
        }
        ensure!(
            status != LOOP_CUT_SHORT,
            CL_OUT_OF_RESOURCES,
            "kernel `{}` has wrong results: this Vulkan driver ended a long loop early. `clvk update-lavapipe` gets \
             one that does not",
            program.kernels()[self.kernel].name
        );
        Ok(())
    }
}
