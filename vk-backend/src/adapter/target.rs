//! An adapter as the shader compiler sees it.

use shader_target::{Features, Target};

use super::Adapter;
use super::capabilities::Kind;

impl Adapter {
    /// The target that follows from the capabilities and the table of quirks.
    pub fn target(&self) -> Target {
        let has = &self.capabilities;
        let features = Features {
            int8: has.int8,
            int16: has.int16,
            int64: has.int64,
            float16: has.float16,
            float64: has.float64,
            storage8: has.storage8,
            storage16: has.storage16,
            int64_atomics: has.int64_atomics,
            shared_int64_atomics: has.shared_int64_atomics,
            fma: has.fma,
            fast_dot_products: has.fast_dot_products,
            float32_atomic_add: has.float32_atomic_add,
            vulkan_memory_model: has.memory_model,
            preserve_special_values: has.preserve_special_values,
            preserve_denormals: has.preserve_denormals,
            round_to_nearest: has.round_to_nearest,
            image_read_without_format: has.image_read_without_format,
            image_write_without_format: has.image_write_without_format,
            extended_image_formats: has.extended_image_formats,
            subgroup_size: if has.subgroups { has.subgroup_size } else { 0 },
            subgroup_size_control: has.subgroup_sizes.filter(|_| has.subgroups && has.subgroup_size_control),
            forced_subgroup_size: has.forced_subgroup_size,
            subgroup_clock: has.subgroup_clock,
            device_clock: has.device_clock,
            buffer_descriptors: !has.device_addresses,
            shared_pointers: has.shared_pointers,
            max_push_constant_bytes: has.limits.max_push_constants_size,
            is_software: self.identity.kind == Kind::Software,
            compiles_slowly: self.quirks.compiles_slowly,
            address_form: self.quirks.address_form,
            wide_products: self.quirks.wide_products,
            local_components: self.quirks.local_components,
        };
        Target { features, floats: self.quirks.floats, workarounds: self.quirks.workarounds, ..Target::default() }
    }
}
