//! The plain format in which an object's texels are read and written. It follows from the bits that OpenGL says each
//! channel has, so unsized and packed internal formats have one too.

use crate::constants::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Unorm,
    Snorm,
    Unsigned,
    Signed,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channels {
    R,
    Rg,
    /// Also for three channels, with an alpha of one.
    Rgba,
    Srgba,
    Depth,
    /// Only the depth is read and written, as a float.
    DepthStencil,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub channels: Channels,
    pub class: Class,
    /// Those of one channel.
    pub bytes: u8,
    /// OpenGL keeps a depth of 24 bits, which is read and written as a float.
    pub is_depth_24: bool,
    /// The object's own.
    pub(crate) internal: u32,
}

/// A class and a size, their pixel type, and the internal formats with 1, 2 and 4 such channels.
const PLAIN: [(Class, u8, u32, [u32; 3]); 12] = [
    (Class::Unorm, 1, UNSIGNED_BYTE, [R8, RG8, RGBA8]),
    (Class::Unorm, 2, UNSIGNED_SHORT, [R16, RG16, RGBA16]),
    (Class::Snorm, 1, BYTE, [R8_SNORM, RG8_SNORM, RGBA8_SNORM]),
    (Class::Snorm, 2, SHORT, [R16_SNORM, RG16_SNORM, RGBA16_SNORM]),
    (Class::Unsigned, 1, UNSIGNED_BYTE, [R8UI, RG8UI, RGBA8UI]),
    (Class::Unsigned, 2, UNSIGNED_SHORT, [R16UI, RG16UI, RGBA16UI]),
    (Class::Unsigned, 4, UNSIGNED_INT, [R32UI, RG32UI, RGBA32UI]),
    (Class::Signed, 1, BYTE, [R8I, RG8I, RGBA8I]),
    (Class::Signed, 2, SHORT, [R16I, RG16I, RGBA16I]),
    (Class::Signed, 4, INT, [R32I, RG32I, RGBA32I]),
    (Class::Float, 2, HALF_FLOAT, [R16F, RG16F, RGBA16F]),
    (Class::Float, 4, FLOAT, [R32F, RG32F, RGBA32F]),
];

const COLORS: [Channels; 3] = [Channels::R, Channels::Rg, Channels::Rgba];

impl Format {
    /// The format of a sized internal format that needs no conversion.
    pub(crate) fn plain(internal: u32) -> Option<Self> {
        PLAIN.iter().find_map(|&(class, bytes, _, names)| {
            let channels = COLORS[names.iter().position(|&name| name == internal)?];
            Some(Self { channels, class, bytes, is_depth_24: false, internal })
        })
    }

    /// `bits` are those of red, green, blue, alpha, depth and stencil, and `kind` is the type of red or of the depth.
    pub(crate) fn of(internal: u32, bits: [u32; 6], kind: u32) -> Option<Self> {
        let class = match kind {
            UNSIGNED_NORMALIZED => Class::Unorm,
            SIGNED_NORMALIZED => Class::Snorm,
            UNSIGNED_INT => Class::Unsigned,
            INT => Class::Signed,
            FLOAT => Class::Float,
            _ => return None,
        };
        let widest = bits[..4].iter().max().map_or(0, |bits| bits.div_ceil(8).next_power_of_two()) as u8;
        let (channels, class, bytes) = match bits {
            [.., 16, 0] => (Channels::Depth, Class::Unorm, 2),
            [.., (1..), 0] => (Channels::Depth, Class::Float, 4),
            [.., (1..), _] => (Channels::DepthStencil, Class::Float, 4),
            [0, ..] => return None,
            [_, 0, 0, 0, ..] => (Channels::R, class, widest),
            [_, _, 0, 0, ..] => (Channels::Rg, class, widest),
            _ if [SRGB, SRGB8, SRGB_ALPHA, SRGB8_ALPHA8].contains(&internal) => (Channels::Srgba, class, 1),
            _ => (Channels::Rgba, class, widest),
        };
        let format = Self { channels, class, bytes, is_depth_24: bits[4] == 24, internal };
        Self::plain(internal).or(format.row().map(|_| format))
    }

    fn row(self) -> Option<(u32, [u32; 3])> {
        PLAIN.iter().find(|row| (row.0, row.1) == (self.class, self.bytes)).map(|row| (row.2, row.3))
    }

    pub(crate) fn is_depth(self) -> bool {
        matches!(self.channels, Channels::Depth | Channels::DepthStencil)
    }

    pub fn texel_bytes(self) -> usize {
        let count = match self.channels {
            Channels::R | Channels::Depth | Channels::DepthStencil => 1,
            Channels::Rg => 2,
            Channels::Rgba | Channels::Srgba => 4,
        };
        count * usize::from(self.bytes)
    }

    /// The `format` and the `type` of a pixel transfer.
    pub(crate) fn transfer(self) -> (u32, u32) {
        let layouts = match self.channels {
            Channels::R => [RED, RED_INTEGER],
            Channels::Rg => [RG, RG_INTEGER],
            Channels::Rgba | Channels::Srgba => [RGBA, RGBA_INTEGER],
            Channels::Depth | Channels::DepthStencil => [DEPTH_COMPONENT; 2],
        };
        let is_integer = matches!(self.class, Class::Unsigned | Class::Signed);
        (layouts[usize::from(is_integer)], self.row().map_or(0, |row| row.0))
    }

    /// The same for the very bits of a depth of 24 bits, or of one with a stencil.
    pub(crate) fn packed_depth(self) -> (u32, u32) {
        match (self.channels, self.is_depth_24) {
            (Channels::DepthStencil, true) => (DEPTH_STENCIL, UNSIGNED_INT_24_8),
            (Channels::DepthStencil, false) => (DEPTH_STENCIL, FLOAT_32_UNSIGNED_INT_24_8_REV),
            _ => (DEPTH_COMPONENT, UNSIGNED_INT),
        }
    }

    /// The sized internal format of a texture that has the object's very bits, if the plain format does.
    pub(crate) fn exact(self) -> Option<u32> {
        let sized = match COLORS.iter().position(|&channels| channels == self.channels) {
            Some(index) => self.row()?.1[index],
            None => (self.channels == Channels::Srgba).then_some(SRGB8_ALPHA8)?,
        };
        [sized, self.transfer().0].contains(&self.internal).then_some(sized)
    }
}
