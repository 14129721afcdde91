//! What comes before a program's first launch on a device: uploading its variables, and running its constructors.

use std::sync::Arc;

use vk_backend::{Buffer, Extent, HostPlace, Layout, Location, Place};

use super::launch::Launch;
use super::range::NdRange;
use crate::error::Result;
use crate::runtime::program::DeviceProgram;
use crate::runtime::program::arguments::Arguments;
use crate::runtime::program::kernel::DeviceKernel;

/// Readies a program for its first launch.
#[inline]
pub(super) fn start(built: &Arc<DeviceProgram>) -> Result<()> {
    let resources = &built.resources;
    if resources.is_ready.get().is_none() {
        let _starting = resources.starting.lock();
        if resources.is_ready.get().is_none() {
            upload_data(built)?;
            run_initializers(built)?;
            resources.is_ready.get_or_init(|| ());
        }
    }
    Ok(())
}

fn upload_data(built: &DeviceProgram) -> Result<()> {
    let (gpu, data) = (built.device.gpu()?, built.executable.data());
    if data.bytes.is_empty() {
        return Ok(());
    }
    let extent = Extent::line(data.bytes.len() as u64);
    let buffer = Buffer::new(gpu, extent.bytes(), data.align.max(16), Location::Device)?;
    let buffer = built.resources.data.get_or_init(|| buffer);
    let mut bytes = data.bytes.clone();
    for pointer in &data.relocations {
        let word = bytes[*pointer..].first_chunk_mut().expect("relocations lie within the data");
        *word = u64::from_le_bytes(*word).wrapping_add(buffer.address()).to_le_bytes();
    }
    let layout = Layout::packed(0, extent);
    // SAFETY: the source is a local vector of that size.
    unsafe { gpu.upload(HostPlace::new(bytes.as_ptr(), layout), Place::Buffer(buffer, layout), extent) }?;
    Ok(())
}

fn run_initializers(built: &Arc<DeviceProgram>) -> Result<()> {
    let gpu = built.device.gpu()?;
    for (index, _) in built.executable.kernels().iter().enumerate().filter(|(_, kernel)| kernel.is_initializer) {
        let launch = Launch::prepare(&DeviceKernel::new(built.clone(), index), &Arguments::unset(0), &NdRange::SINGLE)?;
        let (report, ticket) = gpu.record(|recorder| launch.record(recorder))?;
        gpu.wait(ticket)?;
        report.map_or(Ok(()), |report| report.run())?;
    }
    Ok(())
}
