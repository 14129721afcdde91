//! Mapped memory through which data passes between host and device: blocks that are reused, and slices of them.

use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;

use crate::{Buffer, Device, Extent, HostPlace, Layout, Location, Place, Recorder, Result};

/// The usual size of a block, and so the most that should be staged in one piece.
pub const STAGING_BYTES: u64 = 2 << 20;
const MAX_SPARE_BYTES: u64 = 64 << 20;
/// Enough for any texel, and for a descriptor to start at a slice.
const ALIGN: u64 = 256;

/// Spare blocks, with their sizes.
#[derive(Default)]
pub(crate) struct Pools {
    host: Mutex<Vec<(Buffer, u64)>>,
    upload: Mutex<Vec<(Buffer, u64)>>,
}

impl Pools {
    fn of(&self, location: Location) -> &Mutex<Vec<(Buffer, u64)>> {
        if location == Location::Upload { &self.upload } else { &self.host }
    }

    pub(crate) fn trim(&self) {
        self.host.lock().clear();
        self.upload.lock().clear();
    }
}

/// It goes back to its pool when dropped. Batches hold the blocks that they use, so the device is done with it by then.
struct Block {
    buffer: Option<Buffer>,
    location: Location,
    bytes: u64,
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Some(buffer) = self.buffer.take() {
            let mut pool = buffer.device().pools.of(self.location).lock();
            if pool.iter().map(|(_, bytes)| bytes).sum::<u64>() + self.bytes <= MAX_SPARE_BYTES {
                pool.push((buffer, self.bytes));
            }
        }
    }
}

/// A slice of mapped memory. Its contents last as long as this value does.
#[derive(Clone)]
pub struct Staged {
    block: Arc<Block>,
    offset: u64,
    bytes: u64,
}

impl Staged {
    /// A whole block.
    pub(crate) fn block(device: &'static Device, location: Location) -> Result<Self> {
        Self::block_of(device, location, STAGING_BYTES)
    }

    fn block_of(device: &'static Device, location: Location, bytes: u64) -> Result<Self> {
        let mut pool = device.pools.of(location).lock();
        let spare = pool.iter().rposition(|&(_, size)| size == bytes).map(|index| pool.swap_remove(index).0);
        drop(pool);
        let buffer = spare.map_or_else(|| Buffer::new(device, bytes, ALIGN, location), Ok)?;
        Ok(Self { block: Arc::new(Block { buffer: Some(buffer), location, bytes }), offset: 0, bytes })
    }

    fn buffer(&self) -> &Buffer {
        self.block.buffer.as_ref().expect("a block has its buffer until it is dropped")
    }

    /// Where a shader finds the slice: at its device address, or at the start of its descriptor.
    pub fn address(&self) -> u64 {
        let buffer = self.buffer();
        buffer.address() + if buffer.device().adapter.capabilities.device_addresses { self.offset } else { 0 }
    }

    pub(crate) fn range(&self) -> vk::DescriptorBufferInfo {
        // Shaders reach the last bytes through whole vectors.
        let (buffer, range) = (self.buffer(), self.bytes.next_multiple_of(16));
        vk::DescriptorBufferInfo { buffer: buffer.raw, offset: buffer.start + self.offset, range }
    }

    /// The slice as a packed box, for the device.
    pub fn place(&self, extent: Extent) -> Place<'_> {
        Place::Buffer(self.buffer(), Layout::packed(self.offset, extent))
    }

    /// The slice as a packed box, for the host.
    pub fn on_host(&self, extent: Extent) -> HostPlace {
        self.buffer().on_host(Layout::packed(self.offset, extent)).expect("staging memory is mapped")
    }

    /// # Safety
    /// The commands that write the slice have finished.
    pub unsafe fn contents(&self) -> &[u8] {
        // SAFETY: the slice lies within the mapped block, and nothing writes it any more.
        unsafe { std::slice::from_raw_parts(self.on_host(Extent::line(self.bytes)).pointer(), self.bytes as usize) }
    }

    pub(crate) fn hold_in(&self, recorder: &mut Recorder) {
        recorder.hold(self.block.clone());
    }
}

/// The unused rest of a block.
#[derive(Default)]
pub(crate) struct StagingCursor(Option<Staged>);

impl StagingCursor {
    fn take(&mut self, device: &'static Device, location: Location, bytes: u64) -> Result<Staged> {
        if bytes > STAGING_BYTES {
            return Staged::block_of(device, location, bytes);
        }
        let rest = match self.0.take().filter(|rest| rest.bytes >= bytes) {
            Some(rest) => rest,
            None => Staged::block(device, location)?,
        };
        let taken = bytes.next_multiple_of(ALIGN);
        self.0 = Some(Staged { block: rest.block.clone(), offset: rest.offset + taken, bytes: rest.bytes - taken });
        Ok(Staged { bytes, ..rest })
    }
}

impl Recorder<'_> {
    /// Takes host memory that commands can read and write, and lets `prepare` fill it.
    pub fn stage(&mut self, bytes: u64, prepare: impl FnOnce(&mut [u8])) -> Result<Staged> {
        let staged = self.cursors.staging.take(self.batch.device, Location::Host, bytes)?;
        self.batch.load.reaches_host = true;
        Ok(self.prepared(staged, prepare))
    }

    /// Puts bytes where a shader can read them quickly.
    pub fn stage_parameters(&mut self, bytes: &[u8]) -> Result<Staged> {
        let staged = self.cursors.parameters.take(self.batch.device, Location::Upload, bytes.len() as u64)?;
        Ok(self.prepared(staged, |slice| slice.copy_from_slice(bytes)))
    }

    fn prepared(&mut self, staged: Staged, prepare: impl FnOnce(&mut [u8])) -> Staged {
        let pointer = staged.on_host(Extent::line(staged.bytes)).pointer();
        // SAFETY: the slice was just taken from a mapped block, so nothing else refers to it.
        prepare(unsafe { std::slice::from_raw_parts_mut(pointer, staged.bytes as usize) });
        staged.hold_in(self);
        self.batch.load.staged_bytes += staged.bytes;
        staged
    }
}
