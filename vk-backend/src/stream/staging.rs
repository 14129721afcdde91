//! Mapped memory through which data passes between host and device: blocks, and slices of them.

use std::sync::Arc;

use ash::vk;

use super::recorder::Recorder;
use crate::adapter::memory_types::MemoryUsage;
use crate::device::Device;
use crate::device::pool::Reuse;
use crate::error::Result;
use crate::resource::buffer::Buffer;
use crate::resource::layout::{Extent, Layout};
use crate::resource::region::{DeviceRegion, HostRegion};

/// The usual size of a block, and so the most that should be staged in one piece.
pub const STAGING_BYTES: u64 = 2 << 20;
/// Enough for any texel, for a descriptor to start at a slice, and for slices to be flushed apart.
const ALIGN: u64 = 256;

/// A slice of mapped memory. Its contents last as long as this value does.
#[derive(Clone)]
pub struct Staged {
    block: Arc<Buffer>,
    offset: u64,
    bytes: u64,
}

impl Staged {
    /// A whole block.
    pub(crate) fn block(device: &'static Device, usage: MemoryUsage, bytes: u64) -> Result<Self> {
        let mut buffer = Buffer::new(device, bytes, ALIGN, usage, Reuse::IDLE)?;
        buffer.is_held_by_batches = true;
        Ok(Self { block: Arc::new(buffer), offset: 0, bytes })
    }

    /// Where a shader finds the slice: at its device address, or at the start of its descriptor.
    pub fn address(&self) -> u64 {
        let buffer = &self.block;
        buffer.address() + if buffer.device().adapter.capabilities.device_addresses { self.offset } else { 0 }
    }

    pub(crate) fn range(&self) -> vk::DescriptorBufferInfo {
        // Shaders reach the last bytes through whole vectors.
        let (buffer, range) = (&self.block, self.bytes.next_multiple_of(16));
        vk::DescriptorBufferInfo { buffer: buffer.raw(), offset: buffer.start + self.offset, range }
    }

    /// The slice as a packed box, for the device.
    pub fn region(&self, extent: Extent) -> DeviceRegion<'_> {
        DeviceRegion::Buffer(&self.block, Layout::packed(self.offset, extent))
    }

    /// The slice as a packed box, for the host.
    pub(crate) fn on_host(&self, extent: Extent) -> HostRegion {
        self.region(extent).on_host().expect("staging memory is mapped")
    }

    /// Call this after the host has written the first `bytes`.
    pub(crate) fn flush(&self, bytes: u64) -> Result<()> {
        self.block.flush(self.offset..self.offset + bytes)
    }

    /// The first `bytes` of the slice, or all of it if it is shorter.
    ///
    /// # Safety
    /// The commands that write the slice have finished.
    pub unsafe fn contents(&self, bytes: u64) -> Result<&[u8]> {
        let bytes = bytes.min(self.bytes);
        self.block.invalidate(self.offset..self.offset + bytes)?;
        // SAFETY: the bytes lie within the mapped block, and nothing writes them any more.
        Ok(unsafe { std::slice::from_raw_parts(self.on_host(Extent::line(bytes)).pointer(), bytes as usize) })
    }

    /// Copies the slice, which holds a packed box, to the host's own memory.
    ///
    /// # Safety
    /// The commands that write the slice have finished, and the target is as [`HostRegion::copy_to`] needs it.
    pub unsafe fn copy_to(&self, target: HostRegion, extent: Extent) -> Result<()> {
        self.region(extent).invalidate(extent)?;
        // SAFETY: by the caller's promise.
        unsafe { self.on_host(extent).copy_to(target, extent) };
        Ok(())
    }

    pub(crate) fn hold_in(&self, recorder: &mut Recorder) {
        recorder.hold(self.block.clone());
    }
}

/// The unused rest of a block.
#[derive(Default)]
pub(crate) struct StagingCursor(Option<Staged>);

impl StagingCursor {
    fn take(&mut self, device: &'static Device, usage: MemoryUsage, bytes: u64) -> Result<Staged> {
        if bytes > STAGING_BYTES {
            return Staged::block(device, usage, bytes);
        }
        let rest = match self.0.take().filter(|rest| rest.bytes >= bytes) {
            Some(rest) => rest,
            None => Staged::block(device, usage, STAGING_BYTES)?,
        };
        let taken = bytes.next_multiple_of(ALIGN);
        self.0 = Some(Staged { block: rest.block.clone(), offset: rest.offset + taken, bytes: rest.bytes - taken });
        Ok(Staged { bytes, ..rest })
    }
}

impl Recorder<'_> {
    /// Takes host memory that commands can read and write, and lets `prepare` fill it.
    pub fn stage(&mut self, bytes: u64, prepare: impl FnOnce(&mut [u8])) -> Result<Staged> {
        self.stage_with_header(bytes, bytes, prepare)
    }

    /// Stages a copy of a box in the host's memory, packed.
    ///
    /// # Safety
    /// The source's memory is alive, and nothing writes it meanwhile.
    pub unsafe fn stage_from(&mut self, source: HostRegion, extent: Extent) -> Result<Staged> {
        // SAFETY: by the caller's promise. The slice outlives the copy.
        self.stage(extent.bytes(), |slice| unsafe {
            source.copy_to(HostRegion::new(slice.as_mut_ptr(), extent.bytes(), Layout::packed(0, extent)), extent);
        })
    }

    /// As [`Recorder::stage`], where `prepare` fills only the first `header_bytes`.
    pub fn stage_with_header(
        &mut self,
        bytes: u64,
        header_bytes: u64,
        prepare: impl FnOnce(&mut [u8]),
    ) -> Result<Staged> {
        let staged = self.cursors.staging.take(self.batch.device, MemoryUsage::Host, bytes)?;
        self.batch.load.reaches_host = true;
        self.batch.load.staged_bytes += bytes;
        self.prepared(staged, header_bytes.min(bytes), prepare)
    }

    /// Takes memory that commands of one batch share for as long as they ask with the same `key`, which is not 0. The
    /// flag says whether it is new, and so starts with `header`.
    pub fn stage_shared(&mut self, key: usize, bytes: u64, header: &[u8]) -> Result<(Staged, bool)> {
        if let Some((_, staged)) = self.batch.shared.as_ref().filter(|(known, _)| *known == key) {
            return Ok((staged.clone(), false));
        }
        let is_first = self.batch.shared.is_none();
        let staged = self.stage_with_header(bytes, header.len() as u64, |start| start.copy_from_slice(header))?;
        if is_first {
            self.batch.load.staged_bytes -= bytes;
            self.batch.load.shared_bytes = bytes;
        }
        self.batch.shared = Some((key, staged.clone()));
        Ok((staged, true))
    }

    /// Has the next call of [`Recorder::stage_shared`] take new memory.
    pub fn end_sharing(&mut self) {
        if let Some((key, _)) = &mut self.batch.shared {
            *key = 0;
        }
    }

    /// Puts bytes where a shader can read them quickly.
    pub fn stage_parameters(&mut self, bytes: &[u8]) -> Result<Staged> {
        let length = bytes.len() as u64;
        let staged = self.cursors.parameters.take(self.batch.device, MemoryUsage::Upload, length)?;
        self.batch.load.staged_bytes += length;
        self.prepared(staged, length, |slice| slice.copy_from_slice(bytes))
    }

    fn prepared(&mut self, staged: Staged, bytes: u64, prepare: impl FnOnce(&mut [u8])) -> Result<Staged> {
        let pointer = staged.on_host(Extent::line(bytes)).pointer();
        // SAFETY: the slice was just taken from a mapped block, so nothing else refers to it.
        prepare(unsafe { std::slice::from_raw_parts_mut(pointer, bytes as usize) });
        staged.flush(bytes)?;
        staged.hold_in(self);
        Ok(staged)
    }
}
