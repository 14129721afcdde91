//! Images of the planes of an NV12 image, by `cl_intel_planar_yuv`.

use opencl_sys::*;

use crate::api::memory::flags;
use crate::api::memory::image::{allows, geometry_of};
use crate::error::{Result, ensure, fail};
use crate::object::Ref;
use crate::runtime::memory::Memory;
use crate::runtime::memory::format::Format;
use crate::runtime::memory::image::{Geometry, Image};

pub fn is_planar(memory: &Memory) -> bool {
    memory.image.as_ref().is_some_and(|image| image.geometry.format.is_planar())
}

/// Plane 0 has Y. Plane 1 has U and V, at half the width and height.
pub fn plane(
    parent: &Ref<Memory>,
    flags: cl_mem_flags,
    format: Format,
    image_type: cl_mem_object_type,
    index: usize,
) -> Result<Memory> {
    ensure!(image_type == CL_MEM_OBJECT_IMAGE2D, CL_INVALID_IMAGE_DESCRIPTOR, "a plane is a 2D image");
    let whole = geometry_of(parent)?;
    let [width, height, _] = whole.size;
    let (order, size, row) = match index {
        0 => (CL_R, whole.size, 0),
        1 => (CL_RG, [width / 2, height / 2, 1], height),
        _ => fail!(CL_INVALID_IMAGE_DESCRIPTOR, "the depth names a plane, and an NV12 image has no plane {index}"),
    };
    ensure!(
        format.order == order && [CL_UNORM_INT8, CL_UNSIGNED_INT8].contains(&format.channel_type),
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
        "plane 0 is CL_R and plane 1 CL_RG, of CL_UNORM_INT8 or CL_UNSIGNED_INT8"
    );
    let flags = flags::for_child(flags, parent)?;
    let is_supported = parent.context.devices.iter().any(|device| allows(format, device, whole.shape, flags));
    ensure!(is_supported, CL_IMAGE_FORMAT_NOT_SUPPORTED, "no device has the plane's format for this use");
    Image::plane(parent, flags, Geometry { format, size, ..whole }, row)
}
