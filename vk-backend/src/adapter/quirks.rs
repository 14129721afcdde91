//! What drivers do that no feature flag tells: their faults, and the habits that can be relied on. Nothing but this
//! table and `hardware` looks at who made a driver.

use std::ops::Range;

use ash::vk::{self, DriverId};
use shader_target::{AddressForm, FloatBehavior, PerWidth, SharedPointers, Workarounds};

use super::Adapter;
use super::capabilities::Identity;

/// The default is what is safe to assume of an unknown driver.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Quirks {
    pub workarounds: Workarounds,
    pub floats: FloatBehavior,
    /// `floats` was measured on this release. Otherwise it is a guess for when probes
    /// cannot run.
    pub floats_are_measured: bool,
    /// Larger work-groups are not safe, whatever the driver's limit says.
    pub max_work_group_size: Option<u32>,
    /// A buffer as large as the largest allocation does not fit in it.
    pub pads_buffers: bool,
    pub address_form: AddressForm,
    pub wide_products: bool,
    pub local_components: bool,
    /// A sub-group that waits for another of its work-group does not starve it.
    pub independent_subgroups: bool,
    /// How to reach device addresses that lie where the process can map nothing, for shared virtual memory.
    pub shared_pointers: SharedPointers,
    /// What applications know the vendor as, if the code that they then send has been run on this driver.
    pub vendor_name: Option<&'static str>,
    /// A shader is compiled at its first dispatch, so a pipeline's cache data is not worth keeping.
    pub compiles_at_dispatch: bool,
    /// The driver's compiler needs as long for a large shader as one that compiles for a processor.
    pub compiles_slowly: bool,
    /// A process's first compilation and first allocations each take milliseconds longer than later ones.
    pub starts_slowly: bool,
    /// The driver still works after its own exit handlers have run.
    pub outlives_exit: bool,
    /// Opaque memory descriptors are character devices, and the driver must be shown no other file.
    pub imports_only_devices: bool,
    /// The reason for each row of the table that applies and sets a flag in `workarounds`.
    pub workaround_reasons: Vec<&'static str>,
    /// The reason for each other row that applies.
    pub other_reasons: Vec<&'static str>,
}

/// The first two numbers of a driver's version: (26, 1) for Mesa 26.1.6, and (580, 178) for NVIDIA's 580.178.04.
type Release = (u32, u32);

struct Quirk {
    driver: DriverId,
    releases: Range<Release>,
    reason: &'static str,
    apply: fn(&mut Quirks, &Adapter),
}

const FIRST: Release = (0, 0);
const LAST: Release = (u32::MAX, 0);
const ALL: Range<Release> = FIRST..LAST;

const LAVAPIPE: DriverId = DriverId::MESA_LLVMPIPE;
const NVIDIA: DriverId = DriverId::NVIDIA_PROPRIETARY;
const SWIFTSHADER: DriverId = DriverId::GOOGLE_SWIFTSHADER;
const RADV: DriverId = DriverId::MESA_RADV;
const ANV: DriverId = DriverId::INTEL_OPEN_SOURCE_MESA;
const NVK: DriverId = DriverId::MESA_NVK;
const PANVK: DriverId = DriverId::MESA_PANVK;
const V3DV: DriverId = DriverId::MESA_V3DV;
const TURNIP: DriverId = DriverId::MESA_TURNIP;
const HONEYKRISP: DriverId = DriverId::from_raw(26);

/// The release whose source was read for the drivers that have not been run on their hardware.
const MESA_26_1: Range<Release> = (26, 1)..(26, 2);

const FLOAT_AND_DOUBLE: PerWidth = PerWidth { f16: false, ..PerWidth::ALL };
const DOUBLE: PerWidth = PerWidth { f64: true, ..PerWidth::NONE };

/// A fault is taken to be in every release that has not been seen without it.
const TABLE: &[Quirk] = &[
    // Lavapipe was run at 22.3, 25.0, 26.1 and 26.2.
    Quirk {
        driver: LAVAPIPE,
        releases: FIRST..(25, 0),
        reason: "loops end silently once a shader has run 65,535 iterations",
        apply: |quirks, _| quirks.workarounds.cuts_long_loops = true,
    },
    Quirk {
        driver: LAVAPIPE,
        releases: FIRST..(26, 2),
        reason: "a value that a loop loads is lost to the lanes that leave the loop first",
        apply: |quirks, _| quirks.workarounds.forgets_loop_values = true,
    },
    Quirk {
        driver: LAVAPIPE,
        releases: FIRST..(26, 2),
        reason: "adding or multiplying by a constant zero ignores signed zeros, infinities and NaNs",
        apply: |quirks, _| quirks.workarounds.folds_float_zero = true,
    },
    Quirk {
        driver: LAVAPIPE,
        releases: (23, 0)..LAST,
        reason: "a load through a uniform address runs even when no lane reaches it",
        apply: |quirks, _| quirks.workarounds.speculates_uniform_loads = true,
    },
    Quirk {
        driver: LAVAPIPE,
        releases: ALL,
        reason: "the sub-groups of a work-group take turns, and any barrier ends a turn",
        apply: |quirks, _| (quirks.workarounds.switches_at_barriers, quirks.independent_subgroups) = (true, true),
    },
    Quirk {
        driver: LAVAPIPE,
        releases: FIRST..(25, 0),
        reason: "a memory fence ends a sub-group's turn too, and so counts as a barrier",
        apply: |quirks, _| quirks.workarounds.switches_at_fences = true,
    },
    Quirk {
        driver: LAVAPIPE,
        releases: ALL,
        reason: "channels of up to 8 bits are filtered in 8 bits, and can be off by more than one step",
        apply: |quirks, _| quirks.workarounds.coarse_byte_filter = true,
    },
    Quirk {
        driver: LAVAPIPE,
        releases: ALL,
        reason: "with AVX-512 and an LLVM before 23, a choice after two bitwise operations confuses their operands",
        apply: |quirks, adapter| {
            let is_fixed = llvm_release(&adapter.identity.name).is_some_and(|release| release >= 23);
            quirks.workarounds.confuses_chosen_logic = !is_fixed && os::hardware::has_avx512();
        },
    },
    Quirk { driver: LAVAPIPE, releases: FIRST..(23, 0), reason: KEEPS_DENORMALS, apply: keeps_denormals },
    Quirk { driver: LAVAPIPE, releases: (25, 0)..(25, 1), reason: KEEPS_DENORMALS, apply: keeps_denormals },
    Quirk {
        driver: LAVAPIPE,
        releases: (26, 1)..(26, 3),
        reason: "halves keep denormals, and division and square root are correctly rounded",
        apply: |quirks, _| {
            quirks.floats.keeps_denormals.f16 = true;
            quirks.floats.exact_divide_sqrt = FLOAT_AND_DOUBLE;
            quirks.floats_are_measured = true;
        },
    },
    Quirk {
        driver: LAVAPIPE,
        releases: (26, 2)..(26, 3),
        reason: "Fma of floats and doubles rounds once",
        apply: |quirks, _| quirks.floats.fused_fma = FLOAT_AND_DOUBLE,
    },
    Quirk {
        driver: LAVAPIPE,
        releases: ALL,
        reason: "commands still run while the process exits",
        apply: |quirks, _| quirks.outlives_exit = true,
    },
    Quirk {
        driver: LAVAPIPE,
        releases: ALL,
        reason: "shaders are compiled at their first dispatch",
        apply: |quirks, _| quirks.compiles_at_dispatch = true,
    },
    Quirk {
        driver: LAVAPIPE,
        releases: ALL,
        reason: "scaling an index and adding it to an address is one instruction",
        apply: |quirks, _| quirks.address_form = AddressForm::Wide,
    },
    // NVIDIA's driver was run at 580.
    Quirk {
        driver: NVIDIA,
        releases: ALL,
        reason: "a shift loses the mask on its count, if the count turns out to be a constant",
        apply: |quirks, _| quirks.workarounds.drops_shift_masks = true,
    },
    Quirk {
        driver: NVIDIA,
        releases: ALL,
        reason: "a product with one bit is wrong in a shader that also divides longs or doubles",
        apply: |quirks, _| quirks.workarounds.ignores_bit_factors = true,
    },
    Quirk {
        driver: NVIDIA,
        releases: ALL,
        reason: "an int that is widened and shifted left by 31 gets the wrong sign",
        apply: |quirks, _| quirks.workarounds.negates_sign_bit_factors = true,
    },
    Quirk {
        driver: NVIDIA,
        releases: ALL,
        reason: "addresses that come from remainders of longs can be wrong",
        apply: |quirks, _| quirks.workarounds.confuses_long_remainders = true,
    },
    Quirk {
        driver: NVIDIA,
        releases: ALL,
        reason: "the negation of the least char or short is positive once it is widened",
        apply: |quirks, _| quirks.workarounds.widens_negations = true,
    },
    Quirk {
        driver: NVIDIA,
        releases: ALL,
        reason: "a constant negative zero can lose its sign where a branch chooses it",
        apply: |quirks, _| quirks.workarounds.loses_negative_zeros = true,
    },
    Quirk {
        driver: NVIDIA,
        releases: ALL,
        reason: "half the sum of a widened int and a negative constant is wrong",
        apply: |quirks, _| quirks.workarounds.negates_halved_terms = true,
    },
    Quirk {
        driver: NVIDIA,
        releases: ALL,
        reason: "the compiler can crash or go wrong on computed indices into private arrays",
        apply: |quirks, _| quirks.workarounds.misreads_private_indices = true,
    },
    Quirk {
        driver: NVIDIA,
        releases: ALL,
        reason: "with an explicit f32 rounding mode, sums and products keep the denormals that all else flushes",
        apply: |quirks, _| quirks.workarounds.rounding_mode_keeps_denormals = true,
    },
    Quirk {
        driver: NVIDIA,
        releases: (580, 0)..(581, 0),
        reason: "Fma rounds once, doubles keep denormals and have correctly rounded division and square root, and f32 \
                 Exp2 keeps OpenCL's bound over the whole range",
        apply: |quirks, _| {
            quirks.floats = FloatBehavior {
                fused_fma: PerWidth::ALL,
                keeps_denormals: DOUBLE,
                exact_divide_sqrt: DOUBLE,
                precise_exp2: true,
            };
            quirks.floats_are_measured = true;
        },
    },
    Quirk {
        driver: NVIDIA,
        releases: ALL,
        reason: "the sub-groups of a work-group run independently",
        apply: |quirks, _| quirks.independent_subgroups = true,
    },
    Quirk {
        driver: NVIDIA,
        releases: ALL,
        reason: "allocations fail after an attempt to import an ordinary file as memory",
        apply: |quirks, _| quirks.imports_only_devices = true,
    },
    Quirk {
        driver: NVIDIA,
        releases: ALL,
        reason: "applications tune themselves by the vendor's name",
        apply: |quirks, _| quirks.vendor_name = Some("NVIDIA Corporation"),
    },
    Quirk {
        driver: NVIDIA,
        releases: ALL,
        reason: "scaling an index and adding it to an address is one instruction",
        apply: |quirks, _| quirks.address_form = AddressForm::Wide,
    },
    Quirk {
        driver: NVIDIA,
        releases: ALL,
        reason: "the first shader and the first buffer of a process are slow to make",
        apply: |quirks, _| quirks.starts_slowly = true,
    },
    Quirk {
        driver: NVIDIA,
        releases: ALL,
        reason: "loads from local memory are merged only in arrays of vectors, whose components are stored singly",
        apply: |quirks, _| quirks.local_components = true,
    },
    // Release 470 is reported to get that product wrong.
    Quirk {
        driver: NVIDIA,
        releases: (580, 0)..(581, 0),
        reason: "the driver has its own 128-bit product of longs",
        apply: |quirks, _| quirks.wide_products = true,
    },
    // SwiftShader gives its version as 5.0 in every build.
    Quirk {
        driver: SWIFTSHADER,
        releases: ALL,
        reason: "a value that a loop computes is overwritten in the lanes that leave the loop first",
        apply: |quirks, _| quirks.workarounds.forgets_loop_values = true,
    },
    Quirk {
        driver: SWIFTSHADER,
        releases: ALL,
        reason: "a large uint is rounded twice as it becomes a float",
        apply: |quirks, _| quirks.workarounds.rounds_uints_twice = true,
    },
    Quirk {
        driver: SWIFTSHADER,
        releases: ALL,
        reason: "a buffer needs a little more memory than its size",
        apply: |quirks, _| quirks.pads_buffers = true,
    },
    // Mesa splits Fma into a product and a sum where a driver's compiler sets the option `lower_ffma` for that width.
    // Turnip and v3dv set it for every width.
    Quirk {
        driver: RADV,
        releases: MESA_26_1,
        reason: "Fma of doubles rounds once, and from RDNA 2 on so does Fma of floats and halves",
        apply: |quirks, adapter| {
            // RADV offers this extension on the same chips.
            let is_rdna2 = adapter.has_extension(ash::khr::fragment_shading_rate::NAME);
            quirks.floats.fused_fma = if is_rdna2 { PerWidth::ALL } else { DOUBLE };
        },
    },
    Quirk { driver: ANV, releases: MESA_26_1, reason: "Fma rounds once", apply: fuses_every_width },
    Quirk { driver: NVK, releases: MESA_26_1, reason: "Fma rounds once", apply: fuses_every_width },
    Quirk { driver: PANVK, releases: MESA_26_1, reason: "Fma rounds once", apply: fuses_every_width },
    Quirk { driver: PANVK, releases: ALL, reason: COMPILES_SLOWLY, apply: |quirks, _| quirks.compiles_slowly = true },
    Quirk { driver: V3DV, releases: ALL, reason: COMPILES_SLOWLY, apply: |quirks, _| quirks.compiles_slowly = true },
    Quirk { driver: HONEYKRISP, releases: MESA_26_1, reason: "Fma rounds once", apply: fuses_every_width },
    Quirk {
        driver: NVK,
        releases: ALL,
        reason: "scaling an index and adding it to an address is one instruction",
        apply: |quirks, _| quirks.address_form = AddressForm::Wide,
    },
    Quirk {
        driver: RADV,
        releases: MESA_26_1,
        reason: "roots of denormal floats are right, when shaders ask for denormals",
        apply: |quirks, _| quirks.floats.keeps_denormals.f32 = true,
    },
    Quirk {
        driver: HONEYKRISP,
        releases: ALL,
        reason: "the compiler never finishes on a long that is made of four shorts",
        apply: |quirks, _| quirks.workarounds.hangs_on_packed_shorts = true,
    },
    Quirk {
        driver: RADV,
        releases: ALL,
        reason: "an access can add a 32-bit offset to its address",
        apply: |quirks, _| quirks.address_form = AddressForm::ByteOffset,
    },
    Quirk {
        driver: HONEYKRISP,
        releases: ALL,
        reason: "an access can add a scaled 32-bit index to its address",
        apply: |quirks, _| quirks.address_form = AddressForm::ScaledIndex,
    },
    Quirk {
        driver: RADV,
        releases: ALL,
        reason: "device addresses lie in the upper half of the address space",
        apply: |quirks, _| quirks.shared_pointers = SharedPointers { host_bits: 0, device_bits: !0 << 47 },
    },
    // At a barrier all of a group's waves must be resident, and deep branches can leave room for only four waves of 64.
    Quirk {
        driver: TURNIP,
        releases: ALL,
        reason: "the compiler ends the process if a group of over 256 work-items has a barrier and deep branches",
        apply: |quirks, _| quirks.max_work_group_size = Some(256),
    },
];

const COMPILES_SLOWLY: &str = "a shader of tens of thousands of instructions takes minutes to compile";
const KEEPS_DENORMALS: &str = "denormals are kept, and division and square root are correctly rounded";

fn keeps_denormals(quirks: &mut Quirks, _: &Adapter) {
    quirks.floats.keeps_denormals = PerWidth::ALL;
    quirks.floats.exact_divide_sqrt = FLOAT_AND_DOUBLE;
    quirks.floats_are_measured = true;
}

fn fuses_every_width(quirks: &mut Quirks, _: &Adapter) {
    quirks.floats.fused_fma = PerWidth::ALL;
}

fn release(identity: &Identity) -> Release {
    // At least up to Mesa 25.0, lavapipe gives its version as 0.0.1.
    if let Some(release) = mesa_release(&identity.driver).filter(|_| identity.driver_id == LAVAPIPE) {
        return release;
    }
    let version = identity.driver_version;
    // NVIDIA gives the second number 8 bits, and everyone else follows Vulkan's own versions.
    let minor = if identity.driver_id == NVIDIA { version >> 14 & 0xff } else { vk::api_version_minor(version) };
    (version >> 22, minor)
}

fn mesa_release(description: &str) -> Option<Release> {
    let mut numbers = description.split_once("Mesa ")?.1.split('.').map(str::parse);
    numbers.next()?.ok().zip(numbers.next()?.ok())
}

/// From lavapipe's name, such as "llvmpipe (LLVM 19.1.7, 256 bits)".
fn llvm_release(name: &str) -> Option<u32> {
    name.split_once("LLVM ")?.1.split('.').next()?.parse().ok()
}

impl Quirks {
    pub(crate) fn of(adapter: &Adapter) -> Self {
        let (mut quirks, identity) = (Self::default(), &adapter.identity);
        let applies =
            |quirk: &&Quirk| quirk.driver == identity.driver_id && quirk.releases.contains(&release(identity));
        for quirk in TABLE.iter().filter(applies) {
            let before = quirks.workarounds;
            (quirk.apply)(&mut quirks, adapter);
            if quirks.workarounds == before {
                quirks.other_reasons.push(quirk.reason);
            } else {
                quirks.workaround_reasons.push(quirk.reason);
            }
        }
        quirks
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mesas_release_is_read_from_its_description() {
        assert_eq!(mesa_release("llvmpipe Mesa 25.0.7-2+deb13u1 (LLVM 19.1.7)"), Some((25, 0)));
        assert_eq!(mesa_release("llvmpipe Mesa 22.3.6 (LLVM 15.0.6)"), Some((22, 3)));
        assert_eq!(mesa_release("llvmpipe"), None);
    }
}
