//! Runs a launch under `CLVK_CHECK`. It is placed on the host, which prepares its check buffer, waits for it, and
//! reports what the buffer then holds.

mod explain;
mod scene;
mod table;

use std::sync::Arc;

use opencl_sys::CL_OUT_OF_RESOURCES;
use smallvec::smallvec;
use spirv_lowering::Kernel;
use vk_backend::{Buffer, DeviceRegion, Extent, HostRegion, Layout, MemoryUsage, Reuse, Stream, Work};

pub(super) use self::scene::Scene;
use self::table::Table;
use super::launch::Launch;
use super::range::NdRange;
use super::report::Report;
use crate::check::{self, Finding, Kind};
use crate::error::{Result, error};
use crate::object::Ref;
use crate::runtime::program::Program;
use crate::runtime::program::arguments::Arguments;
use crate::runtime::program::kernel::DeviceKernel;

/// What a launch carries when it is checked.
#[derive(Clone)]
pub(super) struct Checking {
    pub scene: Arc<Scene>,
    /// While it runs.
    pub buffer: Option<Arc<Buffer>>,
}

impl Launch {
    pub(super) fn start_checking(
        &mut self,
        entry: &DeviceKernel,
        program: Option<&Ref<Program>>,
        arguments: &Arguments,
        range: &NdRange,
    ) {
        let enqueued = self.parts[0].0.enqueued;
        let groups = (0..3).map(|axis| range.global[axis].div_ceil(enqueued[axis].into())).product();
        let scene = Arc::new(Scene::new(entry, program, arguments, &self.memory, groups));
        self.checking = Some(Checking { scene, buffer: None });
    }

    /// A kernel's writes to an image are not followed, so those to one that is made from a buffer count for all of it.
    pub(super) fn note_written_images(&self) {
        for (_, memory, _) in self.objects().filter(|&(_, memory, writes)| writes && memory.image.is_some()) {
            memory.storage.history.note_written(memory.range());
        }
    }

    /// Reports the memory objects that the kernel uses although the host has them mapped.
    pub fn report_mapped(&self) {
        let is_used = |index: usize| {
            self.parts.iter().any(|(_, compiled, _)| compiled.shader.arg_use[index] != Default::default())
        };
        for (index, memory, writes) in self.objects().filter(|&(index, ..)| is_used(index)) {
            let mut family = std::iter::successors(Some(memory), |memory| memory.parent.as_ref());
            let Some(bytes) = family.find_map(|owner| owner.mappings.conflict(&memory.range(), writes)) else {
                continue;
            };
            let start = bytes.start.saturating_sub(memory.range().start);
            let finding =
                about_argument(Kind::Mapped, self.info(), index, &format!("is still mapped, from byte {start}"));
            check::report(&Finding { offset: Some(start as i64), size: Some(memory.size), ..finding }, 1);
        }
    }

    pub(super) fn run_checked(&self, scene: &Arc<Scene>, stream: &Stream) -> Result<()> {
        // Each part of a non-uniform range has a shader of its own, and so a check buffer.
        for part in &self.parts {
            let shader = &part.1.shader;
            let plan = shader.checks.as_ref().expect("a checked launch has checked shaders");
            let mut table = Table::new(scene, shader, plan, self.device());
            let lacks_room =
                |cause| error!(CL_OUT_OF_RESOURCES, "kernel `{}` cannot be checked: {cause}", self.info().name);
            let buffer = Arc::new(upload(&table, stream).map_err(lacks_room)?);
            let mut launch = self.clone();
            launch.parts = smallvec![part.clone()];
            launch.checking = Some(Checking { scene: scene.clone(), buffer: Some(buffer.clone()) });
            // The download waits for the launch too, and each wait costs as much as a small kernel does.
            let outcome = launch.start(stream);

            let (place, region, extent) = both_sides(table.words.as_mut_ptr(), table.words.len(), &buffer);
            // SAFETY: the words are as large as the box, and ours alone.
            unsafe { stream.download(region, place, extent) }?;
            let outcome = outcome.and_then(|printed| printed.map_or(Ok(()), |printed| printed.run()));
            table.store_bitmaps();
            for (trap, record) in plan.traps.iter().zip(table.records()).filter(|(_, record)| record.count > 0) {
                let items = part.0.local.iter().product();
                check::report(
                    &explain::finding(scene, &table, (trap, &record), &self.info().name, items),
                    record.count.into(),
                );
            }
            outcome?;
        }
        Ok(())
    }

    /// Records the launch, or runs it if it must be cut. The report is for when it has finished.
    fn start(&self, stream: &Stream) -> Result<Option<Report>> {
        if self.needs_slices() {
            return self.run_in_slices(stream).map(|()| None);
        }
        Ok(stream.record(&Work::after(self.ready()), |recorder| self.record(recorder))?.0)
    }
}

/// Reports an argument whose memory object is gone.
pub(super) fn report_released(kernel: &Kernel, index: usize) {
    if crate::settings::get().check.kernels.bounds {
        check::report(&about_argument(Kind::UseAfterRelease, kernel, index, "has been released"), 1);
    }
}

fn about_argument(kind: Kind, kernel: &Kernel, index: usize, state: &str) -> Finding {
    let name = scene::name_of(kernel, index);
    let message = format!("kernel `{}` is launched with `{name}`, which {state}", kernel.name);
    Finding { kernel: Some(kernel.name.clone()), object: Some(name), ..Finding::new(kind, message) }
}

/// Words on the host, and as many at the start of `buffer`.
fn both_sides(words: *mut u32, count: usize, buffer: &Buffer) -> (HostRegion, DeviceRegion<'_>, Extent) {
    let extent = Extent::line(4 * count as u64);
    let layout = Layout::packed(0, extent);
    // SAFETY: both callers pass a vector that outlives the region.
    (
        unsafe { HostRegion::new(words.cast::<u8>(), extent.bytes(), layout) },
        DeviceRegion::Buffer(buffer, layout),
        extent,
    )
}

fn upload(table: &Table, stream: &Stream) -> vk_backend::Result<Buffer> {
    let bytes = 4 * table.total_words;
    let buffer = Buffer::new(stream.device, bytes, 16, MemoryUsage::Device, Reuse::IDLE)?;
    let (place, region, extent) = both_sides(table.words.as_ptr().cast_mut(), table.words.len(), &buffer);
    // SAFETY: the words are alive, and are only read.
    unsafe { stream.upload(place, region, extent) }?;
    if bytes > extent.bytes() {
        let rest = Extent::line(bytes - extent.bytes());
        let cells = DeviceRegion::Buffer(&buffer, Layout::packed(extent.bytes(), rest));
        stream.record(&Work::after(buffer.ready), |recorder| recorder.fill(cells, rest, &[0; 4]))?;
    }
    Ok(buffer)
}
