//! How the host reaches a buffer's memory.
//!
//! On many integrated GPUs, the memory that the host caches is not coherent. The host must then flush what it has
//! written, and invalidate what it is about to read. Both work on whole *atoms*, which are cache lines. See "Host
//! Access to Device Memory Objects" in the Vulkan specification.

use std::ops::Range;

use ash::vk;

use super::buffer::Buffer;
use super::layout::Layout;
use super::region::HostRegion;
use crate::device::heaps::Mapping;
use crate::error::Result;

impl Buffer {
    /// Where the host finds a box of this buffer, if it is mapped.
    pub fn on_host(&self, layout: Layout) -> Option<HostRegion> {
        self.bound.mapping.map(|mapping| HostRegion::within(mapping.address + self.start, self.size(), layout))
    }

    #[inline]
    pub fn is_mapped(&self) -> bool {
        self.bound.mapping.is_some()
    }

    /// Has the host reach an imported buffer through another mapping of its memory.
    ///
    /// # Safety
    /// `pointer` leads to the buffer's bytes for as long as it lives.
    pub unsafe fn show_at(&mut self, pointer: *mut u8) {
        self.bound.mapping = Some(Mapping { address: pointer.expose_provenance() as u64 - self.start, to_flush: None });
    }

    /// Whether the host needs [`Buffer::flush`] and [`Buffer::invalidate`].
    pub fn needs_flushing(&self) -> bool {
        self.bound.mapping.is_some_and(|mapping| mapping.to_flush.is_some())
    }

    /// Whether the host can write these bytes while the device writes others. If not, flushing would put the old
    /// contents of their neighbours back. `end` is where the bytes in use end.
    pub fn can_flush_alone(&self, bytes: &Range<u64>, end: u64) -> bool {
        let is_boundary = |offset: u64| (self.start + offset).is_multiple_of(self.atom());
        !self.needs_flushing()
            || ((bytes.start == 0 || is_boundary(bytes.start)) && (bytes.end >= end || is_boundary(bytes.end)))
    }

    /// Call this after the host has written these bytes.
    pub fn flush(&self, bytes: Range<u64>) -> Result<()> {
        let Some(range) = self.atoms(bytes) else { return Ok(()) };
        // SAFETY: the range is whole atoms of mapped memory.
        Ok(unsafe { self.device().raw.flush_mapped_memory_ranges(&[range]) }?)
    }

    /// Call this before the host reads these bytes, or writes only some of them.
    pub fn invalidate(&self, bytes: Range<u64>) -> Result<()> {
        let Some(range) = self.atoms(bytes) else { return Ok(()) };
        // SAFETY: the range is whole atoms of mapped memory.
        Ok(unsafe { self.device().raw.invalidate_mapped_memory_ranges(&[range]) }?)
    }

    fn atom(&self) -> u64 {
        self.device().adapter.capabilities.limits.non_coherent_atom_size
    }

    /// The atoms that hold these bytes, unless the memory is coherent.
    fn atoms(&self, bytes: Range<u64>) -> Option<vk::MappedMemoryRange<'static>> {
        let (memory, offset) = self.bound.mapping?.to_flush.filter(|_| !bytes.is_empty())?;
        assert!(bytes.end <= self.size(), "{bytes:?} is outside a buffer of {} bytes", self.size());
        let (start, end) = (offset + self.start + bytes.start, offset + self.start + bytes.end);
        let first = start - start % self.atom();
        Some(
            vk::MappedMemoryRange::default()
                .memory(memory)
                .offset(first)
                .size(end.next_multiple_of(self.atom()) - first),
        )
    }
}
