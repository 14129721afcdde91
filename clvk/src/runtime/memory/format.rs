//! Image formats: which are valid, the Vulkan format that holds each, what a device can do with it, and how a colour
//! becomes a texel. Shaders put channels in order themselves, so only their number and type choose the Vulkan format.

use opencl_sys::*;
use smallvec::SmallVec;
use spirv_lowering::image_format::{self, CHANNEL_TYPES, CL_DEPTH_STENCIL, ChannelClass as Class, ChannelType, ORDERS};
use spirv_lowering::{ImageAccess, ImageShape};
use vk_backend::vk::{Format as F, FormatFeatureFlags as Features};

use crate::runtime::device::Device;
use crate::runtime::device::extensions::Extension;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub order: cl_channel_order,
    pub channel_type: cl_channel_type,
}

/// Vulkan's formats with 1, 2 and 4 channels of a type.
fn vulkan_formats(channel: ChannelType) -> [F; 3] {
    match (channel.class, channel.bytes) {
        (Class::Unorm, 1) => [F::R8_UNORM, F::R8G8_UNORM, F::R8G8B8A8_UNORM],
        (Class::Unorm, _) => [F::R16_UNORM, F::R16G16_UNORM, F::R16G16B16A16_UNORM],
        (Class::Snorm, 1) => [F::R8_SNORM, F::R8G8_SNORM, F::R8G8B8A8_SNORM],
        (Class::Snorm, _) => [F::R16_SNORM, F::R16G16_SNORM, F::R16G16B16A16_SNORM],
        (Class::Unsigned, 1) => [F::R8_UINT, F::R8G8_UINT, F::R8G8B8A8_UINT],
        (Class::Unsigned, 2) => [F::R16_UINT, F::R16G16_UINT, F::R16G16B16A16_UINT],
        (Class::Unsigned, _) => [F::R32_UINT, F::R32G32_UINT, F::R32G32B32A32_UINT],
        (Class::Signed, 1) => [F::R8_SINT, F::R8G8_SINT, F::R8G8B8A8_SINT],
        (Class::Signed, 2) => [F::R16_SINT, F::R16G16_SINT, F::R16G16B16A16_SINT],
        (Class::Signed, _) => [F::R32_SINT, F::R32G32_SINT, F::R32G32B32A32_SINT],
        (Class::Float, 2) => [F::R16_SFLOAT, F::R16G16_SFLOAT, F::R16G16B16A16_SFLOAT],
        (Class::Float, _) => [F::R32_SFLOAT, F::R32G32_SFLOAT, F::R32G32B32A32_SFLOAT],
    }
}

/// Each type that packs red, green and blue into one word: its bytes, the bits of each, and its format.
const PACKED: [(cl_channel_type, usize, [u32; 3], F); 3] = [
    (CL_UNORM_SHORT_565, 2, [5, 6, 5], F::R5G6B5_UNORM_PACK16),
    (CL_UNORM_SHORT_555, 2, [5, 5, 5], F::A1R5G5B5_UNORM_PACK16),
    (CL_UNORM_INT_101010, 4, [10, 10, 10], F::A2R10G10B10_UNORM_PACK32),
];

impl Format {
    pub const NV12: Self = Self { order: CL_NV12_INTEL, channel_type: CL_UNORM_INT8 };

    pub fn is_planar(self) -> bool {
        self == Self::NV12
    }

    /// The plain format in which the driver keeps the texels. Kernels cannot reach a stencil, so that stays in OpenGL.
    pub fn as_stored(self) -> Self {
        match self.order {
            CL_NV12_INTEL => Self { order: CL_R, ..self },
            CL_DEPTH_STENCIL => Self { order: CL_DEPTH, channel_type: CL_FLOAT },
            _ => self,
        }
    }

    /// Every plain format that [`Format::is_supported`] can accept.
    pub fn all() -> impl Iterator<Item = Self> {
        let types = || CHANNEL_TYPES.iter().map(|row| row.code).chain(PACKED.iter().map(|row| row.0));
        let all =
            ORDERS.iter().flat_map(move |&(order, _)| types().map(move |channel_type| Self { order, channel_type }));
        all.filter(|format| format.is_valid())
    }

    fn components(self) -> Option<&'static [Option<usize>]> {
        image_format::components(self.as_stored().order)
    }

    fn plain(self) -> Option<ChannelType> {
        image_format::channel_type(self.as_stored().channel_type)
    }

    fn packed(self) -> Option<(usize, [u32; 3], F)> {
        PACKED.iter().find(|row| row.0 == self.channel_type).map(|row| (row.1, row.2, row.3))
    }

    fn is_srgb(self) -> bool {
        image_format::is_srgb(self.order)
    }

    /// Whether the specification allows this order with this type.
    pub fn is_valid(self) -> bool {
        if self.channel_type == CL_UNORM_INT_101010_2 {
            return self.order == CL_RGBA;
        }
        if [CL_RGB, CL_RGBx].contains(&self.order) {
            return self.packed().is_some();
        }
        self.components().is_some()
            && self.plain().is_some_and(|ChannelType { class, bytes, .. }| match self.order {
                CL_INTENSITY | CL_LUMINANCE => !matches!(class, Class::Signed | Class::Unsigned),
                CL_DEPTH => matches!(self.channel_type, CL_UNORM_INT16 | CL_FLOAT),
                CL_NV12_INTEL => self.is_planar(),
                // Only OpenGL makes these.
                CL_DEPTH_STENCIL => false,
                CL_BGRA | CL_ARGB | CL_ABGR => bytes == 1,
                _ => !self.is_srgb() || self.channel_type == CL_UNORM_INT8,
            })
    }

    /// The size of a texel of a valid format.
    pub fn bytes(self) -> u64 {
        let plain =
            || self.plain().zip(self.components()).map(|(channel, components)| channel.bytes * components.len());
        self.packed().map(|packed| packed.0).or_else(plain).unwrap_or(4) as u64
    }

    /// `None` for a valid format that no Vulkan format holds.
    pub(super) fn vulkan(self) -> Option<F> {
        let components = self.components().filter(|components| !components.contains(&None))?;
        if let Some((.., format)) = self.packed() {
            return Some(format);
        }
        let index = [1, 2, 4].iter().position(|&count| count == components.len())?;
        Some(if self.is_srgb() { F::R8G8B8A8_SRGB } else { vulkan_formats(self.plain()?)[index] })
    }

    /// Whether kernels on `device` can use images of this format and shape in this way.
    pub fn is_supported(self, device: &Device, shape: ImageShape, access: ImageAccess) -> bool {
        let Some(format) = self.vulkan() else { return false };
        let is_depth_image =
            matches!(shape, ImageShape::D2 | ImageShape::D2Array) && device.has(Extension::cl_khr_depth_images);
        let is_planar_read = shape == ImageShape::D2 && access == ImageAccess::Read;
        if (self.as_stored().order == CL_DEPTH && !is_depth_image) || (self.is_planar() && !is_planar_read) {
            return false;
        }
        let (has, offered) = (device.capabilities(), device.adapter.format_features(format));
        let (features, read, write) = match shape {
            ImageShape::Buffer => {
                (offered.buffer_features, Features::UNIFORM_TEXEL_BUFFER, Features::STORAGE_TEXEL_BUFFER)
            }
            _ => (offered.optimal_tiling_features, Features::SAMPLED_IMAGE, Features::STORAGE_IMAGE),
        };
        // SPIR-V has names for the plain formats only, and most of those are an optional feature.
        let name = image_format::storage_format(self.order, self.channel_type);
        let has_name = name.is_some_and(|name| has.extended_image_formats || image_format::is_basic(name));
        let can_write = features.contains(write) && !self.is_srgb() && (has_name || has.image_write_without_format);
        match access {
            // Every buffer allows both kinds of view, and then Vulkan demands both of a view's format.
            ImageAccess::Read => features.contains(read) && (shape != ImageShape::Buffer || features.contains(write)),
            ImageAccess::Write => can_write,
            ImageAccess::ReadWrite => can_write && has_name,
        }
    }

    /// The texel for a colour, which is four floats, ints or uints according to the type.
    pub fn texel(self, color: [u32; 4]) -> SmallVec<[u8; 16]> {
        let unorm = |value: f32, bits: u32| (value.clamp(0.0, 1.0) * ((1 << bits) - 1) as f32).round_ties_even() as u32;
        if let Some((bytes, widths, _)) = self.packed() {
            let word = (0..3)
                .fold(0, |word, index| word << widths[index] | unorm(f32::from_bits(color[index]), widths[index]));
            return word.to_le_bytes()[..bytes].into();
        }
        let Some((ChannelType { class, bytes, .. }, components)) = self.plain().zip(self.components()) else {
            return SmallVec::new();
        };
        let bits = bytes as u32 * 8;
        let encode = |component: usize| {
            let (raw, float, largest) = (color[component], f32::from_bits(color[component]), i32::MAX >> (32 - bits));
            match class {
                Class::Unorm if self.is_srgb() && component < 3 => unorm(to_srgb(float), bits),
                Class::Unorm => unorm(float, bits),
                Class::Snorm => ((float * largest as f32).round_ties_even() as i32).clamp(-largest - 1, largest) as u32,
                Class::Unsigned => raw.min(u32::MAX >> (32 - bits)),
                Class::Signed => (raw as i32).clamp(-largest - 1, largest) as u32,
                Class::Float if bytes == 2 => half::f16::from_f32(float).to_bits().into(),
                Class::Float => raw,
            }
        };
        components
            .iter()
            .flat_map(|component| component.map_or(0, encode).to_le_bytes().into_iter().take(bytes))
            .collect()
    }
}

fn to_srgb(linear: f32) -> f32 {
    if linear <= 0.003_130_8 { linear * 12.92 } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}
