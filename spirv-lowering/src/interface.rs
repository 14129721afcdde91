//! The contract between a lowered kernel and the runtime that launches it.

use serde::{Deserialize, Serialize};

/// Choices that hold for a whole program.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Options {
    /// `-cl-fast-relaxed-math` or `-cl-unsafe-math-optimizations`.
    pub relaxed_math: bool,
    /// `-cl-fp32-correctly-rounded-divide-sqrt`.
    pub exact_divide_sqrt: bool,
}

/// An optional ability that a module asks of the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Feature {
    Fp16,
    Fp64,
    Int64Atomics,
    Images,
    Subgroups,
}

/// What can be told of one module without linking it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub features: Vec<Feature>,
    /// Each specialisation constant's id and size in bytes.
    pub specializations: Vec<(u32, usize)>,
}

/// A kernel as the application sees it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    pub args: Vec<Arg>,
    pub required_local_size: Option<[u32; 3]>,
    pub local_size_hint: Option<[u32; 3]>,
    /// The type named by `vec_type_hint`, such as `float4`.
    pub vector_type_hint: Option<String>,
    pub required_subgroup_size: Option<u32>,
    /// Bytes of the `local` variables that the kernel can reach, without its arguments.
    pub local_bytes: u64,
    /// The kernel has a barrier, local memory, or a query whose answer depends on the work-group size.
    pub uses_work_group: bool,
    /// How many instructions it has with every call inlined, before any is optimised away.
    pub inlined_size: u64,
    /// A global constructor: it runs once, as one work-item, before any other kernel, and is not listed.
    pub is_initializer: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Arg {
    pub kind: ArgKind,
    /// Empty where the module does not say.
    pub name: String,
    /// Empty where the module does not say.
    pub type_name: String,
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArgKind {
    /// A scalar, vector or struct of this many bytes.
    Value {
        size: u32,
    },
    Global,
    Constant,
    Local,
    Image {
        shape: ImageShape,
        access: ImageAccess,
    },
    Sampler,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ImageShape {
    Buffer,
    D1,
    D1Array,
    D2,
    D2Array,
    D3,
}

impl ImageShape {
    pub(crate) fn is_array(self) -> bool {
        matches!(self, ImageShape::D1Array | ImageShape::D2Array)
    }

    /// How many coordinates name a texel, the layer included.
    pub(crate) fn coordinates(self) -> usize {
        match self {
            ImageShape::Buffer | ImageShape::D1 => 1,
            ImageShape::D1Array | ImageShape::D2 => 2,
            ImageShape::D2Array | ImageShape::D3 => 3,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ImageAccess {
    Read,
    Write,
    ReadWrite,
}

/// A program's constants and program-scope variables. The runtime keeps one copy on each device, in a buffer whose
/// address is a multiple of `align`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Data {
    pub bytes: Vec<u8>,
    pub align: u64,
    /// Offsets of little-endian 64-bit values to which the buffer's address must be added.
    pub relocations: Vec<usize>,
    /// How many of the bytes belong to variables that kernels may write.
    pub variable_bytes: u64,
}

/// The facts that arrive only with a launch. Each distinct value gives its own shader.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Variant {
    /// The work-group size of this dispatch.
    pub local_size: [u32; 3],
    /// The size that was enqueued. It is larger than `local_size` in the remainder of a non-uniform range.
    pub enqueued_local_size: [u32; 3],
    /// The range is one dispatch with no offset, and every global size is below 2^31.
    pub plain_range: bool,
    /// The last groups may reach past the range, and their extra work-items must do nothing. Only for a kernel that
    /// does not use its work-group.
    pub overhangs: bool,
    /// Which pointers may have to be looked up in the [`address_table`].
    pub looked_up: LookedUp,
    /// One entry for each argument.
    pub args: Vec<ArgFacts>,
    /// Empty in the general tier. In the specialised tier, values for some of the general shader's
    /// [`Shader::quantities`]. Both tiers give the same bits.
    pub constants: Vec<(Quantity, u32)>,
}

/// A number of a launch that a specialised shader may take for a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Quantity {
    /// The 32 bits at this byte of a value argument, with zeros past its end.
    Word { arg: u32, byte: u32 },
    /// The size of a plain range in this dimension.
    GlobalSize(u8),
    /// The size of a `local` argument, in place of the larger one in its [`ArgFacts`].
    LocalBytes(u32),
}

impl Variant {
    pub fn constant(&self, wanted: Quantity) -> Option<u32> {
        self.constants.iter().find(|(quantity, _)| *quantity == wanted).map(|&(_, value)| value)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum LookedUp {
    #[default]
    None,
    /// Those that cannot be traced to a pointer argument.
    Untraced,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ArgFacts {
    Value,
    Buffer {
        /// The address is a multiple of 16.
        aligned: bool,
        /// No other argument, and no pointer stored in memory, reaches this argument's memory.
        exclusive: bool,
        /// The address is the start of an object that crosses no multiple of 4 GiB.
        one_high_word: bool,
    },
    Local {
        bytes: u32,
    },
    /// The image's `cl_channel_order` and `cl_channel_type`.
    ///
    /// Its view must have the identity swizzle and a format that lists the channels as they lie in memory: `CL_BGRA`
    /// is `R8G8B8A8`, and `CL_A` and `CL_DEPTH` are `R`. The shader puts them in order. The packed types are
    /// `R5G6B5`, `A1R5G5B5` and `A2R10G10B10`, and the sRGB orders are `R8G8B8A8_SRGB`.
    Image {
        order: u32,
        channel_type: u32,
        /// A 2D image that is bound as a texel buffer, in which its rows are [`Param::ImagePitch`] apart.
        in_buffer: bool,
        /// How many mip levels it has.
        levels: u8,
    },
    Sampler(Sampler),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sampler {
    pub normalized: bool,
    pub addressing: Addressing,
    pub linear: bool,
    pub mipmaps: MipSampling,
}

/// How a sampler picks among an image's levels. The default takes the nearest of them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MipSampling {
    pub linear: bool,
    /// The least and the greatest level of detail, in 256ths.
    bounds: [u16; 2],
}

impl MipSampling {
    const HIGHEST: u16 = 0x1fff;

    pub fn new(linear: bool, least: f32, greatest: f32) -> Self {
        Self { linear, bounds: [least, greatest].map(|lod| ((lod * 256.0).round() as u16).min(Self::HIGHEST)) }
    }

    /// The default is 0.
    fn bits(self) -> u32 {
        u32::from(self.linear) | u32::from(self.bounds[0]) << 1 | u32::from(Self::HIGHEST - self.bounds[1]) << 14
    }
}

impl Default for MipSampling {
    fn default() -> Self {
        Self::new(false, 0.0, f32::MAX)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Addressing {
    None,
    ClampToEdge,
    /// Clamps to a transparent black border.
    Clamp,
    Repeat,
    MirroredRepeat,
}

impl Addressing {
    /// In the order of SPIR-V's numbers.
    pub(crate) const ALL: [Self; 5] = [Self::None, Self::ClampToEdge, Self::Clamp, Self::Repeat, Self::MirroredRepeat];
}

impl Sampler {
    /// The integer that stands for a sampler in the IR and in the library.
    pub(crate) fn bits(self) -> u32 {
        u32::from(self.normalized)
            | u32::from(self.linear) << 1
            | (self.addressing as u32) << 2
            | self.mipmaps.bits() << 5
    }

    /// Only what a Vulkan sampler needs. Shaders choose levels themselves.
    pub(crate) fn from_bits(bits: u64) -> Option<Self> {
        let addressing = *Addressing::ALL.get((bits >> 2 & 7) as usize)?;
        Some(Sampler { normalized: bits & 1 != 0, linear: bits & 2 != 0, addressing, mipmaps: MipSampling::default() })
    }
}

/// One variant of a kernel: a compute shader with the entry point `main`, and what it needs to run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shader {
    pub words: Vec<u32>,
    /// The parameter block: each entry is a byte offset and what to put there.
    pub params: Vec<(u32, Param)>,
    /// The block's size, a multiple of 4.
    pub param_bytes: u32,
    /// False: the block is the push constants. True: it lies in a buffer, aligned to 16, and the push constants are
    /// its 8-byte address.
    pub params_in_buffer: bool,
    /// Descriptor set 0, in the order of the binding numbers.
    pub bindings: Vec<Binding>,
    /// How the shader uses each argument's memory.
    pub arg_use: Vec<MemoryUse>,
    /// How it uses global memory that cannot be traced to an argument, program-scope variables included.
    pub other_use: MemoryUse,
    /// Bytes of Workgroup storage.
    pub local_bytes: u64,
    /// Bytes of private memory that did not become values.
    pub private_bytes: u64,
    /// The part of those that lies in the [`scratch`] buffer.
    pub scratch_bytes: u64,
    /// The shader writes `printf` records. Without them a [`Param::Report`] needs only its header.
    pub prints: bool,
    /// The shader has sub-group operations or queries, so its work-group is one row.
    pub uses_subgroups: bool,
    /// What the shader might gain from knowing; see [`Variant::constants`].
    pub quantities: Vec<Quantity>,
    /// The size of Vulkan's sub-groups that the pipeline must have for those.
    pub subgroup_size: Option<u32>,
    /// On a target with checks.
    pub checks: Option<crate::checks::Plan>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MemoryUse {
    pub reads: bool,
    pub writes: bool,
}

/// An entry of the parameter block. All are little-endian. Arguments and dimensions are counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Param {
    /// A value argument's bytes, or a buffer argument's 64-bit device address (0 for null).
    Arg(u32),
    /// 32 bits.
    WorkDim,
    /// 64 bits; 0 past the range's dimensions.
    GlobalOffset(u8),
    /// 64 bits; 1 past the range's dimensions.
    GlobalSize(u8),
    /// 64 bits: the groups of the whole range, remainders included; 1 past the range's dimensions.
    GroupCount(u8),
    /// 64 bits: the OpenCL id of this dispatch's first group.
    FirstGroup(u8),
    /// 32 bits: an image argument's size along a coordinate. An array's layers follow its last dimension.
    ImageExtent(u32, u8),
    /// 32 bits: the texels from one row of an image argument to the next.
    ImagePitch(u32),
    /// 64 bits: the address of the program's [`Data`].
    Data,
    /// 64 bits: the address of this launch's [`report`] buffer, a multiple of 8.
    Report,
    /// 64 bits: the address of the device's [`address_table`].
    AddressTable,
    /// 64 bits: the address of the [`scratch`] buffer.
    Scratch,
    /// 32 bits: a term of a work-group's number in the scratch buffer, which is `id.x + id.y * term 1 + id.z * term 2 +
    /// term 3` in wrapping arithmetic. The groups of a dispatch must get the numbers from 0 up.
    ScratchGroup(u8),
    /// 64 bits: the address of the [check buffer](crate::checks).
    Checks,
    /// 32 bits of zero, which the driver's optimiser cannot see through.
    Zero,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Binding {
    /// A read-only image argument: a sampled image, or a uniform texel buffer for [`ImageShape::Buffer`].
    SampledImage(u32),
    /// One level of any other image argument: a storage image, or a storage texel buffer for [`ImageShape::Buffer`].
    StorageImage(u32, u8),
    /// A sampler with this state, which always obeys Vulkan's rules for unnormalised coordinates.
    Sampler(Sampler),
    /// A storage buffer, on a target with `buffer_descriptors`. A null argument needs some buffer all the same.
    Buffer(BufferSource),
}

/// A buffer that a shader reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum BufferSource {
    Arg(u16),
    Data,
    Report,
    Scratch,
    Checks,
    /// The parameter block, where it is not the push constants.
    Params,
}

/// The buffer that holds the private arrays that are not left to the driver. Its contents mean nothing before or after a
/// dispatch, and no two dispatches may use it at once.
pub mod scratch {
    /// The most work-items whose words are interleaved.
    pub const MAX_INTERLEAVED: u64 = 32;

    /// The buffer's size for a dispatch of so many work-items.
    pub fn bytes_for(bytes_per_item: u64, items: u64) -> u64 {
        bytes_per_item * items.next_multiple_of(MAX_INTERLEAVED)
    }
}

/// The layout of the buffer through which a launch talks to the host.
///
/// It starts with four 32-bit words: a status, the bytes of records asked for, the capacity for records, and
/// padding. The runtime sets the capacity and zeroes the rest. Records follow, made of 64-bit words:
///
/// - the record's size in bytes, this word included. A size of 0, or the smaller of the second and third header
///   words, ends the list;
/// - the format string's address, inside the program's [`Data`];
/// - for each argument a word `lanes | lane_bytes << 8 | is_float << 16`, then one word a lane with its bits
///   zero-extended. A pointer is an 8-byte integer, and a `%s` points inside the program's [`Data`].
pub mod report {
    pub const HEADER_BYTES: u64 = 16;
    /// The status when the driver cut a loop short, so that the kernel's results are wrong.
    pub const LOOP_CUT_SHORT: u32 = 1;
}

/// The table through which a kernel reaches memory that several devices share, each at an address of its own.
///
/// Pointers to such memory lie in [`POINTERS`](address_table::POINTERS), which is divided into slots. For each slot the
/// table has 64 bits, whose sum with a pointer is its device address. The entry of an unused slot is 0, and the first
/// slot is never used.
pub mod address_table {
    pub const SLOT_BYTES: u64 = 1 << 24;
    pub const SLOTS: u64 = 1 << 18;
    pub const POINTERS: std::ops::Range<u64> = 1 << 45..(1 << 45) + SLOTS * SLOT_BYTES;
}
