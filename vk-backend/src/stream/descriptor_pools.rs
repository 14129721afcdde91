//! Descriptor sets, for the pipelines that cannot push their descriptors.

use ash::vk;

use crate::device::Device;
use crate::error::Result;
use crate::resource::pipeline::{MAX_DESCRIPTORS, Pipeline};

/// Of each type.
const DESCRIPTORS_PER_POOL: u32 = MAX_DESCRIPTORS;

/// A batch's descriptor sets.
#[derive(Default)]
pub(crate) struct DescriptorPools {
    pools: Vec<vk::DescriptorPool>,
    /// How many of the pools have been started on, and the descriptors left in the last of those.
    started: usize,
    room: u32,
}

impl DescriptorPools {
    pub(crate) fn allocate(&mut self, device: &Device, pipeline: &Pipeline) -> Result<vk::DescriptorSet> {
        let needed = (pipeline.bindings.len() as u32).min(DESCRIPTORS_PER_POOL);
        if needed > self.room {
            if self.started == self.pools.len() {
                use vk::DescriptorType as Type;
                let types = [
                    Type::STORAGE_BUFFER,
                    Type::SAMPLER,
                    Type::SAMPLED_IMAGE,
                    Type::STORAGE_IMAGE,
                    Type::UNIFORM_TEXEL_BUFFER,
                    Type::STORAGE_TEXEL_BUFFER,
                ];
                let sizes = types.map(|ty| vk::DescriptorPoolSize { ty, descriptor_count: DESCRIPTORS_PER_POOL });
                let info = vk::DescriptorPoolCreateInfo::default().max_sets(DESCRIPTORS_PER_POOL).pool_sizes(&sizes);
                // SAFETY: `info` outlives the call.
                self.pools.push(unsafe { device.raw.create_descriptor_pool(&info, None) }?);
            }
            (self.started, self.room) = (self.started + 1, DESCRIPTORS_PER_POOL);
        }
        self.room -= needed;
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(self.pools[self.started - 1])
            .set_layouts(std::slice::from_ref(&pipeline.set_layout));
        // SAFETY: the pool has room, and only this batch uses it.
        Ok(unsafe { device.raw.allocate_descriptor_sets(&info) }?[0])
    }

    /// # Safety
    /// The commands that use the sets have finished.
    pub(crate) unsafe fn reset(&mut self, device: &Device) -> Result<()> {
        self.room = 0;
        for &pool in &self.pools[..std::mem::take(&mut self.started)] {
            // SAFETY: by the caller's promise.
            unsafe { device.raw.reset_descriptor_pool(pool, vk::DescriptorPoolResetFlags::empty()) }?;
        }
        Ok(())
    }

    /// # Safety
    /// The commands that use the sets have finished.
    pub(crate) unsafe fn destroy(&mut self, device: &Device) {
        for pool in self.pools.drain(..) {
            // SAFETY: by the caller's promise.
            unsafe { device.raw.destroy_descriptor_pool(pool, None) };
        }
    }
}
