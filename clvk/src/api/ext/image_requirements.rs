//! `cl_ext_image_requirements_info`: the limits of an image, and what a buffer needs to hold one.

use opencl_sys::*;
use spirv_lowering::ImageShape::{self, *};

use crate::api::ext::external::MemoryProperties;
use crate::api::ffi::args::{Handle, In};
use crate::api::ffi::info::Info;
use crate::api::memory::flags;
use crate::api::memory::image::{self, Description, RawFormat};
use crate::error::{Result, ensure};
use crate::runtime::context::Context;
use crate::runtime::memory::image::Geometry;

/// Four channels of 32 bits.
const LARGEST_TEXEL_BYTES: u64 = 16;

pub fn get_info(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    format: In<RawFormat>,
    description: In<Description>,
    name: cl_uint,
) -> Result<Info> {
    let (context, description) = (context.get()?, description.read());
    MemoryProperties::read(&context, properties, false)?;
    flags::check(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
    let texel_bytes = if format.is_null() { LARGEST_TEXEL_BYTES } else { image::checked_format(format)?.bytes() };
    // With no type given, a limit must hold for all the shapes that have that side.
    let largest = |axis: usize, shapes: &[ImageShape]| {
        let given = description.map_or(0, |description| description.image_type);
        let shapes = shapes.iter().filter(|&&shape| given == 0 || image::type_of(shape) == given);
        let limits =
            shapes.flat_map(|&shape| context.devices.iter().map(move |device| Geometry::largest(shape, device)[axis]));
        let least = limits.min();
        ensure!(least.is_some(), CL_INVALID_IMAGE_DESCRIPTOR, "images of type {given:#x} have no such side");
        Ok(Info::of(least.unwrap_or_default()))
    };
    match name {
        CL_IMAGE_REQUIREMENTS_BASE_ADDRESS_ALIGNMENT_EXT
        | CL_IMAGE_REQUIREMENTS_ROW_PITCH_ALIGNMENT_EXT
        | CL_IMAGE_REQUIREMENTS_SLICE_PITCH_ALIGNMENT_EXT => Ok(Info::of(texel_bytes.next_power_of_two() as usize)),
        CL_IMAGE_REQUIREMENTS_SIZE_EXT => match description.filter(|_| !format.is_null()) {
            Some(description) => Ok(Info::of(image::size_in_memory(&context, format, &description)? as usize)),
            None => crate::error::fail!(CL_INVALID_VALUE, "a size needs both a format and a description"),
        },
        CL_IMAGE_REQUIREMENTS_MAX_WIDTH_EXT => largest(0, &[Buffer, D1, D1Array, D2, D2Array, D3]),
        CL_IMAGE_REQUIREMENTS_MAX_HEIGHT_EXT => largest(1, &[D2, D2Array, D3]),
        CL_IMAGE_REQUIREMENTS_MAX_DEPTH_EXT => largest(2, &[D3]),
        CL_IMAGE_REQUIREMENTS_MAX_ARRAY_SIZE_EXT => largest(2, &[D1Array, D2Array]),
        _ => Err(Info::unknown(name)),
    }
}
