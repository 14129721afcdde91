//! Where a box of bytes lies: on the host, or in a buffer or an image. An [`Extent`] gives its size.

use std::ops::Range;

use super::buffer::Buffer;
use super::image::Image;
use super::layout::{Extent, Layout};
use crate::device::ticket::Frontier;
use crate::error::Result;

/// A box in the host's memory.
#[derive(Clone, Copy, Debug)]
pub struct HostRegion {
    /// Its offset is the box's address.
    layout: Layout,
    /// Where the memory that the box may use ends.
    limit: u64,
}

impl HostRegion {
    /// A box within the `bytes` at `base`. The layout counts from there.
    ///
    /// # Safety
    /// The bytes stay valid for as long as the region, or a copy of it, is read or written.
    pub unsafe fn new(base: *const u8, bytes: u64, layout: Layout) -> Self {
        Self::within(base.expose_provenance() as u64, bytes, layout)
    }

    pub(crate) fn within(base: u64, bytes: u64, layout: Layout) -> Self {
        Self { layout: layout.moved([base, 0, 0]), limit: base + bytes }
    }

    /// The box's address as an offset, and its pitches.
    pub fn layout(self) -> Layout {
        self.layout
    }

    pub fn address(self) -> u64 {
        self.layout.offset
    }

    pub fn pointer(self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.address() as usize)
    }

    /// The addresses from the box's first byte to past its last.
    pub fn span(self, extent: Extent) -> Range<u64> {
        self.layout.span(extent)
    }

    /// The box that starts so many bytes, rows and slices further on.
    pub fn moved(self, by: [u64; 3]) -> Self {
        Self { layout: self.layout.moved(by), ..self }
    }

    /// Another box in the same memory. Its layout counts from this one's start.
    pub fn at(self, layout: Layout) -> Self {
        Self { layout: layout.moved([self.address(), 0, 0]), ..self }
    }

    /// # Safety
    /// What owns each box's memory is alive, and nothing else uses the target or writes the source meanwhile.
    pub unsafe fn copy_to(self, target: Self, extent: Extent) {
        for region in [self, target] {
            assert!(region.span(extent).end <= region.limit, "a box of {extent:?} is outside its host memory");
        }
        if self.layout == target.layout {
            return;
        }
        for (from, to, length) in extent.runs(self.layout, target.layout) {
            let [from, to] = [from, to].map(|address| std::ptr::with_exposed_provenance_mut::<u8>(address as usize));
            // SAFETY: each run lies within its box.
            unsafe { std::ptr::copy(from, to, length as usize) };
        }
    }
}

/// A box on the device. In an image, the first coordinate counts bytes, as an [`Extent`]'s does.
#[derive(Clone, Copy)]
pub enum DeviceRegion<'a> {
    Buffer(&'a Buffer, Layout),
    Image(&'a Image, [u64; 3]),
}

impl<'a> DeviceRegion<'a> {
    pub(crate) fn moved(self, by: [u64; 3]) -> Self {
        match self {
            Self::Buffer(buffer, layout) => Self::Buffer(buffer, layout.moved(by)),
            Self::Image(image, origin) => Self::Image(image, [0, 1, 2].map(|axis| origin[axis] + by[axis])),
        }
    }

    /// Panics unless a box of this size lies within the resource.
    #[track_caller]
    pub(crate) fn assert_holds(self, extent: Extent) {
        let holds = match self {
            Self::Buffer(buffer, layout) => layout.span(extent).end <= buffer.size(),
            Self::Image(image, origin) => {
                let level = (origin[2] / u64::from(image.desc.size[2])) as u32;
                let (start, whole) = image.desc.level(level.min(image.desc.levels - 1));
                (0..3).all(|axis| origin[axis] + extent.0[axis] <= start[axis] + whole.0[axis])
            }
        };
        assert!(holds, "a box of {extent:?} is outside its buffer or image");
    }

    /// The commands that every use of the resource must follow.
    pub fn ready(self) -> &'a Frontier {
        match self {
            Self::Buffer(buffer, _) => &buffer.ready,
            Self::Image(image, _) => &image.ready,
        }
    }

    pub fn allows_transfer_stream(self) -> bool {
        matches!(self, Self::Buffer(buffer, _) if buffer.allows_transfer_stream())
    }

    /// The same bytes as the host reaches them, if it does.
    pub fn on_host(self) -> Option<HostRegion> {
        match self {
            Self::Buffer(buffer, layout) => buffer.on_host(layout),
            Self::Image(image, origin) => image.on_host(origin),
        }
    }

    /// See [`Buffer::flush`]. Images that the host reaches are coherent.
    pub fn flush(self, extent: Extent) -> Result<()> {
        if let Self::Buffer(buffer, layout) = self { buffer.flush(layout.span(extent)) } else { Ok(()) }
    }

    /// See [`Buffer::invalidate`].
    pub fn invalidate(self, extent: Extent) -> Result<()> {
        if let Self::Buffer(buffer, layout) = self { buffer.invalidate(layout.span(extent)) } else { Ok(()) }
    }
}
