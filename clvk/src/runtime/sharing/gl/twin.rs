//! Storage that OpenGL imports, so that contents can be copied on the device.

use interop::{Direction, Exported, MemoryKind, Shared};
use locks::{Mutex, rank};
use opencl_sys::CL_INVALID_OPERATION;
use opengl::{Contents, Surface, Twin};
use spirv_lowering::ImageShape;
use vk_backend::{DeviceRegion, HostRegion, Layout, StreamId, Work, vk};

use super::Peer;
use super::object::geometry_of;
use crate::error::{Result, ensure};
use crate::runtime::context::Context;
use crate::runtime::device::DeviceRef;
use crate::runtime::memory::format::Format;
use crate::runtime::memory::import;
use crate::runtime::memory::storage::{Replica, Storage};
use crate::settings;

/// For each shape and format that has been tried, whether OpenGL finds the texels where Vulkan puts them.
#[derive(Default)]
pub(super) struct Agreements(Mutex<Vec<(ImageShape, Format, bool)>, { rank::JOB }>);

/// `None` if the contents have to go through the host.
pub(super) fn create(context: &Context, peer: &Peer, contents: &Contents) -> Option<(Storage, Twin)> {
    let attempt = try_create(context, peer, contents);
    attempt.inspect_err(|cause| log::info!("{:?} is copied through the host: {cause}", contents.object())).ok()
}

fn try_create(context: &Context, peer: &Peer, contents: &Contents) -> Result<(Storage, Twin)> {
    let (device, code) = (context.devices[0], CL_INVALID_OPERATION);
    ensure!(settings::get().gl_imports, code, "CLVK_GL_IMPORTS is off");
    ensure!(context.devices.len() == 1, code, "the context has several devices");
    let can_import = peer.is_on(device) && device.imports_memory(MemoryKind::NATIVE);
    ensure!(can_import, code, "OpenGL cannot import the memory of {}", device.name());
    ensure!(contents.can_have_twin(), code, "OpenGL has no plain copy of its shape and format");
    if let Contents::Texels(levels) = contents {
        ensure!(
            peer.layouts.hold_for(peer, device, &levels[0]),
            code,
            "OpenGL and Vulkan lay out its format differently"
        );
    }
    let (storage, Exported { handle, bytes }) = export(device, contents, None)?;
    let theirs = contents.clone();
    let twin = peer.session.run(move |gl| {
        let mut twin = gl.import(handle, bytes, &theirs)?;
        gl.try_copying(&theirs, &mut twin).inspect_err(|_| gl.delete_twin(&twin))?;
        Ok(twin)
    })?;
    Ok((storage, twin))
}

/// New storage, with these texels if there are any. Vulkan has finished with it, and released it.
fn export(device: DeviceRef, like: &Contents, texels: Option<&[u8]>) -> Result<(Storage, Exported)> {
    let (gpu, stream) = (device.gpu()?, device.streams()?.get(StreamId::SERVICE)?);
    let (replica, exported, size, desc) = match like {
        Contents::Bytes(span, _) => {
            // Shaders reach the last bytes through whole words and vectors.
            let (buffer, exported) = interop::export_buffer(gpu, span.bytes.next_multiple_of(16))?;
            (Replica::Buffer(buffer), exported, span.bytes, None)
        }
        Contents::Texels(levels) => {
            let geometry = geometry_of(&levels[0]);
            let (desc, extent) = (geometry.desc()?, geometry.extent());
            let (image, exported) = interop::export_image(gpu, desc)?;
            let image = stream.prepare_image(image, vk::ImageLayout::UNDEFINED)?;
            if let Some(texels) = texels {
                // SAFETY: the texels are borrowed until the upload has read them.
                unsafe {
                    let from = HostRegion::new(texels.as_ptr(), texels.len() as u64, Layout::packed(0, extent));
                    stream.upload(from, DeviceRegion::Image(&image, [0; 3]), extent)?;
                }
            }
            (Replica::Image(image), exported, extent.bytes(), Some(desc))
        }
    };
    let ((), ticket) = stream.record(&Work::default(), |recorder| {
        let shared = match &replica {
            Replica::Buffer(buffer) => Shared::Buffer(buffer),
            Replica::Image(image) => Shared::Image(image),
        };
        shared.transfer(recorder, MemoryKind::NATIVE, Direction::Release);
        Ok(())
    })?;
    stream.streams.wait(&ticket.into())?;
    Ok((import::exported(device, replica, size, desc), exported))
}

impl Agreements {
    /// OpenGL cannot be told how a Vulkan image was made, and must guess its layout. A wrong guess gives no error.
    fn hold_for(&self, peer: &Peer, device: DeviceRef, surface: &Surface) -> bool {
        let (geometry, mut known) = (geometry_of(surface), self.0.lock());
        if let Some(row) = known.iter().find(|row| (row.0, row.1) == (geometry.shape, geometry.format)) {
            return row.2;
        }
        let depth = if geometry.shape == ImageShape::D2 { 1 } else { 3 };
        let agree = reads_back(peer, device, Surface { size: [133, 70, depth], ..*surface }).unwrap_or(false);
        known.push((geometry.shape, geometry.format, agree));
        agree
    }
}

/// Whether OpenGL reads from a sample what Vulkan has written.
fn reads_back(peer: &Peer, device: DeviceRef, sample: Surface) -> Result<bool> {
    // No format changes such bytes as it is read: they are not negative, tiny or NaN.
    let texels: Vec<u8> = (0..sample.span(sample.packed())).map(|index| 8 + (index % 53) as u8).collect();
    let like = Contents::Texels(vec![sample]);
    let (_storage, Exported { handle, bytes }) = export(device, &like, Some(&texels))?;
    Ok(peer.session.run(move |gl| {
        let (twin, mut found) = (gl.import(handle, bytes, &like)?, vec![0; texels.len()]);
        let Contents::Texels(levels) = &twin.contents else { unreachable!("a twin is of its object's kind") };
        let outcome = gl.read_texels(&levels[0], sample.packed(), &mut found);
        gl.delete_twin(&twin);
        outcome.map(|()| found == texels)
    })?)
}
