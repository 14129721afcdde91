//! Describes the Vulkan device and driver that shaders are written for. `vk-backend` fills a [`Target`] in, and
//! `spirv-lowering` obeys it.
#![forbid(unsafe_code)]

use serde::{Deserialize, Serialize};

/// Shaders are SPIR-V 1.3, with extensions for what this allows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    pub features: Features,
    pub floats: FloatBehavior,
    pub workarounds: Workarounds,
    pub budgets: Budgets,
    pub checks: Checks,
}

/// What shaders check as they run, for `clvk check`. The others need `bounds`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Checks {
    /// Every access, and integer division.
    pub bounds: bool,
    /// Reads of memory that nothing has written.
    pub unwritten: bool,
    /// Data races, and barriers that only part of a work-group reaches.
    pub races: bool,
}

/// Sizes at which the compiler changes its method. Where one is `None`, the compiler picks what suits the device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Budgets {
    /// The bytes of a work-item's arrays that are left to the driver. The others go in a scratch buffer.
    pub private_bytes: Option<u32>,
    /// The instructions that a kernel may have with every call inlined. Past them, large functions get shared bodies.
    pub inlined_instructions: Option<u32>,
}

/// What the device is, and which features are enabled on the `VkDevice`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Features {
    pub int8: bool,
    pub int16: bool,
    pub int64: bool,
    pub float16: bool,
    pub float64: bool,
    /// `storageBuffer8BitAccess`.
    pub storage8: bool,
    /// `storageBuffer16BitAccess`.
    pub storage16: bool,
    /// `shaderBufferInt64Atomics`.
    pub int64_atomics: bool,
    /// `shaderSharedInt64Atomics`.
    pub shared_int64_atomics: bool,
    /// `shaderBufferFloat32AtomicAdd`.
    pub float32_atomic_add: bool,
    /// `vulkanMemoryModel` and `vulkanMemoryModelDeviceScope`.
    pub vulkan_memory_model: bool,
    /// `shaderSignedZeroInfNanPreserve*`.
    pub preserve_special_values: PerWidth,
    /// `shaderDenormPreserve*`.
    pub preserve_denormals: FloatControl,
    /// `shaderRoundingModeRTE*`.
    pub round_to_nearest: FloatControl,
    /// `shaderFmaFloat*`: `OpFmaKHR`, which rounds once.
    pub fma: PerWidth,
    /// `shaderIntegerDotProduct`, for those kinds of four packed bytes that are accelerated.
    pub fast_dot_products: DotProducts,
    pub image_read_without_format: bool,
    pub image_write_without_format: bool,
    /// A storage image may name any plain format.
    pub extended_image_formats: bool,
    /// The usual size of Vulkan's sub-groups, or 0 where compute shaders lack the basic, vote, ballot, arithmetic and shuffle
    /// operations.
    pub subgroup_size: u32,
    pub subgroup_size_control: Option<SubgroupSizeControl>,
    /// The size of OpenCL's sub-groups in kernels that require none, if it is not to be the device's own.
    pub forced_subgroup_size: Option<u32>,
    /// `shaderSubgroupClock`.
    pub subgroup_clock: bool,
    /// `shaderDeviceClock`.
    pub device_clock: bool,
    /// There are no device addresses. Buffers are bound as descriptors, and an address is a number that differs from
    /// buffer to buffer in its high word, and is a byte offset into the bound range in its low word.
    pub buffer_descriptors: bool,
    pub shared_pointers: SharedPointers,
    pub max_push_constant_bytes: u32,
    /// Shaders run on the host's processor, where no other work hides the wait for a load.
    pub is_software: bool,
    /// The driver takes as long over a large shader as a software one does.
    pub compiles_slowly: bool,
    pub address_form: AddressForm,
    /// `OpUMulExtended` of 64-bit integers is right, and is to be used in place of four products of halves.
    pub wide_products: bool,
    /// A component of a vector in local memory is reached by itself, as cheaply as an element of an array.
    pub local_components: bool,
}

/// One flag for each kind of integer dot product, by the signs of its factors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DotProducts {
    pub signed: bool,
    pub unsigned: bool,
    pub mixed: bool,
}

/// The sizes of sub-group that a pipeline can ask for: the powers of two from `least` to `most`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SubgroupSizeControl {
    pub least: u32,
    pub most: u32,
    /// `maxComputeWorkgroupSubgroups`.
    pub most_in_work_group: u32,
}

impl Features {
    /// The size of the sub-groups that a kernel sees.
    pub fn subgroup_size_for(&self, required: Option<u32>) -> u32 {
        // Reductions often assume no more sub-groups than lanes. This much allows that in groups of up to 256.
        const EMULATED: u32 = 16;
        required.or(self.forced_subgroup_size).unwrap_or(if self.subgroup_size == 0 {
            EMULATED
        } else {
            self.subgroup_size
        })
    }
}

/// The cheapest way for the device to reach an element of a buffer. All give the same address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AddressForm {
    /// Adding an offset to the address's low word, with no carry. It needs no special instruction.
    #[default]
    LowWord,
    /// An access takes a 64-bit address and a 32-bit offset in bytes.
    ByteOffset,
    /// An access takes a 64-bit address and a 32-bit index, which it scales.
    ScaledIndex,
    /// Each step in 64 bits, as the source has it. Scaling an index and adding it is one instruction.
    Wide,
}

/// How a pointer to shared virtual memory differs from its device address, where the host cannot map that address.
/// Shaders turn the one into the other at each access, which leaves a device address as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SharedPointers {
    /// Set in the pointer, and in no device address.
    pub host_bits: u64,
    /// Set in every device address, and clear in the pointer.
    pub device_bits: u64,
}

impl SharedPointers {
    /// `None` for an address from which shaders could not get back.
    pub fn pointer_for(self, address: u64) -> Option<u64> {
        let is_regular = address & (self.host_bits | self.device_bits) == self.device_bits;
        is_regular.then_some(address & !self.device_bits | self.host_bits)
    }
}

/// Where the driver's arithmetic is better than Vulkan promises. The default is right for every driver, and slowest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FloatBehavior {
    /// GLSL's `Fma` rounds once.
    pub fused_fma: PerWidth,
    /// All arithmetic keeps denormals, by habit or on request. For halves and floats that includes the roots, which
    /// Vulkan's execution mode does not cover.
    pub keeps_denormals: PerWidth,
    /// Division and square root are correctly rounded over the whole range. Halves are computed as floats.
    pub exact_divide_sqrt: PerWidth,
    /// f32 `Exp2` is within 2 ulp over the whole range, and right for infinities and NaN.
    pub precise_exp2: bool,
}

/// The faults of the driver that shaders must steer round. docs/compiler.md says how to add one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Workarounds {
    /// The driver executes a load through a uniform address even when no lane reaches it.
    pub speculates_uniform_loads: bool,
    /// The driver ends loops silently once a shader has used up a budget of iterations.
    pub cuts_long_loops: bool,
    /// The driver runs a work-group's sub-groups in turn, each up to its next barrier, whichever that is.
    pub switches_at_barriers: bool,
    /// It also switches to the next sub-group at each memory fence.
    pub switches_at_fences: bool,
    /// Linear filtering of channels of up to 8 bits is done in 8 bits, which is less exact than OpenCL allows.
    pub coarse_byte_filter: bool,
    /// What a loop loads is lost after it, in lanes that left before the others, unless it leaves through a phi.
    pub forgets_loop_values: bool,
    /// The driver folds `x + 0.0` and `x * 0.0` whatever the decorations say.
    pub folds_float_zero: bool,
    /// The driver drops the mask from `x << (n & 31)`, and gives 0 if it later finds `n` to be a constant above 31.
    pub drops_shift_masks: bool,
    /// In some shaders, such as those that divide longs or doubles, the driver takes `(x & 1) * y` to be `y`.
    pub ignores_bit_factors: bool,
    /// The driver gives `(long)i << 31` the wrong sign.
    pub negates_sign_bit_factors: bool,
    /// The driver takes addresses that come from different 64-bit remainders to be the same.
    pub confuses_long_remainders: bool,
    /// The driver negates an integer after widening it, so `(long)(short)-x` can be 32,768.
    pub widens_negations: bool,
    /// The driver can give `0.0` where the constant `-0.0` is chosen.
    pub loses_negative_zeros: bool,
    /// The driver takes `(int)(((long)i - 2) >> 1)` to be `(-i - 2) >> 1`.
    pub negates_halved_terms: bool,
    /// The driver can crash or go wrong as it moves a private array with computed indices to registers.
    pub misreads_private_indices: bool,
    /// The driver's compiler never finishes on a long that is made of four shorts.
    pub hangs_on_packed_shorts: bool,
    /// The result of two bitwise operations is wrong where it is chosen against one of their operands.
    pub confuses_chosen_logic: bool,
    /// Converting a uint of 2³¹ or more to a float rounds twice.
    pub rounds_uints_twice: bool,
    /// Asking for f32 results that round to nearest, which they do anyway, makes only some operations keep denormals.
    pub rounding_mode_keeps_denormals: bool,
}

/// One flag for each floating-point width.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PerWidth {
    pub f16: bool,
    pub f32: bool,
    pub f64: bool,
}

impl PerWidth {
    pub const ALL: Self = PerWidth { f16: true, f32: true, f64: true };
    pub const NONE: Self = PerWidth { f16: false, f32: false, f64: false };

    /// The flag for floats of 16, 32 or 64 bits.
    pub fn of(self, bits: u64) -> bool {
        match bits {
            16 => self.f16,
            32 => self.f32,
            _ => self.f64,
        }
    }

    pub fn set(&mut self, bits: u64, flag: bool) {
        match bits {
            16 => self.f16 = flag,
            32 => self.f32 = flag,
            _ => self.f64 = flag,
        }
    }
}

impl From<[bool; 3]> for PerWidth {
    fn from([f16, f32, f64]: [bool; 3]) -> Self {
        PerWidth { f16, f32, f64 }
    }
}

/// An execution mode of `SPV_KHR_float_controls`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FloatControl {
    /// The widths for which shaders set it.
    pub widths: PerWidth,
    /// The widths that must all have it if one has, whether or not a shader uses them.
    pub tied: PerWidth,
}

impl FloatControl {
    /// What can be set, given the widths for which the device has the mode, and those that it ties together.
    pub fn new(offered: PerWidth, tied: PerWidth) -> Self {
        let tie_is_offered = [16, 32, 64].into_iter().all(|bits| offered.of(bits) || !tied.of(bits));
        let widths = [16, 32, 64].map(|bits| offered.of(bits) && (tie_is_offered || !tied.of(bits)));
        FloatControl { widths: widths.into(), tied }
    }

    /// The widths for which a shader that uses the widths `used` declares the mode.
    pub fn declared_for(self, used: PerWidth) -> PerWidth {
        let uses_tie = [16, 32, 64].into_iter().any(|bits| used.of(bits) && self.tied.of(bits));
        [16, 32, 64].map(|bits| self.widths.of(bits) && (used.of(bits) || uses_tie && self.tied.of(bits))).into()
    }
}

impl Target {
    /// A device that has every feature and no fault.
    pub fn with_everything() -> Self {
        let features = Features {
            int8: true,
            int16: true,
            int64: true,
            float16: true,
            float64: true,
            storage8: true,
            storage16: true,
            int64_atomics: true,
            shared_int64_atomics: true,
            float32_atomic_add: true,
            vulkan_memory_model: true,
            preserve_special_values: PerWidth::ALL,
            image_read_without_format: true,
            image_write_without_format: true,
            extended_image_formats: true,
            subgroup_size: 32,
            subgroup_clock: true,
            device_clock: true,
            max_push_constant_bytes: 256,
            address_form: AddressForm::Wide,
            wide_products: true,
            local_components: true,
            ..Features::default()
        };
        let floats = FloatBehavior { fused_fma: PerWidth::ALL, ..FloatBehavior::default() };
        Target { features, floats, ..Target::default() }
    }

    /// Whether the driver's own arithmetic keeps denormals of this many bits, by request or by habit.
    pub fn driver_keeps_denormals(&self, bits: u64) -> bool {
        self.features.preserve_denormals.widths.of(bits) || self.floats.keeps_denormals.of(bits)
    }

    /// Whether shaders make up for flushed denormal doubles, which OpenCL demands. A processor's flush-to-zero mode
    /// covers doubles too, where a GPU's is for floats.
    pub fn emulates_double_denormals(&self) -> bool {
        self.features.float64 && self.features.is_software && !self.driver_keeps_denormals(64)
    }

    /// Whether a kernel sees denormals of this many bits, one way or another.
    pub fn has_denormals(&self, bits: u64) -> bool {
        self.driver_keeps_denormals(bits) || bits == 64 && self.emulates_double_denormals()
    }

    /// Whether the driver has an instruction for `a * b + c` that rounds once, for floats of this many bits.
    pub fn has_fused_fma(&self, bits: u64) -> bool {
        self.features.fma.of(bits) || self.floats.fused_fma.of(bits)
    }

    /// Whether the driver may fold away signed zeros, infinities and NaNs: by a fault, or since it cannot be asked not to.
    pub fn folds_special_values(&self) -> bool {
        self.workarounds.folds_float_zero || !self.features.preserve_special_values.f32
    }
}
