//! What comes before a program's first launch on a device: uploading its variables, and running its constructors.

use std::sync::Arc;

use vk_backend::{Buffer, DeviceRegion, Extent, HostRegion, Layout, MemoryUsage, Reuse, StreamId};

use super::launch::Launch;
use super::range::NdRange;
use crate::error::Result;
use crate::runtime::program::DeviceProgram;
use crate::runtime::program::arguments::Arguments;
use crate::runtime::program::kernel::DeviceKernel;

/// Readies a program for its first launch. It may wait for the device.
#[inline]
pub fn start(built: &Arc<DeviceProgram>) -> Result<()> {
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
    let (streams, data) = (built.device.streams()?, built.executable.data());
    if data.bytes.is_empty() || built.resources.data().is_some() {
        return Ok(());
    }
    let extent = Extent::line(data.bytes.len() as u64);
    let mut buffer = Buffer::new(streams.device, extent.bytes(), data.align.max(16), MemoryUsage::Device, Reuse::IDLE)?;
    let mut bytes = data.bytes.clone();
    for pointer in &data.relocations {
        let word = bytes[*pointer..].first_chunk_mut().expect("relocations lie within the data");
        *word = u64::from_le_bytes(*word).wrapping_add(buffer.address()).to_le_bytes();
    }
    let layout = Layout::packed(0, extent);
    // SAFETY: the source is a local vector of that size, and nothing else has the buffer yet.
    unsafe {
        let (from, to) =
            (HostRegion::new(bytes.as_ptr(), extent.bytes(), layout), DeviceRegion::Buffer(&buffer, layout));
        if let Some(on_host) = to.on_host() {
            from.copy_to(on_host, extent);
            to.flush(extent)?;
        } else {
            buffer.ready = streams.get(StreamId::SERVICE)?.upload(from, to, extent)?.into();
        }
    }
    built.resources.data.get_or_init(|| buffer);
    Ok(())
}

fn run_initializers(built: &Arc<DeviceProgram>) -> Result<()> {
    for (index, _) in built.executable.kernels().iter().enumerate().filter(|(_, kernel)| kernel.is_initializer) {
        let launch =
            Launch::prepare(&DeviceKernel::new(built.clone(), index), None, &Arguments::unset(0), &NdRange::SINGLE)?;
        let stream = built.device.streams()?.get(StreamId::SERVICE)?;
        launch.await_compilation()?;
        match &launch.checking {
            Some(checking) => launch.run_checked(&checking.scene, stream)?,
            None => launch.run_whole(stream)?,
        }
    }
    Ok(())
}
