//! Samplers.

use std::collections::HashMap;

use ash::vk;
use locks::Mutex;

use super::Device;
use crate::error::Result;

/// A sampler's state. A border is transparent black.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sampler {
    pub normalized: bool,
    pub address_mode: vk::SamplerAddressMode,
    pub filter: vk::Filter,
}

/// There are few states, so each has one `VkSampler` that is never destroyed.
#[derive(Default)]
pub(crate) struct Samplers(Mutex<HashMap<Sampler, vk::Sampler>>);

impl Device {
    pub fn sampler(&self, state: Sampler) -> Result<vk::Sampler> {
        let mut samplers = self.samplers.0.lock();
        if let Some(&sampler) = samplers.get(&state) {
            return Ok(sampler);
        }
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(state.filter)
            .min_filter(state.filter)
            .address_mode_u(state.address_mode)
            .address_mode_v(state.address_mode)
            .address_mode_w(state.address_mode)
            .border_color(vk::BorderColor::FLOAT_TRANSPARENT_BLACK)
            .unnormalized_coordinates(!state.normalized);
        // SAFETY: `info` outlives the call.
        let sampler = unsafe { self.raw.create_sampler(&info, None) }?;
        samplers.insert(state, sampler);
        Ok(sampler)
    }
}
