//! Copies and fills on the device, between any two boxes of buffers or images, at any alignment.

use std::sync::Arc;

use ash::vk;

use crate::hazards::Stage;
use crate::{Access, Buffer, Extent, Image, Layout, Location, Recorder, Result};

/// The most that goes through scratch memory at once.
const SCRATCH_BYTES: u64 = 16 << 20;
/// A pattern is repeated on the host up to this size, and on the device from there.
const TILE_BYTES: u64 = 64 << 10;
const REGIONS_PER_COMMAND: usize = 1024;

/// Where a box starts. In an image, the first coordinate counts bytes, as an [`Extent`]'s does.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    Buffer(&'a Buffer, Layout),
    Image(&'a Image, [u64; 3]),
}

impl<'a> Place<'a> {
    pub(crate) fn moved(self, by: [u64; 3]) -> Self {
        match self {
            Self::Buffer(buffer, layout) => Self::Buffer(buffer, layout.moved(by)),
            Self::Image(image, origin) => Self::Image(image, [0, 1, 2].map(|axis| origin[axis] + by[axis])),
        }
    }

    /// The same bytes as the host reaches them, if it does.
    pub fn on_host(self) -> Option<crate::HostPlace> {
        match self {
            Self::Buffer(buffer, layout) => buffer.on_host(layout),
            Self::Image(image, origin) => image.on_host(origin),
        }
    }

    pub fn access(self, extent: Extent, writes: bool) -> Access<'a> {
        match self {
            Self::Buffer(buffer, layout) => Access::buffer(buffer, layout.span(extent), writes),
            Self::Image(image, _) => Access::image(image, writes),
        }
    }
}

type Located = (vk::ImageSubresourceLayers, vk::Offset3D, vk::Extent3D);

fn locate(image: &Image, origin: [u64; 3], extent: Extent) -> Located {
    let texels = |[x, y, z]: [u64; 3]| [(x / image.desc.texel_bytes) as u32, y as u32, z as u32];
    image.desc.locate(texels(origin), texels(extent.0))
}

/// `None` if Vulkan cannot express the buffer's side, which it counts in texels and rows.
fn image_region(
    buffer: &Buffer,
    layout: Layout,
    image: &Image,
    origin: [u64; 3],
    extent: Extent,
) -> Option<vk::BufferImageCopy> {
    let [width, rows, slices] = extent.0;
    let row_pitch = if rows > 1 {
        layout.row_pitch
    } else if slices > 1 {
        layout.slice_pitch
    } else {
        width
    };
    let slice_pitch = if slices > 1 { layout.slice_pitch } else { row_pitch * rows };
    let (offset, texel) = (buffer.start + layout.offset, image.desc.texel_bytes);
    let fits = offset.is_multiple_of(texel)
        && row_pitch.is_multiple_of(texel)
        && slice_pitch.is_multiple_of(row_pitch)
        && slice_pitch <= i32::MAX as u64;
    let (image_subresource, image_offset, image_extent) = locate(image, origin, extent);
    fits.then_some(vk::BufferImageCopy {
        buffer_offset: offset,
        buffer_row_length: (row_pitch / texel) as u32,
        buffer_image_height: (slice_pitch / row_pitch) as u32,
        image_subresource,
        image_offset,
        image_extent,
    })
}

impl Recorder<'_> {
    /// Copies a box. The two do not overlap.
    pub fn copy(&mut self, from: Place, to: Place, extent: Extent) -> Result<()> {
        if self.copy_directly(from, to, extent).is_some() {
            return Ok(());
        }
        let scratch = self.scratch(extent)?;
        for (origin, piece) in extent.pieces(SCRATCH_BYTES) {
            let between = Place::Buffer(&scratch, Layout::packed(0, piece));
            let copied = self.copy_directly(from.moved(origin), between, piece);
            copied.and(self.copy_directly(between, to.moved(origin), piece)).expect("a packed box suits every copy");
        }
        Ok(())
    }

    fn scratch(&mut self, extent: Extent) -> Result<Arc<Buffer>> {
        let bytes = extent.bytes().min(SCRATCH_BYTES);
        let scratch = Arc::new(Buffer::new(self.device(), bytes, 16, Location::Device)?);
        self.batch.load.staged_bytes += bytes;
        self.hold(scratch.clone());
        Ok(scratch)
    }

    /// Records nothing, and returns `None`, if no Vulkan command makes this copy.
    fn copy_directly(&mut self, from: Place, to: Place, extent: Extent) -> Option<()> {
        let (device, commands, general) = (&self.device().raw, self.raw(), vk::ImageLayout::GENERAL);
        let mut declare = || {
            self.batch.load.work += extent.bytes();
            self.access(Stage::Transfer, &[from.access(extent, false), to.access(extent, true)]);
        };
        match (from, to) {
            (Place::Buffer(source, from), Place::Buffer(target, to)) => {
                declare();
                let mut runs = extent.runs(from, to).peekable();
                while runs.peek().is_some() {
                    let region = |(from, to, size)| vk::BufferCopy {
                        src_offset: source.start + from,
                        dst_offset: target.start + to,
                        size,
                    };
                    let regions: smallvec::SmallVec<[_; 1]> =
                        runs.by_ref().take(REGIONS_PER_COMMAND).map(region).collect();
                    // SAFETY: the command buffer is recording, and both buffers are kept until it has finished.
                    unsafe { device.cmd_copy_buffer(commands, source.raw, target.raw, &regions) };
                }
            }
            (Place::Buffer(buffer, layout), Place::Image(image, origin)) => {
                let region = image_region(buffer, layout, image, origin, extent)?;
                declare();
                // SAFETY: as above.
                unsafe { device.cmd_copy_buffer_to_image(commands, buffer.raw, image.raw, general, &[region]) };
            }
            (Place::Image(image, origin), Place::Buffer(buffer, layout)) => {
                let region = image_region(buffer, layout, image, origin, extent)?;
                declare();
                // SAFETY: as above.
                unsafe { device.cmd_copy_image_to_buffer(commands, image.raw, general, buffer.raw, &[region]) };
            }
            (Place::Image(source, from), Place::Image(target, to)) => {
                if source.desc.view_type != target.desc.view_type {
                    return None;
                }
                declare();
                let (dst_subresource, dst_offset, _) = locate(target, to, extent);
                let (src_subresource, src_offset, extent) = locate(source, from, extent);
                let region = vk::ImageCopy { src_subresource, src_offset, dst_subresource, dst_offset, extent };
                // SAFETY: as above.
                unsafe { device.cmd_copy_image(commands, source.raw, general, target.raw, general, &[region]) };
            }
        }
        Some(())
    }

    /// Repeats a pattern over a box. Its length is a power of two up to 128, and divides the box's width.
    pub fn fill(&mut self, target: Place, extent: Extent, pattern: &[u8]) -> Result<()> {
        if let (Place::Buffer(buffer, layout), [bytes, 1, 1]) = (target, extent.0) {
            return self.fill_line(buffer, layout.offset, bytes, pattern);
        }
        let scratch = self.scratch(extent)?;
        self.fill_line(&scratch, 0, extent.bytes().min(SCRATCH_BYTES), pattern)?;
        for (origin, piece) in extent.pieces(SCRATCH_BYTES) {
            self.copy(Place::Buffer(&scratch, Layout::packed(0, piece)), target.moved(origin), piece)?;
        }
        Ok(())
    }

    fn fill_line(&mut self, buffer: &Buffer, offset: u64, bytes: u64, pattern: &[u8]) -> Result<()> {
        let word: [u8; 4] = std::array::from_fn(|index| pattern[index % pattern.len()]);
        let is_one_word = pattern.iter().enumerate().all(|(index, &byte)| byte == word[index % 4]);
        if is_one_word && (buffer.start + offset).is_multiple_of(4) && bytes.is_multiple_of(4) {
            self.batch.load.work += bytes;
            self.access(Stage::Transfer, &[Access::buffer(buffer, offset..offset + bytes, true)]);
            let (device, value) = (&self.device().raw, u32::from_ne_bytes(word));
            // SAFETY: the command buffer is recording, and the buffer is kept until it has finished.
            unsafe { device.cmd_fill_buffer(self.raw(), buffer.raw, buffer.start + offset, bytes, value) };
            return Ok(());
        }
        let at = |start| Place::Buffer(buffer, Layout { offset: offset + start, ..Layout::default() });
        let mut filled = bytes.min(TILE_BYTES);
        let tile =
            self.stage(filled, |tile| tile.chunks_mut(pattern.len()).for_each(|part| part.copy_from_slice(pattern)))?;
        self.copy(tile.place(Extent::line(filled)), at(0), Extent::line(filled))?;
        while filled < bytes {
            let step = filled.min(bytes - filled);
            self.copy(at(0), at(filled), Extent::line(step))?;
            filled += step;
        }
        Ok(())
    }
}
