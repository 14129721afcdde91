//! Images, and what a kernel binds for each.
//!
//! An image that is made from a buffer or another image shares that object's storage, so transfers need no special
//! case. Where Vulkan cannot show that storage to a shader in the image's format, the shader gets a stand-in, which is
//! filled before each launch and emptied after one that writes it.

use std::sync::{Arc, OnceLock};

use opencl_sys::*;
use spirv_lowering::{ImageAccess, ImageShape};
use vk_backend::{
    Access, Buffer, Descriptor, DeviceRegion, Extent, HostRegion, ImageDesc, Layout, MemoryUsage, Reuse, StreamId,
    TexelView, vk,
};

use super::format::Format;
use super::storage::Storage;
use super::{Memory, filled_storage};
use crate::error::{Result, ensure, error};
use crate::object::Ref;
use crate::runtime::context::Context;
use crate::runtime::device::{Device, DeviceRef};

#[derive(Clone, Copy)]
pub struct Geometry {
    pub shape: ImageShape,
    pub format: Format,
    /// Width, height, and depth or layers. A 1D array has a height of 1.
    pub size: [u64; 3],
    /// How many mip levels there are, the first included.
    pub levels: u32,
}

pub struct Image {
    pub geometry: Geometry,
    pub desc: ImageDesc,
    /// One for each of the context's devices.
    bindings: Vec<OnceLock<Binding>>,
}

enum Binding {
    Storage,
    Texels(TexelView),
    CopiedTexels(TexelView, Buffer),
    Copied(vk_backend::Image),
}

impl Geometry {
    /// The largest size of an image of this shape.
    pub fn largest(shape: ImageShape, device: &Device) -> [u32; 3] {
        let limits = &device.capabilities().limits;
        let side = limits.max_image_dimension2_d.min(limits.max_image_dimension1_d);
        match shape {
            ImageShape::Buffer => [limits.max_texel_buffer_elements, 1, 1],
            ImageShape::D3 => [limits.max_image_dimension3_d; 3],
            _ => [side, side, limits.max_image_array_layers],
        }
    }

    /// Whether the size is within the device's limits.
    pub fn fits(&self, device: &Device) -> bool {
        self.stored_size().into_iter().zip(Self::largest(self.shape, device)).all(|(side, most)| side <= most.into())
    }

    /// An NV12 image has half as many rows again, for U and V.
    fn stored_size(&self) -> [u64; 3] {
        let [width, height, depth] = self.size;
        [width, if self.format.is_planar() { height.saturating_add(height / 2) } else { height }, depth]
    }

    /// The box of the first level.
    pub fn extent(&self) -> Extent {
        Extent(self.in_bytes(self.stored_size()))
    }

    /// How many levels it takes to get down to one texel.
    pub fn most_levels(&self) -> u32 {
        let sides = &self.size[..if self.shape == ImageShape::D3 { 3 } else { 2 }];
        sides.iter().map(|side| side.max(&1).ilog2() + 1).max().unwrap_or(1)
    }

    /// Coordinates or a size in texels, with the first turned into bytes.
    pub fn in_bytes(&self, [x, y, z]: [u64; 3]) -> [u64; 3] {
        [x * self.format.bytes(), y, z]
    }
}

impl Geometry {
    /// The Vulkan image that holds it.
    pub fn desc(&self) -> Result<ImageDesc> {
        let view_type = match self.shape {
            ImageShape::Buffer | ImageShape::D1 => vk::ImageViewType::TYPE_1D,
            ImageShape::D1Array => vk::ImageViewType::TYPE_1D_ARRAY,
            ImageShape::D2 => vk::ImageViewType::TYPE_2D,
            ImageShape::D2Array => vk::ImageViewType::TYPE_2D_ARRAY,
            ImageShape::D3 => vk::ImageViewType::TYPE_3D,
        };
        let format =
            self.format.vulkan().ok_or_else(|| error!(CL_IMAGE_FORMAT_NOT_SUPPORTED, "Vulkan lacks the format"))?;
        let size = self.stored_size().map(|side| side as u32);
        Ok(ImageDesc { view_type, format, texel_bytes: self.format.bytes(), size, levels: self.levels })
    }
}

impl Image {
    fn new(context: &Context, geometry: Geometry) -> Result<Self> {
        let desc = geometry.desc()?;
        Ok(Self { geometry, desc, bindings: context.devices.iter().map(|_| OnceLock::new()).collect() })
    }

    /// An image with storage of its own. `host` is the memory that the flags say to use or to copy.
    pub fn create(
        context: Ref<Context>,
        flags: cl_mem_flags,
        geometry: Geometry,
        host: Option<HostRegion>,
    ) -> Result<Memory> {
        let (image, extent) = (Self::new(&context, geometry)?, geometry.extent());
        let storage =
            filled_storage(&context, flags, extent.bytes() * u64::from(geometry.levels), Some(image.desc), host)?;
        let used = host.filter(|_| flags & CL_MEM_USE_HOST_PTR != 0).map(HostRegion::layout);
        let mut memory = Memory::over(context, flags, Arc::new(storage));
        memory.layout = used.map_or(Layout::packed(0, extent), |layout| Layout { offset: 0, ..layout });
        let smaller_levels: u64 = (1..geometry.levels).map(|level| image.desc.level(level).1.bytes()).sum();
        memory.size = memory.layout.slice_pitch * extent.0[2] + smaller_levels;
        memory.host_address = used.map_or(0, |layout| layout.offset);
        memory.image = Some(image);
        Ok(memory)
    }

    /// An image whose storage is shared with another program.
    pub fn shared(context: Ref<Context>, flags: cl_mem_flags, geometry: Geometry, storage: Storage) -> Result<Memory> {
        let image = Self::new(&context, geometry)?;
        let mut memory = Memory::over(context, flags, Arc::new(storage));
        (memory.layout, memory.image) = (Layout::packed(0, geometry.extent()), Some(image));
        Ok(memory)
    }

    /// An NV12 image. It lies in a buffer, so that each plane is an image of that buffer's bytes.
    pub fn planar(
        context: Ref<Context>,
        flags: cl_mem_flags,
        geometry: Geometry,
        pitches: Layout,
        host: Option<HostRegion>,
    ) -> Result<Memory> {
        let image = Self::new(&context, geometry)?;
        let mut memory = Memory::buffer(context, flags, pitches.slice_pitch, host, false)?;
        (memory.layout, memory.image) = (pitches.moved([memory.layout.offset, 0, 0]), Some(image));
        Ok(memory)
    }

    /// The plane of an NV12 image that has this geometry, and starts at this row.
    pub fn plane(parent: &Ref<Memory>, flags: cl_mem_flags, geometry: Geometry, row: u64) -> Result<Memory> {
        let (start, bytes) = (row * parent.layout.row_pitch, geometry.size[1] * parent.layout.row_pitch);
        let mut memory = Memory::child(parent, flags, start..start + bytes);
        memory.layout.slice_pitch = bytes;
        memory.image = Some(Self::new(&parent.context, geometry)?);
        Ok(memory)
    }

    /// An image of a buffer's bytes with these pitches, or of another image's texels.
    pub fn alias(parent: &Ref<Memory>, flags: cl_mem_flags, geometry: Geometry, pitches: Layout) -> Result<Memory> {
        let size = if parent.image.is_some() { parent.size } else { pitches.slice_pitch * geometry.size[2] };
        let mut memory = Memory::child(parent, flags, 0..size);
        if parent.image.is_none() {
            memory.layout = pitches.moved([parent.layout.offset, 0, 0]);
        }
        memory.image = Some(Self::new(&parent.context, geometry)?);
        Ok(memory)
    }
}

/// An image as a launch on one device uses it.
pub(crate) struct Bound<'a> {
    pub descriptor: Descriptor<'a>,
    pub extent: Extent,
    /// Where the contents are kept.
    pub home: DeviceRegion<'a>,
    /// Where the shader finds them, if that is elsewhere.
    pub stand_in: Option<DeviceRegion<'a>>,
}

impl<'a> Bound<'a> {
    pub fn at_level(&self, level: u8) -> Descriptor<'a> {
        if let Descriptor::Image(image, _) = self.descriptor {
            Descriptor::Image(image, Some(level))
        } else {
            self.descriptor
        }
    }

    pub fn access(&self, writes: bool) -> Access<'a> {
        Access::region(self.stand_in.unwrap_or(self.home), self.extent, writes)
    }
}

/// The first call for an image and a device may allocate, so it must not be made while recording.
pub(crate) fn bind(memory: &Memory, device: DeviceRef) -> Result<Bound<'_>> {
    let image = memory.image.as_ref().expect("only images are set as image arguments");
    let (cell, storage) = (&image.bindings[memory.context.slot(device)?], &memory.storage);
    let extent = image.geometry.extent();
    if cell.get().is_none() {
        ensure!(image.geometry.fits(device), CL_INVALID_IMAGE_SIZE, "an image is too large for {}", device.name());
        storage.prepare(device)?;
        let binding = make_binding(memory, image, device)?;
        cell.get_or_init(|| binding);
    }
    let home = match storage.image_desc() {
        Some(_) => DeviceRegion::Image(storage.image(device), [0; 3]),
        None => DeviceRegion::Buffer(storage.buffer(device), memory.layout),
    };
    let (descriptor, stand_in) = match cell.wait() {
        Binding::Storage => (Descriptor::Image(storage.image(device), None), None),
        Binding::Texels(view) => (Descriptor::Texels(view), None),
        Binding::CopiedTexels(view, buffer) => {
            (Descriptor::Texels(view), Some(DeviceRegion::Buffer(buffer, Layout::packed(0, extent))))
        }
        Binding::Copied(copy) => (Descriptor::Image(copy, None), Some(DeviceRegion::Image(copy, [0; 3]))),
    };
    Ok(Bound { descriptor, extent, home, stand_in })
}

fn make_binding(memory: &Memory, image: &Image, device: DeviceRef) -> Result<Binding> {
    let (gpu, format, bytes) = (device.gpu()?, image.desc.format, image.geometry.extent().bytes());
    if memory.storage.image_desc().is_some_and(|stored| stored.format == format) {
        return Ok(Binding::Storage);
    }
    if image.geometry.shape != ImageShape::Buffer {
        if let Some(view) = view_of_rows(memory, image, device)? {
            return Ok(Binding::Texels(view));
        }
        return Ok(Binding::Copied(device.streams()?.get(StreamId::SERVICE)?.new_image(image.desc)?));
    }
    if let Some(view) = TexelView::new(memory.storage.buffer(device), format, memory.layout.offset, bytes)? {
        return Ok(Binding::Texels(view));
    }
    let buffer = Buffer::new(gpu, bytes, 1, MemoryUsage::Device, Reuse::IDLE)?;
    let view = TexelView::new(&buffer, format, 0, bytes)?.expect("a view can start where a buffer does");
    Ok(Binding::CopiedTexels(view, buffer))
}

/// The rows of a 2D image that lies in a buffer, with the gaps between them, as a texel buffer.
fn view_of_rows(memory: &Memory, image: &Image, device: DeviceRef) -> Result<Option<TexelView>> {
    let (format, [width, height, _]) = (image.geometry.format, image.geometry.stored_size());
    let Layout { offset, row_pitch, .. } = memory.layout;
    let texels = (height - 1) * (row_pitch / format.bytes()) + width;
    let is_possible = image.geometry.shape == ImageShape::D2
        && memory.storage.image_desc().is_none()
        && format.as_stored().is_supported(device, ImageShape::Buffer, ImageAccess::Read)
        && row_pitch.is_multiple_of(format.bytes())
        && texels <= device.capabilities().limits.max_texel_buffer_elements.into();
    if !is_possible {
        return Ok(None);
    }
    Ok(TexelView::new(memory.storage.buffer(device), image.desc.format, offset, texels * format.bytes())?)
}
