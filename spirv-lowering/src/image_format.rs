//! OpenCL's image formats: what each channel order and channel type means. The runtime and the compiler both use this.

use opencl_sys::*;
use spirv::ImageFormat::{self, *};

/// These two are of `cl_khr_gl_depth_images`, which `opencl-sys` lacks.
pub const CL_DEPTH_STENCIL: cl_channel_order = 0x10BE;
pub const CL_UNORM_INT24: cl_channel_type = 0x10DF;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChannelClass {
    Unorm,
    Snorm,
    Unsigned,
    Signed,
    Float,
}

/// A channel type that has a field for each channel.
#[derive(Clone, Copy, Debug)]
pub struct ChannelType {
    pub code: cl_channel_type,
    pub class: ChannelClass,
    pub bytes: usize,
    /// What SPIR-V calls the formats with 1, 2 and 4 such channels.
    names: [ImageFormat; 3],
}

const fn row(code: cl_channel_type, class: ChannelClass, bytes: usize, names: [ImageFormat; 3]) -> ChannelType {
    ChannelType { code, class, bytes, names }
}

pub const CHANNEL_TYPES: [ChannelType; 12] = [
    row(CL_UNORM_INT8, ChannelClass::Unorm, 1, [R8, Rg8, Rgba8]),
    row(CL_UNORM_INT16, ChannelClass::Unorm, 2, [R16, Rg16, Rgba16]),
    row(CL_SNORM_INT8, ChannelClass::Snorm, 1, [R8Snorm, Rg8Snorm, Rgba8Snorm]),
    row(CL_SNORM_INT16, ChannelClass::Snorm, 2, [R16Snorm, Rg16Snorm, Rgba16Snorm]),
    row(CL_UNSIGNED_INT8, ChannelClass::Unsigned, 1, [R8ui, Rg8ui, Rgba8ui]),
    row(CL_UNSIGNED_INT16, ChannelClass::Unsigned, 2, [R16ui, Rg16ui, Rgba16ui]),
    row(CL_UNSIGNED_INT32, ChannelClass::Unsigned, 4, [R32ui, Rg32ui, Rgba32ui]),
    row(CL_SIGNED_INT8, ChannelClass::Signed, 1, [R8i, Rg8i, Rgba8i]),
    row(CL_SIGNED_INT16, ChannelClass::Signed, 2, [R16i, Rg16i, Rgba16i]),
    row(CL_SIGNED_INT32, ChannelClass::Signed, 4, [R32i, Rg32i, Rgba32i]),
    row(CL_HALF_FLOAT, ChannelClass::Float, 2, [R16f, Rg16f, Rgba16f]),
    row(CL_FLOAT, ChannelClass::Float, 4, [R32f, Rg32f, Rgba32f]),
];

/// For each order, the components of a colour as they lie in memory. `None` is padding.
pub const ORDERS: [(cl_channel_order, &[Option<usize>]); 19] = {
    const R: Option<usize> = Some(0);
    const G: Option<usize> = Some(1);
    const B: Option<usize> = Some(2);
    const A: Option<usize> = Some(3);
    [
        (CL_R, &[R]),
        (CL_A, &[A]),
        (CL_INTENSITY, &[R]),
        (CL_LUMINANCE, &[R]),
        (CL_DEPTH, &[R]),
        (CL_RG, &[R, G]),
        (CL_RA, &[R, A]),
        (CL_Rx, &[R, None]),
        (CL_RGB, &[R, G, B]),
        (CL_RGx, &[R, G, None]),
        (CL_sRGB, &[R, G, B]),
        (CL_RGBA, &[R, G, B, A]),
        (CL_BGRA, &[B, G, R, A]),
        (CL_ARGB, &[A, R, G, B]),
        (CL_ABGR, &[A, B, G, R]),
        (CL_RGBx, &[R, G, B, None]),
        (CL_sRGBA, &[R, G, B, A]),
        (CL_sBGRA, &[B, G, R, A]),
        (CL_sRGBx, &[R, G, B, None]),
    ]
};

pub fn channel_type(code: cl_channel_type) -> Option<ChannelType> {
    CHANNEL_TYPES.into_iter().find(|row| row.code == code)
}

/// See [`ORDERS`].
pub fn components(order: cl_channel_order) -> Option<&'static [Option<usize>]> {
    ORDERS.iter().find(|row| row.0 == order).map(|row| row.1)
}

pub fn is_srgb(order: cl_channel_order) -> bool {
    [CL_sRGB, CL_sRGBx, CL_sRGBA, CL_sBGRA].contains(&order)
}

/// The format that holds the channels as they lie in memory, if SPIR-V has a name for it. Shaders put them in order.
pub fn storage_format(order: cl_channel_order, code: cl_channel_type) -> Option<ImageFormat> {
    // Kernels cannot reach the stencil, so only the depth is kept, as a float.
    if order == CL_DEPTH_STENCIL {
        return Some(R32f);
    }
    let components = components(order).filter(|components| !components.contains(&None) && !is_srgb(order))?;
    let index = [1, 2, 4].iter().position(|&count| count == components.len())?;
    Some(channel_type(code)?.names[index])
}

/// Whether every Vulkan device lets a shader name this format, without `shaderStorageImageExtendedFormats`.
pub fn is_basic(format: ImageFormat) -> bool {
    let four_channels = [Rgba32f, Rgba16f, Rgba8, Rgba8Snorm, Rgba32i, Rgba16i, Rgba8i, Rgba32ui, Rgba16ui, Rgba8ui];
    four_channels.contains(&format) || [R32f, R32i, R32ui].contains(&format)
}
