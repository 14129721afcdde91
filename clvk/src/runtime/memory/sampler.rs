//! Sampler objects. Their state becomes part of a kernel's variant.

use opencl_sys::*;
use spirv_lowering::Addressing;
use vk_backend::vk;

use crate::object::{ApiObject, Ref};
use crate::runtime::context::Context;

pub const ADDRESSING_MODES: [(cl_addressing_mode, Addressing); 5] = [
    (CL_ADDRESS_NONE, Addressing::None),
    (CL_ADDRESS_CLAMP_TO_EDGE, Addressing::ClampToEdge),
    (CL_ADDRESS_CLAMP, Addressing::Clamp),
    (CL_ADDRESS_REPEAT, Addressing::Repeat),
    (CL_ADDRESS_MIRRORED_REPEAT, Addressing::MirroredRepeat),
];

pub struct Sampler {
    pub context: Ref<Context>,
    pub state: spirv_lowering::Sampler,
    /// The least and the greatest level of detail, before `state` rounds them.
    pub lod_bounds: [f32; 2],
    /// As the application gave them, with the closing 0.
    pub properties: Vec<cl_sampler_properties>,
}

impl ApiObject for Sampler {
    const INVALID: cl_int = CL_INVALID_SAMPLER;
    const NAME: &'static str = "sampler";

    fn context(&self) -> Option<&Context> {
        Some(&self.context)
    }
}

pub(crate) fn to_vulkan(state: spirv_lowering::Sampler) -> vk_backend::Sampler {
    let address_mode = match state.addressing {
        Addressing::None | Addressing::ClampToEdge => vk::SamplerAddressMode::CLAMP_TO_EDGE,
        Addressing::Clamp => vk::SamplerAddressMode::CLAMP_TO_BORDER,
        Addressing::Repeat => vk::SamplerAddressMode::REPEAT,
        Addressing::MirroredRepeat => vk::SamplerAddressMode::MIRRORED_REPEAT,
    };
    let filter = if state.linear { vk::Filter::LINEAR } else { vk::Filter::NEAREST };
    vk_backend::Sampler { normalized: state.normalized, address_mode, filter }
}
