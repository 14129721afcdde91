//! Entry points that read, write, copy, fill and map images.
#![allow(clippy::too_many_arguments, reason = "the signatures are OpenCL's")]

use std::ffi::c_void;

use opencl_sys::*;
use spirv_lowering::{ImageAccess, ImageShape};
use vk_backend::{Extent, Layout};

use crate::api::ffi::args::{Handle, HostPointer, In, Out};
use crate::api::memory::checked_range;
use crate::api::memory::flags;
use crate::api::memory::image::{axes, geometry_of, pitched};
use crate::api::memory::transfer::{Triple, device_copy, host_copy, triple};
use crate::api::queue::event::Events;
use crate::error::{Result, ensure, fail};
use crate::object::Ref;
use crate::runtime::command::transfer::{Copy, Fill};
use crate::runtime::command::{Action, Command};
use crate::runtime::memory::endpoint::Endpoint;
use crate::runtime::memory::image::Geometry;
use crate::runtime::memory::{self, Memory, buffer_endpoint};
use crate::runtime::schedule::queue::Queue;

/// A box that lies within an image, in bytes, rows and slices.
struct Region {
    image: Ref<Memory>,
    geometry: Geometry,
    origin: [u64; 3],
    extent: Extent,
}

impl Region {
    fn new(queue: &Queue, image: Handle<Memory>, origin: Triple, region: Triple) -> Result<Self> {
        let image = image.on(queue)?;
        let geometry = geometry_of(&image)?;
        let Geometry { shape, format, levels, .. } = geometry;
        let is_plain = format == format.as_stored();
        ensure!(is_plain, CL_INVALID_OPERATION, "only kernels can use a whole NV12 image, or one with a stencil");
        ensure!(geometry.fits(queue.device), CL_INVALID_IMAGE_SIZE, "the image is too large for the queue's device");
        let usable = [ImageAccess::Read, ImageAccess::Write]
            .iter()
            .any(|&access| format.is_supported(queue.device, shape, access));
        ensure!(usable, CL_IMAGE_FORMAT_NOT_SUPPORTED, "the queue's device lacks the image's format");

        // OpenCL counts a 1D array's layers by its second coordinate, and the runtime all layers by the third.
        let arranged = |[x, y, z]: [u64; 3]| if shape == ImageShape::D1Array { [x, z, y] } else { [x, y, z] };
        let level = if levels > 1 { level_of(shape, origin)? } else { 0 };
        ensure!(level < levels as usize, CL_INVALID_MIP_LEVEL, "the image has {levels} levels, and none is {level}");
        let (mut origin, region) = (triple(origin, "origin")?, triple(region, "region")?);
        if let Some(coordinate) = origin.get_mut(level_axis(shape)).filter(|_| levels > 1) {
            *coordinate = 0;
        }
        let desc = geometry.desc()?;
        let (mut start, count, size) = (arranged(origin), arranged(region), desc.size_at(level as u32).map(u64::from));
        let inside = (0..3).all(|axis| count[axis] > 0 && start[axis].saturating_add(count[axis]) <= size[axis]);
        ensure!(
            inside,
            CL_INVALID_VALUE,
            "{region:?} texels at {origin:?} are not a part of an image of {:?}",
            arranged(size)
        );
        start[2] += desc.level(level as u32).0[2];
        Ok(Self { origin: geometry.in_bytes(start), extent: Extent(geometry.in_bytes(count)), image, geometry })
    }

    fn endpoint(&self) -> Endpoint {
        memory::view(&self.image, self.origin, self.extent).endpoint
    }

    /// The same box, packed in a buffer.
    fn in_buffer(&self, buffer: &Ref<Memory>, offset: usize) -> Result<Endpoint> {
        let is_own = self.geometry.shape == ImageShape::Buffer && self.image.parent.as_ref() == Some(buffer);
        ensure!(!is_own, CL_INVALID_MEM_OBJECT, "the image was made from this same buffer");
        let range = checked_range(buffer, offset, self.extent.bytes() as usize)?;
        Ok(buffer_endpoint(buffer, Layout::packed(range.start, self.extent)))
    }
}

/// Which element of an origin names the mip level: the one after the shape's coordinates.
fn level_axis(shape: ImageShape) -> usize {
    let (has_height, has_slices) = axes(shape);
    1 + usize::from(has_height) + usize::from(has_slices)
}

fn level_of(shape: ImageShape, origin: Triple) -> Result<usize> {
    ensure!(!origin.is_null(), CL_INVALID_VALUE, "the origin is null");
    // SAFETY: the origin of an image with mip levels has that element, even where it is a fourth.
    Ok(unsafe { origin.cast::<usize>().slice(level_axis(shape) + 1) }[level_axis(shape)])
}

/// `KIND` says whether it is a read or a write.
pub fn read_or_write<const KIND: cl_command_type>(
    queue: &Ref<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    origin: Triple,
    region: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    pointer: HostPointer,
) -> Result<Command> {
    let region = Region::new(queue, image, origin, region)?;
    let slice_pitch = if axes(region.geometry.shape).1 { slice_pitch } else { 0 };
    let layout = pitched(row_pitch, slice_pitch, region.extent, CL_INVALID_VALUE)?;
    Ok(host_copy(KIND, queue, (&region.image, region.endpoint()), (pointer, layout), region.extent)?.blocking(blocking))
}

pub fn copy(
    queue: &Ref<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_origin: Triple,
    target_origin: Triple,
    region: Triple,
) -> Result<Command> {
    let formats = (geometry_of(&*source.on(queue)?)?.format, geometry_of(&*target.on(queue)?)?.format);
    ensure!(formats.0 == formats.1, CL_IMAGE_FORMAT_MISMATCH, "the two images differ in format");
    let (from, to) =
        (Region::new(queue, source, source_origin, region)?, Region::new(queue, target, target_origin, region)?);
    if from.extent == to.extent {
        return device_copy(CL_COMMAND_COPY_IMAGE, queue, from.endpoint(), (&to.image, to.endpoint()), from.extent);
    }
    // One side is a 1D array, whose layers are the other's rows.
    flags::take_as_target(&to.image)?;
    let row = Extent::line(from.extent.0[0]);
    let endpoint = |side: &Region, index: u64| {
        let mut origin = side.origin;
        origin[if side.geometry.shape == ImageShape::D1Array { 2 } else { 1 }] += index;
        memory::view(&side.image, origin, row).endpoint
    };
    let rows = (0..from.extent.bytes() / row.bytes())
        .map(|index| Copy::new(endpoint(&from, index), endpoint(&to, index), row, queue.device));
    Ok(Command::new(CL_COMMAND_COPY_IMAGE, Action::Copies(rows.collect::<Result<_>>()?)))
}

pub fn copy_to_buffer(
    queue: &Ref<Queue>,
    image: Handle<Memory>,
    buffer: Handle<Memory>,
    origin: Triple,
    region: Triple,
    offset: usize,
) -> Result<Command> {
    let (buffer, from) = (buffer.buffer_on(queue)?, Region::new(queue, image, origin, region)?);
    device_copy(
        CL_COMMAND_COPY_IMAGE_TO_BUFFER,
        queue,
        from.endpoint(),
        (&buffer, from.in_buffer(&buffer, offset)?),
        from.extent,
    )
}

pub fn copy_from_buffer(
    queue: &Ref<Queue>,
    buffer: Handle<Memory>,
    image: Handle<Memory>,
    offset: usize,
    origin: Triple,
    region: Triple,
) -> Result<Command> {
    let (buffer, to) = (buffer.buffer_on(queue)?, Region::new(queue, image, origin, region)?);
    device_copy(
        CL_COMMAND_COPY_BUFFER_TO_IMAGE,
        queue,
        to.in_buffer(&buffer, offset)?,
        (&to.image, to.endpoint()),
        to.extent,
    )
}

pub fn fill(
    queue: &Ref<Queue>,
    image: Handle<Memory>,
    color: In<u32>,
    origin: Triple,
    region: Triple,
) -> Result<Command> {
    let region = Region::new(queue, image, origin, region)?;
    let format = region.geometry.format;
    // A depth image's colour is a single float.
    let color = if format.order == CL_DEPTH { color.read().map(|depth| [depth; 4]) } else { color.cast().read() };
    let Some(color) = color else { fail!(CL_INVALID_VALUE, "the colour is null") };
    flags::take_as_target(&region.image)?;
    let fill = Fill::new(region.endpoint(), region.extent, &format.texel(color), queue.device)?;
    Ok(Command::new(CL_COMMAND_FILL_IMAGE, Action::Fill(fill)))
}

pub fn map(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    flags: cl_map_flags,
    origin: Triple,
    region: Triple,
    row_pitch: Out<usize>,
    slice_pitch: Out<usize>,
    events: Events,
) -> Result<*mut c_void> {
    let Region { image, geometry, origin, extent } = Region::new(&*queue.get()?, image, origin, region)?;
    flags::check_map_of(&image, flags)?;
    let (_, has_slices) = axes(geometry.shape);
    ensure!(
        !(row_pitch.is_null() || has_slices && slice_pitch.is_null()),
        CL_INVALID_VALUE,
        "there is nowhere to put a pitch"
    );
    let pointer = crate::api::memory::map(queue, &image, (origin, extent), blocking, flags, events)?;
    row_pitch.set(image.layout.row_pitch as usize);
    slice_pitch.set(if has_slices { image.layout.slice_pitch as usize } else { 0 });
    Ok(pointer)
}
