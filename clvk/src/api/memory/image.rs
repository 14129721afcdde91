//! Entry points that create and describe images.
#![allow(clippy::too_many_arguments, reason = "the signatures are OpenCL's")]

use opencl_sys::*;
use spirv_lowering::image_format::CL_DEPTH_STENCIL;
use spirv_lowering::{ImageAccess, ImageShape};
use vk_backend::{Extent, Layout};

use crate::api::ext::external::MemoryProperties;
use crate::api::ffi::args::{Handle, HostPointer, In, Out};
use crate::api::ffi::info::Info;
use crate::api::memory::{flags, planar};
use crate::error::{Result, ensure, error, fail};
use crate::object::Ref;
use crate::runtime::context::Context;
use crate::runtime::device::Device;
use crate::runtime::memory::Memory;
use crate::runtime::memory::format::Format;
use crate::runtime::memory::image::{Geometry, Image};

const SHAPES: [(cl_mem_object_type, ImageShape); 6] = [
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, ImageShape::Buffer),
    (CL_MEM_OBJECT_IMAGE1D, ImageShape::D1),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, ImageShape::D1Array),
    (CL_MEM_OBJECT_IMAGE2D, ImageShape::D2),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, ImageShape::D2Array),
    (CL_MEM_OBJECT_IMAGE3D, ImageShape::D3),
];

fn shape_of(image_type: cl_mem_object_type) -> Option<ImageShape> {
    SHAPES.iter().find(|row| row.0 == image_type).map(|row| row.1)
}

pub fn type_of(shape: ImageShape) -> cl_mem_object_type {
    SHAPES.iter().find(|row| row.1 == shape).map_or(0, |row| row.0)
}

/// Whether the shape has a height, and whether it has slices or layers.
pub fn axes(shape: ImageShape) -> (bool, bool) {
    use ImageShape::*;
    (matches!(shape, D2 | D2Array | D3), matches!(shape, D1Array | D2Array | D3))
}

/// `cl_image_desc`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Description {
    pub image_type: cl_mem_object_type,
    width: usize,
    height: usize,
    depth: usize,
    array_size: usize,
    row_pitch: usize,
    slice_pitch: usize,
    mip_levels: cl_uint,
    samples: cl_uint,
    parent: Handle<Memory>,
}

/// `cl_image_format`: the order, then the type.
pub type RawFormat = [cl_uint; 2];

pub fn allows(format: Format, device: &Device, shape: ImageShape, flags: cl_mem_flags) -> bool {
    let needs: &[ImageAccess] = match flags {
        _ if flags & flags::NO_ACCESS != 0 => &[ImageAccess::Read],
        // Kernels write it through its planes.
        _ if format.is_planar() && flags & CL_MEM_WRITE_ONLY == 0 => &[ImageAccess::Read],
        _ if flags & CL_MEM_KERNEL_READ_AND_WRITE != 0 => &[ImageAccess::Read, ImageAccess::ReadWrite],
        _ if flags & (CL_MEM_READ_ONLY | CL_MEM_IMMUTABLE_EXT) != 0 => &[ImageAccess::Read],
        _ if flags & CL_MEM_WRITE_ONLY != 0 => &[ImageAccess::Write],
        _ => &[ImageAccess::Read, ImageAccess::Write],
    };
    needs.iter().all(|&access| format.is_supported(device, shape, access))
}

pub fn supported_formats(
    context: Handle<Context>,
    flags: cl_mem_flags,
    image_type: cl_mem_object_type,
    capacity: cl_uint,
    list: Out<RawFormat>,
    count: Out<cl_uint>,
) -> Result<()> {
    let context = context.get()?;
    flags::check(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
    let shape = shape_of(image_type).ok_or_else(|| error!(CL_INVALID_VALUE, "{image_type:#x} is not an image type"))?;
    ensure!(capacity > 0 || list.is_null(), CL_INVALID_VALUE, "the list has room for no entry");
    let planar = (flags & flags::NO_ACCESS != 0).then_some(Format::NV12);
    let supported = Format::all()
        .chain(planar)
        .filter(|&format| context.devices.iter().any(|device| allows(format, device, shape, flags)));
    let formats: Vec<_> = supported.map(|format| [format.order, format.channel_type]).collect();
    // SAFETY: the application has made this much room at `list`.
    unsafe { list.set_all(capacity as usize, &formats) };
    count.set(formats.len() as cl_uint);
    Ok(())
}

/// The layout of a box of texels in the application's memory, from its two pitches. A pitch of 0 means no gaps.
pub fn pitched(
    row_pitch: usize,
    slice_pitch: usize,
    Extent([width, rows, slices]): Extent,
    code: cl_int,
) -> Result<Layout> {
    let row_pitch = if row_pitch == 0 { width } else { row_pitch as u64 };
    let least = row_pitch.saturating_mul(rows);
    let slice_pitch = if slice_pitch == 0 { least } else { slice_pitch as u64 };
    ensure!(row_pitch >= width, code, "the row pitch {row_pitch} is less than a row's {width} bytes");
    ensure!(slice_pitch >= least, code, "the slice pitch {slice_pitch} is less than a slice's {least} bytes");
    ensure!(slice_pitch.saturating_mul(slices) <= i64::MAX as u64, code, "the pitches overflow");
    Ok(Layout { offset: 0, row_pitch, slice_pitch })
}

pub fn checked_format(format: In<RawFormat>) -> Result<Format> {
    let code = CL_INVALID_IMAGE_FORMAT_DESCRIPTOR;
    let Some([order, channel_type]) = format.read() else { fail!(code, "the format is null") };
    let format = Format { order, channel_type };
    ensure!(format.is_valid(), code, "{order:#x} with {channel_type:#x} is not an image format");
    Ok(format)
}

/// The bytes of memory that an image with these pitches covers.
pub fn size_in_memory(context: &Context, format: In<RawFormat>, description: &Description) -> Result<u64> {
    let geometry = geometry(context, format, description)?;
    let slice_pitch = if axes(geometry.shape).1 { description.slice_pitch } else { 0 };
    let layout = pitched(description.row_pitch, slice_pitch, geometry.extent(), CL_INVALID_IMAGE_DESCRIPTOR)?;
    Ok(layout.slice_pitch * geometry.size[2])
}

fn geometry(context: &Context, format: In<RawFormat>, description: &Description) -> Result<Geometry> {
    let format = checked_format(format)?;
    let Description { image_type, width, height, depth, array_size, .. } = *description;
    let shape = shape_of(image_type)
        .ok_or_else(|| error!(CL_INVALID_IMAGE_DESCRIPTOR, "{image_type:#x} is not an image type"))?;
    ensure!(description.samples == 0, CL_INVALID_IMAGE_DESCRIPTOR, "multisampling is not supported");
    let (has_height, has_slices) = axes(shape);
    let slices = if shape == ImageShape::D3 { depth } else { array_size };
    let size =
        [width, if has_height { height } else { 1 }, if has_slices { slices } else { 1 }].map(|side| side as u64);
    ensure!(!size.contains(&0), CL_INVALID_IMAGE_DESCRIPTOR, "an image of {size:?} texels is empty");
    let geometry = Geometry { shape, format, size, levels: description.mip_levels.max(1) };
    let (levels, most) = (geometry.levels, if format.is_planar() { 1 } else { geometry.most_levels() });
    ensure!(levels <= most, CL_INVALID_IMAGE_DESCRIPTOR, "this image can have {most} mip levels, not {levels}");
    let has_whole_planes = !format.is_planar() || (width.is_multiple_of(4) && height.is_multiple_of(4));
    ensure!(has_whole_planes, CL_INVALID_IMAGE_DESCRIPTOR, "the sides of an NV12 image are multiples of 4");
    ensure!(
        context.devices.iter().any(|device| geometry.fits(device)),
        CL_INVALID_IMAGE_SIZE,
        "an image of {size:?} texels is too large"
    );
    Ok(geometry)
}

fn create_from(
    context: Ref<Context>,
    flags: cl_mem_flags,
    format: In<RawFormat>,
    description: &Description,
    host: HostPointer,
) -> Result<Memory> {
    flags::check(flags)?;
    let parent =
        (!description.parent.is_null()).then(|| description.parent.get_or(CL_INVALID_IMAGE_DESCRIPTOR)).transpose()?;
    if let Some(parent) = parent.as_ref().filter(|parent| planar::is_planar(parent)) {
        context.check_owns(parent).map_err(|cause| error!(CL_INVALID_IMAGE_DESCRIPTOR, "{cause}"))?;
        ensure!(host.is_null(), CL_INVALID_HOST_PTR, "a plane takes no host pointer");
        return planar::plane(parent, flags, checked_format(format)?, description.image_type, description.depth);
    }
    let geometry = geometry(&context, format, description)?;
    let flags = match &parent {
        Some(parent) => flags::for_child(flags, parent)?,
        None => flags::for_new(flags, host)?,
    };
    let is_hidden = !geometry.format.is_planar() || flags & CL_MEM_HOST_NO_ACCESS != 0;
    ensure!(is_hidden, CL_INVALID_VALUE, "an NV12 image needs CL_MEM_HOST_NO_ACCESS: the host reaches its planes");

    let (Geometry { shape, format, .. }, extent) = (geometry, geometry.extent());
    let (row_pitch, slice_pitch) = (description.row_pitch, if axes(shape).1 { description.slice_pitch } else { 0 });
    let has_memory = parent.is_some() || !host.is_null();
    let can_have_levels = geometry.levels == 1 || !has_memory;
    ensure!(can_have_levels, CL_INVALID_IMAGE_DESCRIPTOR, "an image with mip levels takes no host pointer or parent");
    ensure!(
        has_memory || (row_pitch, slice_pitch) == (0, 0),
        CL_INVALID_IMAGE_DESCRIPTOR,
        "there are pitches, but no memory that has them"
    );
    let layout = pitched(row_pitch, slice_pitch, extent, CL_INVALID_IMAGE_DESCRIPTOR)?;
    let whole = layout.row_pitch.is_multiple_of(format.bytes()) && layout.slice_pitch.is_multiple_of(layout.row_pitch);
    ensure!(whole, CL_INVALID_IMAGE_DESCRIPTOR, "the pitches are not whole texels and whole rows");
    match &parent {
        Some(parent) => check_parent(&context, parent, &geometry, layout, host)?,
        None => ensure!(shape != ImageShape::Buffer, CL_INVALID_IMAGE_DESCRIPTOR, "a buffer image needs a buffer"),
    }
    let supported = context.devices.iter().any(|device| allows(format, device, shape, flags));
    ensure!(
        supported,
        CL_IMAGE_FORMAT_NOT_SUPPORTED,
        "no device has the format {:#x}, {:#x} for this use",
        format.order,
        format.channel_type
    );

    let contents = |extent| has_memory.then(|| host.place(layout, extent)).transpose();
    match parent {
        Some(parent) => Image::alias(&parent, flags, geometry, layout),
        None if format.is_planar() => {
            Image::planar(context, flags, geometry, layout, contents(Extent::line(layout.slice_pitch))?)
        }
        None => Image::create(context, flags, geometry, contents(extent)?),
    }
}

fn check_parent(
    context: &Context,
    parent: &Ref<Memory>,
    geometry: &Geometry,
    layout: Layout,
    host: HostPointer,
) -> Result<()> {
    let code = CL_INVALID_IMAGE_DESCRIPTOR;
    context.check_owns(parent).map_err(|cause| error!(code, "{cause}"))?;
    ensure!(host.is_null(), CL_INVALID_HOST_PTR, "an image that is made from a memory object takes no host pointer");
    match (geometry.shape, &parent.image) {
        (_, None) => {
            let needed = layout.slice_pitch * geometry.size[2];
            ensure!(
                needed <= parent.size,
                CL_INVALID_IMAGE_SIZE,
                "the image needs {needed} bytes, and its buffer has {}",
                parent.size
            );
        }
        (ImageShape::D2, Some(Image { geometry: other, .. })) => {
            ensure!(
                (other.shape, other.size, other.levels) == (geometry.shape, geometry.size, 1)
                    && !geometry.format.is_planar(),
                code,
                "the two images differ in shape"
            );
            let (ours, theirs) = (geometry.format, other.format);
            let agree = ours.channel_type == theirs.channel_type && ours.bytes() == theirs.bytes();
            ensure!(
                agree,
                CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
                "the two images differ in more than their channel order"
            );
        }
        _ => fail!(code, "this type of image cannot be made from that memory object"),
    }
    Ok(())
}

pub fn create(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<RawFormat>,
    description: In<Description>,
    host: HostPointer,
) -> Result<Ref<Memory>> {
    create_with_properties(context, In::NULL, flags, format, description, host)
}

pub fn create_with_properties(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    format: In<RawFormat>,
    description: In<Description>,
    host: HostPointer,
) -> Result<Ref<Memory>> {
    let context = context.get()?;
    let properties = MemoryProperties::read(&context, properties, false)?;
    let Some(description) = description.read() else { fail!(CL_INVALID_IMAGE_DESCRIPTOR, "the description is null") };
    let image = match properties.is_import() {
        true => import(context, &properties, flags::for_import(flags, host)?, format, &description)?,
        false => create_from(context, flags, format, &description, host)?,
    };
    Ok(properties.publish(image))
}

fn import(
    context: Ref<Context>,
    properties: &MemoryProperties,
    flags: cl_mem_flags,
    format: In<RawFormat>,
    description: &Description,
) -> Result<Memory> {
    let geometry = geometry(&context, format, description)?;
    let stands_alone = description.parent.is_null() && geometry.shape != ImageShape::Buffer;
    ensure!(stands_alone, CL_INVALID_IMAGE_DESCRIPTOR, "an imported image cannot be made from a memory object");
    let is_plain = geometry.levels == 1 && !geometry.format.is_planar();
    ensure!(is_plain, CL_INVALID_IMAGE_DESCRIPTOR, "an imported image has one level and one plane");
    let layout = pitched(description.row_pitch, 0, geometry.extent(), CL_INVALID_IMAGE_DESCRIPTOR)?;
    let import = properties.import()?;
    let supported = import.devices.iter().all(|device| allows(geometry.format, device, geometry.shape, flags));
    ensure!(supported, CL_IMAGE_FORMAT_NOT_SUPPORTED, "a device lacks the image's format for this use");
    Image::shared(
        context,
        flags,
        geometry,
        import.image(geometry.desc()?, geometry.extent().bytes(), layout.row_pitch)?,
    )
}

/// The calls of OpenCL 1.0 have no description, and another code for what is wrong with one.
fn create_old(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<RawFormat>,
    image_type: cl_mem_object_type,
    [width, height, depth, row_pitch, slice_pitch]: [usize; 5],
    host: HostPointer,
) -> Result<Ref<Memory>> {
    let (array_size, mip_levels, samples, parent) = (0, 0, 0, Handle::NULL);
    let description = Description {
        image_type,
        width,
        height,
        depth,
        array_size,
        row_pitch,
        slice_pitch,
        mip_levels,
        samples,
        parent,
    };
    create_from(context.get()?, flags, format, &description, host).map(Memory::publish).map_err(|cause| {
        error!(if cause.code == CL_INVALID_IMAGE_DESCRIPTOR { CL_INVALID_IMAGE_SIZE } else { cause.code }, "{cause}")
    })
}

pub fn create_2d(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<RawFormat>,
    width: usize,
    height: usize,
    row_pitch: usize,
    host: HostPointer,
) -> Result<Ref<Memory>> {
    create_old(context, flags, format, CL_MEM_OBJECT_IMAGE2D, [width, height, 1, row_pitch, 0], host)
}

pub fn create_3d(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<RawFormat>,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: HostPointer,
) -> Result<Ref<Memory>> {
    context.get()?;
    ensure!(depth > 1, CL_INVALID_IMAGE_SIZE, "a 3D image has more than one slice");
    create_old(context, flags, format, CL_MEM_OBJECT_IMAGE3D, [width, height, depth, row_pitch, slice_pitch], host)
}

/// The geometry of a memory object that must be an image.
pub fn geometry_of(memory: &Memory) -> Result<Geometry> {
    let geometry = memory.image.as_ref().map(|image| image.geometry);
    geometry.ok_or_else(|| error!(CL_INVALID_MEM_OBJECT, "the memory object is a buffer, not an image"))
}

pub fn get_info(image: Handle<Memory>, name: cl_uint) -> Result<Info> {
    let image = image.get()?;
    let Geometry { shape, format, size: [width, height, slices], levels } = geometry_of(&image)?;
    let (has_height, has_slices) = axes(shape);
    let size_if = |present: bool, value: u64| Info::of(if present { value as usize } else { 0 });
    Ok(match name {
        CL_IMAGE_FORMAT => Info::of([format.order, format.channel_type]),
        CL_IMAGE_ELEMENT_SIZE if (format.order, format.channel_type) == (CL_DEPTH_STENCIL, CL_FLOAT) => {
            size_if(true, 8)
        }
        CL_IMAGE_ELEMENT_SIZE => size_if(true, format.bytes()),
        CL_IMAGE_ROW_PITCH => size_if(true, image.layout.row_pitch),
        CL_IMAGE_SLICE_PITCH => size_if(has_slices, image.layout.slice_pitch),
        CL_IMAGE_WIDTH => size_if(true, width),
        CL_IMAGE_HEIGHT => size_if(has_height, height),
        CL_IMAGE_DEPTH => size_if(shape == ImageShape::D3, slices),
        CL_IMAGE_ARRAY_SIZE => size_if(has_slices && shape != ImageShape::D3, slices),
        CL_IMAGE_BUFFER => Info::optional_handle(image.parent.as_deref().filter(|parent| parent.image.is_none())),
        CL_IMAGE_NUM_MIP_LEVELS => Info::of(if levels > 1 { levels } else { 0 }),
        CL_IMAGE_NUM_SAMPLES => Info::of(0u32),
        _ => return Err(Info::unknown(name)),
    })
}
