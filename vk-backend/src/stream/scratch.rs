//! The scratch buffer: device memory that a dispatch may use as it likes, and whose contents nothing else needs.
//!
//! A stream has one for as long as any of its unfinished batches uses it. After that it goes back to the pool.

use std::sync::Arc;

use super::recorder::Recorder;
use crate::adapter::memory_types::MemoryUsage;
use crate::device::pool::Reuse;
use crate::error::Result;
use crate::resource::buffer::Buffer;

/// Enough for a descriptor, and for any cache line.
const ALIGN: u64 = 256;

impl Recorder<'_> {
    /// A buffer of at least `bytes`. Dispatches that declare their writes to it get barriers between them.
    ///
    /// It is not for a [`crate::Recording`], which may run on several streams at once.
    pub fn scratch_buffer(&mut self, bytes: u64) -> Result<Arc<Buffer>> {
        assert!(self.will_run(), "a recording cannot have a scratch buffer");
        let current = self.cursors.scratch.upgrade().filter(|buffer| buffer.length - buffer.start >= bytes);
        let buffer = match current {
            Some(buffer) => buffer,
            None => {
                let mut buffer = Buffer::new(self.device(), bytes, ALIGN, MemoryUsage::Device, Reuse::IDLE)?;
                buffer.is_held_by_batches = true;
                Arc::new(buffer)
            }
        };
        self.cursors.scratch = Arc::downgrade(&buffer);
        self.hold(buffer.clone());
        Ok(buffer)
    }
}
