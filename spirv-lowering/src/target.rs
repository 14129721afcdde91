//! What the Vulkan device offers to a shader. Every flag is a feature that is enabled on the `VkDevice`.

use serde::{Deserialize, Serialize};

use crate::ir::Ty;

/// One flag for each floating-point width.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PerWidth {
    pub f16: bool,
    pub f32: bool,
    pub f64: bool,
}

/// The device that shaders are written for. They are SPIR-V 1.3, with extensions for what this allows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    pub int8: bool,
    pub int16: bool,
    pub int64: bool,
    pub float16: bool,
    pub float64: bool,
    /// `storageBuffer8BitAccess`.
    pub storage8: bool,
    /// `storageBuffer16BitAccess`.
    pub storage16: bool,
    /// 64-bit atomics on both buffers and shared memory.
    pub int64_atomics: bool,
    /// `shaderBufferFloat32AtomicAdd` and `shaderSharedFloat32AtomicAdd`.
    pub float32_atomic_add: bool,
    /// `vulkanMemoryModel` and `vulkanMemoryModelDeviceScope`.
    pub vulkan_memory_model: bool,
    /// `shaderSignedZeroInfNanPreserve*`.
    pub preserve_special_values: PerWidth,
    /// `shaderDenormPreserve*`, where it can be set for that width alone.
    pub preserve_denormals: PerWidth,
    /// `shaderRoundingModeRTE*`, where it can be set for that width alone.
    pub round_to_nearest: PerWidth,
    /// `Fma` rounds once.
    pub fused_fma: PerWidth,
    /// Arithmetic keeps denormals, by request, by the driver's habit or by emulation.
    pub denormals: PerWidth,
    /// The driver flushes f64 denormals, and shaders make up for it.
    pub emulates_double_denormals: bool,
    /// f32 division and square root are correctly rounded over the whole range.
    pub exact_divide_sqrt: bool,
    /// The same for f64.
    pub exact_double_divide_sqrt: bool,

    /// f32 `Exp2` is within 2 ulp over the whole range, and right for infinities and NaN.
    pub precise_exp2: bool,
    pub image_read_without_format: bool,
    pub image_write_without_format: bool,
    /// The size of every sub-group, or 0 where compute shaders lack the basic, vote, ballot, arithmetic and shuffle
    /// operations.
    pub subgroup_size: u32,
    /// `shaderSubgroupClock`.
    pub subgroup_clock: bool,
    /// `shaderDeviceClock`.
    pub device_clock: bool,
    /// There are no device addresses. Buffers are bound as descriptors, and an address is a number that differs from
    /// buffer to buffer in its high word, and is a byte offset into the bound range in its low word.
    pub buffer_descriptors: bool,
    pub max_push_constant_bytes: u32,
    /// Shaders run on the host's processor, where no other work hides the wait for a load.
    pub is_software: bool,
    /// The driver executes a load through a uniform address even when no lane reaches it.
    pub speculates_uniform_loads: bool,
    /// The driver ends loops silently once a shader has used up a budget of iterations.
    pub cuts_long_loops: bool,
    /// The driver runs a work-group's sub-groups in turn, each up to its next barrier, whichever that is.
    pub switches_at_barriers: bool,
    /// Linear filtering of channels of up to 8 bits is done in 8 bits, which is less exact than OpenCL allows.
    pub coarse_byte_filter: bool,
    /// What a loop loads is zero after it, in lanes that left before the others, unless it leaves through a phi.
    pub forgets_loop_values: bool,
    /// The driver folds `x + 0.0` and `x * 0.0` whatever the decorations say.
    pub folds_float_zero: bool,
    /// The driver drops the mask from `x << (n & 31)`, and gives 0 if it later finds `n` to be a constant above 31.
    pub drops_shift_masks: bool,
    /// The driver can crash or go wrong as it moves a private array with computed indices to registers.
    pub misreads_private_indices: bool,
}

impl Target {
    /// A device that has every feature and no fault.
    pub fn with_everything() -> Self {
        let all = PerWidth { f16: true, f32: true, f64: true };
        Target {
            int8: true,
            int16: true,
            int64: true,
            float16: true,
            float64: true,
            storage8: true,
            storage16: true,
            int64_atomics: true,
            float32_atomic_add: true,
            vulkan_memory_model: true,
            preserve_special_values: all,
            fused_fma: all,
            image_read_without_format: true,
            image_write_without_format: true,
            subgroup_size: 32,
            subgroup_clock: true,
            device_clock: true,
            max_push_constant_bytes: 256,
            ..Target::default()
        }
    }
}

impl PerWidth {
    pub(crate) fn of(self, ty: Ty) -> bool {
        match ty {
            Ty::F16 => self.f16,
            Ty::F32 => self.f32,
            _ => self.f64,
        }
    }
}
