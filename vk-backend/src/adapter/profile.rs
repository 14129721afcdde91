//! Profiles, which make any device offer no more than a small one does.

use std::str::FromStr;

use shader_target::{AddressForm, FloatBehavior, FloatControl, PerWidth};

use super::Adapter;
use super::capabilities::Capabilities;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    /// The floor, and otherwise the least that Vulkan guarantees.
    Minimal,
    /// A Raspberry Pi 4, on Mesa's v3dv.
    Rpi4,
    /// An Adreno 618, the least of its family, on Mesa's Turnip.
    Adreno6xx,
    /// Intel's Tiger Lake graphics, on Mesa's ANV.
    Tigerlake,
    /// An Apple M1, on MoltenVK 1.4, which has Vulkan's portability subset.
    Moltenvk,
}

impl FromStr for Profile {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "minimal" => Ok(Self::Minimal),
            "rpi4" => Ok(Self::Rpi4),
            "adreno6xx" => Ok(Self::Adreno6xx),
            "tigerlake" => Ok(Self::Tigerlake),
            "moltenvk" => Ok(Self::Moltenvk),
            _ => Err("the profiles are minimal, rpi4, adreno6xx, tigerlake and moltenvk"),
        }
    }
}

impl Profile {
    /// Takes away all that the profile lacks. It never adds anything, and the driver keeps its faults.
    pub fn restrict(self, adapter: &mut Adapter) {
        self.restrict_features(&mut adapter.capabilities);
        self.restrict_limits(&mut adapter.capabilities);

        let quirks = &mut adapter.quirks;
        let fused_fma = if self == Self::Tigerlake { quirks.floats.fused_fma } else { PerWidth::NONE };
        quirks.floats = FloatBehavior { fused_fma, ..FloatBehavior::default() };
        (quirks.independent_subgroups, quirks.address_form) = (false, AddressForm::LowWord);
    }

    fn restrict_features(self, device: &mut Capabilities) {
        // Each row has a column for minimal, rpi4, adreno6xx, tigerlake and moltenvk.
        let (no, yes) = (false, true);
        let features = [
            (&mut device.timeline_semaphores, [no, yes, yes, yes, yes]),
            (&mut device.device_addresses, [no, yes, yes, yes, yes]),
            (&mut device.int8, [no, no, yes, yes, yes]),
            (&mut device.int16, [no, no, yes, yes, yes]),
            (&mut device.int64, [no, no, yes, yes, yes]),
            (&mut device.float16, [no, no, yes, yes, yes]),
            (&mut device.float64, [no, no, no, no, no]),
            (&mut device.storage8, [no, yes, no, yes, yes]),
            (&mut device.storage16, [no, yes, no, yes, yes]),
            (&mut device.scalar_block_layout, [no, no, yes, yes, yes]),
            (&mut device.int64_atomics, [no, no, no, yes, no]),
            (&mut device.shared_int64_atomics, [no, no, no, no, no]),
            (&mut device.float32_atomic_add, [no, no, no, no, yes]),
            (&mut device.memory_model, [no, yes, yes, yes, yes]),
            (&mut device.extended_image_formats, [no, yes, yes, yes, yes]),
            (&mut device.image_read_without_format, [no, yes, yes, no, yes]),
            (&mut device.image_write_without_format, [no, no, yes, yes, yes]),
            (&mut device.subgroups, [no, no, yes, yes, yes]),
            (&mut device.subgroup_size_control, [no, no, yes, yes, yes]),
            (&mut device.subgroup_extended_types, [no, no, yes, yes, yes]),
            (&mut device.subgroup_clock, [no, no, yes, yes, no]),
            (&mut device.device_clock, [no, no, yes, no, no]),
            (&mut device.calibrated_timestamps, [no, no, no, yes, no]),
        ];
        features.into_iter().for_each(|(has, allowed)| *has &= allowed[self as usize]);

        device.fma = PerWidth::NONE;
        device.host_import_alignment = match self {
            Self::Minimal | Self::Rpi4 | Self::Adreno6xx => None,
            Self::Tigerlake | Self::Moltenvk => device.host_import_alignment,
        };
        if self != Self::Tigerlake {
            device.fast_dot_products = Default::default();
        }
        if matches!(self, Self::Minimal | Self::Adreno6xx | Self::Moltenvk) {
            device.preserve_denormals = FloatControl::default();
        }
        if self == Self::Minimal {
            (device.preserve_special_values, device.round_to_nearest) = Default::default();
        }
    }

    fn restrict_limits(self, device: &mut Capabilities) {
        const ANY: u32 = u32::MAX;
        let column = self as usize;
        device.limit_work_group_size([128, 256, 256, 1024, 1024][column]);
        device.limit_allocations(1 << 30);

        let limits = &mut device.limits;
        let [groups_x, groups_y, groups_z] = &mut limits.max_compute_work_group_count;
        let bounds = [
            (&mut device.max_push_descriptors, [0, 0, 32, 32, 159]),
            (groups_x, [65_535, 65_535, 65_535, ANY, ANY]),
            (groups_y, [65_535, 65_535, 65_535, 65_535, ANY]),
            (groups_z, [65_535, 65_535, 65_535, 65_535, ANY]),
            (&mut limits.max_compute_work_group_size[2], [64, ANY, ANY, ANY, ANY]),
            (&mut limits.max_compute_shared_memory_size, [16_384, 16_384, 32_768, 65_536, 32_768]),
            (&mut limits.max_storage_buffer_range, [1 << 27, 1 << 30, 1 << 27, 1 << 30, 1 << 30]),
            (&mut limits.max_push_constants_size, [128, 128, 256, 256, 4096]),
            (&mut limits.max_per_stage_descriptor_storage_buffers, [4, 8, ANY, ANY, 31]),
            (&mut limits.max_per_stage_descriptor_storage_images, [4, 4, ANY, ANY, 128]),
            (&mut limits.max_per_stage_descriptor_sampled_images, [16, 16, ANY, ANY, 128]),
            (&mut limits.max_per_stage_descriptor_samplers, [16, 16, ANY, ANY, 16]),
            (&mut limits.max_image_dimension1_d, [4096, 4096, 16_384, 16_384, 16_384]),
            (&mut limits.max_image_dimension2_d, [4096, 4096, 16_384, 16_384, 16_384]),
            (&mut limits.max_image_dimension3_d, [256, 4096, 2048, 2048, 2048]),
            (&mut limits.max_image_array_layers, [256, 2048, 2048, 2048, 2048]),
            (&mut limits.max_texel_buffer_elements, [65_536, ANY, 1 << 27, 1 << 27, 1 << 26]),
        ];
        bounds.into_iter().for_each(|(limit, most)| *limit = most[column].min(*limit));
    }
}
