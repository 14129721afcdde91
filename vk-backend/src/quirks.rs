//! What drivers do that no feature flag tells: their faults, and the habits that can be relied on. Nothing outside
//! this table looks at who made a driver.

use ash::vk;

use crate::Identity;

/// The default is what is safe to assume of an unknown driver. Flags that come in threes are for f16, f32 and f64.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Quirks {
    pub cuts_long_loops: bool,
    pub forgets_loop_values: bool,
    pub folds_float_zero: bool,
    pub drops_shift_masks: bool,
    pub misreads_private_indices: bool,
    pub speculates_uniform_loads: bool,
    pub coarse_byte_filter: bool,
    /// A sub-group that waits for another of its work-group does not starve it.
    pub independent_subgroups: bool,
    pub switches_at_barriers: bool,
    pub fused_fma: [bool; 3],
    /// Denormals are kept even where the driver does not offer to preserve them.
    pub keeps_denormals: [bool; 3],
    pub exact_divide_sqrt: bool,
    pub exact_double_divide_sqrt: bool,
    /// Asking for f32 results that round to nearest, which they do anyway, makes only some operations keep denormals.
    pub rounding_mode_keeps_denormals: bool,
    pub precise_exp2: bool,
    /// Device addresses lie where the process can map memory of its own, which shared virtual memory needs.
    pub mappable_addresses: bool,
    /// Creating a pipeline is what compiles it, so that its cache data is worth keeping.
    pub caches_pipelines: bool,
    /// The driver still works after its own exit handlers have run.
    pub outlives_exit: bool,
    /// Opaque memory descriptors are character devices, and the driver must be shown no other file.
    pub imports_only_devices: bool,
    /// The reason for each entry of the table that applies.
    pub reasons: Vec<&'static str>,
}

struct Entry {
    applies: fn(&Identity) -> bool,
    reason: &'static str,
    apply: fn(&mut Quirks),
}

/// Mesa's release, as (year, number). Lavapipe reported 0.0 up to Mesa 22.
fn lavapipe(identity: &Identity) -> Option<(u32, u32)> {
    let version = identity.driver_version;
    (identity.driver_id == vk::DriverId::MESA_LLVMPIPE).then_some((version >> 22, vk::api_version_minor(version)))
}

fn nvidia(identity: &Identity) -> bool {
    identity.driver_id == vk::DriverId::NVIDIA_PROPRIETARY
}

/// Lavapipe was measured at 22.3, 25.0 and 26.2. A release between two of those gets the faults of both and the virtues
/// of neither.
const TABLE: &[Entry] = &[
    Entry {
        applies: |identity| lavapipe(identity).is_some_and(|release| release < (25, 0)),
        reason: "loops end silently once a shader has run 65,535 iterations",
        apply: |quirks| quirks.cuts_long_loops = true,
    },
    Entry {
        applies: |identity| lavapipe(identity).is_some_and(|release| release < (26, 2)),
        reason: "a value that a loop loads is lost to the lanes that leave the loop first",
        apply: |quirks| quirks.forgets_loop_values = true,
    },
    Entry {
        applies: |identity| lavapipe(identity).is_some_and(|release| release < (26, 2)),
        reason: "adding or multiplying by a constant zero ignores signed zeros, infinities and NaNs",
        apply: |quirks| quirks.folds_float_zero = true,
    },
    Entry {
        applies: |identity| lavapipe(identity).is_some_and(|release| release >= (23, 0)),
        reason: "a load through a uniform address runs even when no lane reaches it",
        apply: |quirks| quirks.speculates_uniform_loads = true,
    },
    Entry {
        applies: |identity| lavapipe(identity).is_some_and(|release| release < (23, 0)),
        reason: "denormals are kept, though the driver does not say so",
        apply: |quirks| quirks.keeps_denormals = [false, true, true],
    },
    Entry {
        applies: nvidia,
        reason: "a shift loses the mask on its count, if the count turns out to be a constant",
        apply: |quirks| quirks.drops_shift_masks = true,
    },
    Entry {
        applies: nvidia,
        reason: "the compiler can crash or go wrong on computed indices into private arrays",
        apply: |quirks| quirks.misreads_private_indices = true,
    },
    Entry {
        applies: nvidia,
        reason: "f64 denormals are kept, though the driver does not say so",
        apply: |quirks| quirks.keeps_denormals = [false, false, true],
    },
    Entry {
        applies: nvidia,
        reason: "the sub-groups of a work-group run independently",
        apply: |quirks| quirks.independent_subgroups = true,
    },
    Entry {
        applies: |identity| lavapipe(identity).is_some(),
        reason: "the sub-groups of a work-group take turns, and any barrier ends a turn",
        apply: |quirks| (quirks.switches_at_barriers, quirks.independent_subgroups) = (true, true),
    },
    Entry {
        applies: |identity| nvidia(identity) || lavapipe(identity).is_some_and(|release| release >= (26, 2)),
        reason: "Fma rounds once",
        apply: |quirks| quirks.fused_fma = [false, true, true],
    },
    Entry {
        applies: |identity| lavapipe(identity).is_some(),
        reason: "division and square root are correctly rounded",
        apply: |quirks| (quirks.exact_divide_sqrt, quirks.exact_double_divide_sqrt) = (true, true),
    },
    Entry {
        applies: nvidia,
        reason: "f16 Fma rounds once, f64 division and square root are correctly rounded, and f32 Exp2 keeps OpenCL's \
                 bound over the whole range",
        apply: |quirks| {
            quirks.fused_fma[0] = true;
            (quirks.exact_double_divide_sqrt, quirks.precise_exp2) = (true, true);
        },
    },
    Entry {
        applies: nvidia,
        reason: "with an explicit f32 rounding mode, sums and products keep the denormals that all else flushes",
        apply: |quirks| quirks.rounding_mode_keeps_denormals = true,
    },
    Entry {
        applies: |identity| nvidia(identity) || lavapipe(identity).is_some(),
        reason: "device addresses lie within the process's address space",
        apply: |quirks| quirks.mappable_addresses = true,
    },
    Entry {
        applies: |identity| lavapipe(identity).is_some(),
        reason: "commands still run while the process exits",
        apply: |quirks| quirks.outlives_exit = true,
    },
    Entry {
        applies: |identity| lavapipe(identity).is_some(),
        reason: "channels of up to 8 bits are filtered in 8 bits, and can be off by more than one step",
        apply: |quirks| quirks.coarse_byte_filter = true,
    },
    Entry {
        applies: |identity| lavapipe(identity).is_none(),
        reason: "shaders are compiled when the pipeline is created",
        apply: |quirks| quirks.caches_pipelines = true,
    },
    Entry {
        applies: nvidia,
        reason: "allocations fail after an attempt to import an ordinary file as memory",
        apply: |quirks| quirks.imports_only_devices = true,
    },
];

impl Quirks {
    pub(crate) fn of(identity: &Identity) -> Self {
        let mut quirks = Self::default();
        for entry in TABLE.iter().filter(|entry| (entry.applies)(identity)) {
            (entry.apply)(&mut quirks);
            quirks.reasons.push(entry.reason);
        }
        quirks
    }
}
