//! Copies and fills on the device, between any two boxes of buffers or images, at any alignment.

use std::sync::Arc;

use ash::vk;

use super::hazards::{Access, Stage};
use super::recorder::Recorder;
use crate::adapter::memory_types::MemoryUsage;
use crate::device::pool::Reuse;
use crate::error::Result;
use crate::resource::buffer::Buffer;
use crate::resource::image::Image;
use crate::resource::layout::{Extent, Layout};
use crate::resource::region::DeviceRegion;

/// The most that goes through scratch memory at once.
const SCRATCH_BYTES: u64 = 16 << 20;
/// A pattern is repeated on the host up to this size, and on the device from there.
const TILE_BYTES: u64 = 64 << 10;
const REGIONS_PER_COMMAND: usize = 1024;

/// The most that one region of a command covers. Drivers count these in 32 bits.
const MAX_RUN_BYTES: u64 = 1 << 30;

/// The start and the length of each part of a long run of bytes.
fn parts_of(bytes: u64) -> impl Iterator<Item = (u64, u64)> {
    (0..bytes).step_by(MAX_RUN_BYTES as usize).map(move |start| (start, MAX_RUN_BYTES.min(bytes - start)))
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
    pub fn copy(&mut self, from: DeviceRegion, to: DeviceRegion, extent: Extent) -> Result<()> {
        from.assert_holds(extent);
        to.assert_holds(extent);
        if self.copy_directly(from, to, extent).is_some() {
            return Ok(());
        }
        let scratch = self.scratch(extent)?;
        for (origin, piece) in extent.pieces(SCRATCH_BYTES) {
            let between = DeviceRegion::Buffer(&scratch, Layout::packed(0, piece));
            let copied = self.copy_directly(from.moved(origin), between, piece);
            copied.and(self.copy_directly(between, to.moved(origin), piece)).expect("a packed box suits every copy");
        }
        Ok(())
    }

    fn count_transfer(&mut self, bytes: u64) {
        self.batch.load.work += bytes;
        // The slowest devices move about two bytes in a nanosecond.
        self.batch.load.duration += std::time::Duration::from_nanos(bytes / 2);
    }

    fn scratch(&mut self, extent: Extent) -> Result<Arc<Buffer>> {
        let bytes = extent.bytes().min(SCRATCH_BYTES);
        let scratch = Arc::new(Buffer::new(self.device(), bytes, 16, MemoryUsage::Device, Reuse::IDLE)?);
        self.batch.load.staged_bytes += bytes;
        self.hold(scratch.clone());
        Ok(scratch)
    }

    /// Records nothing, and returns `None`, if no Vulkan command makes this copy.
    fn copy_directly(&mut self, from: DeviceRegion, to: DeviceRegion, extent: Extent) -> Option<()> {
        let (device, commands, general) = (&self.device().raw, self.raw(), vk::ImageLayout::GENERAL);
        let mut declare = || {
            self.count_transfer(extent.bytes());
            self.access(Stage::Transfer, &[Access::region(from, extent, false), Access::region(to, extent, true)]);
        };
        match (from, to) {
            (DeviceRegion::Buffer(source, from), DeviceRegion::Buffer(target, to)) => {
                declare();
                let split =
                    |(from, to, bytes)| parts_of(bytes).map(move |(start, bytes)| (from + start, to + start, bytes));
                let mut runs = extent.runs(from, to).flat_map(split).peekable();
                while runs.peek().is_some() {
                    let region = |(from, to, size)| vk::BufferCopy {
                        src_offset: source.start + from,
                        dst_offset: target.start + to,
                        size,
                    };
                    let regions: smallvec::SmallVec<[_; 1]> =
                        runs.by_ref().take(REGIONS_PER_COMMAND).map(region).collect();
                    // SAFETY: the command buffer is recording, and both buffers are kept until it has finished.
                    unsafe { device.cmd_copy_buffer(commands, source.raw(), target.raw(), &regions) };
                }
            }
            (DeviceRegion::Buffer(buffer, layout), DeviceRegion::Image(image, origin)) => {
                let region = image_region(buffer, layout, image, origin, extent)?;
                declare();
                // SAFETY: as above.
                unsafe { device.cmd_copy_buffer_to_image(commands, buffer.raw(), image.raw, general, &[region]) };
            }
            (DeviceRegion::Image(image, origin), DeviceRegion::Buffer(buffer, layout)) => {
                let region = image_region(buffer, layout, image, origin, extent)?;
                declare();
                // SAFETY: as above.
                unsafe { device.cmd_copy_image_to_buffer(commands, image.raw, general, buffer.raw(), &[region]) };
            }
            (DeviceRegion::Image(source, from), DeviceRegion::Image(target, to)) => {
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
    pub fn fill(&mut self, target: DeviceRegion, extent: Extent, pattern: &[u8]) -> Result<()> {
        target.assert_holds(extent);
        if let (DeviceRegion::Buffer(buffer, layout), [bytes, 1, 1]) = (target, extent.0) {
            return self.fill_line(buffer, layout.offset, bytes, pattern);
        }
        let scratch = self.scratch(extent)?;
        self.fill_line(&scratch, 0, extent.bytes().min(SCRATCH_BYTES), pattern)?;
        for (origin, piece) in extent.pieces(SCRATCH_BYTES) {
            self.copy(DeviceRegion::Buffer(&scratch, Layout::packed(0, piece)), target.moved(origin), piece)?;
        }
        Ok(())
    }

    fn fill_line(&mut self, buffer: &Buffer, offset: u64, bytes: u64, pattern: &[u8]) -> Result<()> {
        let word: [u8; 4] = std::array::from_fn(|index| pattern[index % pattern.len()]);
        let is_one_word = pattern.iter().enumerate().all(|(index, &byte)| byte == word[index % 4]);
        if is_one_word && (buffer.start + offset).is_multiple_of(4) && bytes.is_multiple_of(4) {
            self.count_transfer(bytes);
            self.access(Stage::Transfer, &[Access::buffer(buffer, offset..offset + bytes, true)]);
            let (device, value) = (&self.device().raw, u32::from_ne_bytes(word));
            for (start, bytes) in parts_of(bytes) {
                // SAFETY: the command buffer is recording, and the buffer is kept until it has finished.
                unsafe {
                    device.cmd_fill_buffer(self.raw(), buffer.raw(), buffer.start + offset + start, bytes, value)
                };
            }
            return Ok(());
        }
        let at = |start| DeviceRegion::Buffer(buffer, Layout { offset: offset + start, ..Layout::default() });
        let mut filled = bytes.min(TILE_BYTES);
        let tile =
            self.stage(filled, |tile| tile.chunks_mut(pattern.len()).for_each(|part| part.copy_from_slice(pattern)))?;
        self.copy(tile.region(Extent::line(filled)), at(0), Extent::line(filled))?;
        while filled < bytes {
            let step = filled.min(bytes - filled);
            self.copy(at(0), at(filled), Extent::line(step))?;
            filled += step;
        }
        Ok(())
    }
}
