//! Profiles, which make any device offer no more than a small one does.

use std::str::FromStr;

use crate::Capabilities;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    /// The floor, and otherwise the least that Vulkan guarantees.
    Minimal,
    /// A Raspberry Pi 4, on Mesa's v3dv.
    Rpi4,
    /// An Adreno 6xx, on Mesa's Turnip.
    Adreno6xx,
}

impl FromStr for Profile {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "minimal" => Ok(Self::Minimal),
            "rpi4" => Ok(Self::Rpi4),
            "adreno6xx" => Ok(Self::Adreno6xx),
            _ => Err("the profiles are minimal, rpi4 and adreno6xx"),
        }
    }
}

impl Profile {
    /// Takes away all that the profile lacks. It never adds anything.
    pub fn restrict(self, device: &mut Capabilities) {
        // Each row has a column for minimal, rpi4 and adreno6xx.
        let (no, yes, column) = (false, true, self as usize);
        let features = [
            (&mut device.device_addresses, [no, yes, yes]),
            (&mut device.int8, [no, no, yes]),
            (&mut device.int16, [no, no, yes]),
            (&mut device.int64, [no, no, yes]),
            (&mut device.float16, [no, no, yes]),
            (&mut device.float64, [no, no, no]),
            (&mut device.storage8, [no, yes, no]),
            (&mut device.storage16, [no, yes, yes]),
            (&mut device.scalar_block_layout, [no, no, yes]),
            (&mut device.int64_atomics, [no, no, no]),
            (&mut device.float32_atomic_add, [no, no, no]),
            (&mut device.memory_model, [no, yes, yes]),
            (&mut device.extended_image_formats, [no, yes, yes]),
            (&mut device.image_read_without_format, [no, yes, yes]),
            (&mut device.image_write_without_format, [no, no, yes]),
            (&mut device.subgroups, [no, no, yes]),
            (&mut device.subgroup_size_control, [no, no, yes]),
            (&mut device.subgroup_extended_types, [no, no, yes]),
            (&mut device.subgroup_clock, [no, no, no]),
            (&mut device.device_clock, [no, no, no]),
            (&mut device.calibrated_timestamps, [no, no, yes]),
        ];
        features.into_iter().for_each(|(has, allowed)| *has &= allowed[column]);

        let limits = &mut device.limits;
        let ([groups_x, groups_y, groups_z], [x, y, z]) =
            (&mut limits.max_compute_work_group_count, &mut limits.max_compute_work_group_size);
        let bounds = [
            (&mut device.max_push_descriptors, [0, 0, 32]),
            (groups_x, [65_535; 3]),
            (groups_y, [65_535; 3]),
            (groups_z, [65_535; 3]),
            (x, [128, 256, 1024]),
            (y, [128, 256, 1024]),
            (z, [64, 256, 1024]),
            (&mut limits.max_compute_work_group_invocations, [128, 256, 1024]),
            (&mut limits.max_compute_shared_memory_size, [16_384, 16_384, 32_768]),
            (&mut limits.max_storage_buffer_range, [1 << 27, 1 << 30, 1 << 27]),
            (&mut limits.max_push_constants_size, [128; 3]),
            (&mut limits.max_per_stage_descriptor_storage_buffers, [4, 8, u32::MAX]),
            (&mut limits.max_per_stage_descriptor_storage_images, [4, 4, u32::MAX]),
            (&mut limits.max_per_stage_descriptor_sampled_images, [16, 16, u32::MAX]),
            (&mut limits.max_per_stage_descriptor_samplers, [16, 16, u32::MAX]),
            (&mut limits.max_image_dimension1_d, [4096, 4096, 16_384]),
            (&mut limits.max_image_dimension2_d, [4096, 4096, 16_384]),
            (&mut limits.max_image_dimension3_d, [256, 4096, 2048]),
            (&mut limits.max_image_array_layers, [256, 2048, 2048]),
            (&mut limits.max_texel_buffer_elements, [65_536, u32::MAX, u32::MAX]),
        ];
        bounds.into_iter().for_each(|(limit, most)| *limit = most[column].min(*limit));

        device.host_import_alignment = None;
        device.max_allocation_bytes = device.max_allocation_bytes.min(1 << 30);
        if self == Self::Minimal {
            (device.preserve_special_values, device.preserve_denormals, device.round_to_nearest) = Default::default();
        }
    }
}
