//! Compute pipelines, their descriptors, and dispatches.

use ash::vk;
use smallvec::SmallVec;

use crate::device::LastUse;
use crate::hazards::Stage;
use crate::{Access, Buffer, Device, Error, Image, Recorder, Result, Staged, TexelView, libraries};

pub struct PipelineDesc<'a> {
    pub name: &'a str,
    /// A SPIR-V module whose entry point is `main`.
    pub words: &'a [u32],
    /// Descriptor set 0, in the order of the binding numbers.
    pub bindings: &'a [vk::DescriptorType],
    pub push_constant_bytes: u32,
    pub local_size: [u32; 3],
    /// The shader depends on the size of its sub-groups.
    pub uses_subgroups: bool,
}

pub struct Pipeline {
    device: &'static Device,
    raw: vk::Pipeline,
    layout: vk::PipelineLayout,
    set_layout: vk::DescriptorSetLayout,
    bindings: Vec<vk::DescriptorType>,
    pushes_descriptors: bool,
    group_size: u64,
    last_use: LastUse,
}

#[derive(Clone, Copy)]
pub enum Descriptor<'a> {
    Image(&'a Image),
    Texels(&'a TexelView),
    Sampler(vk::Sampler),
    /// All of the buffer.
    Buffer(&'a Buffer),
    Staged(&'a Staged),
}

impl Pipeline {
    /// With `cache`, the driver starts from that data, and the data is replaced by what it has afterwards.
    pub fn new(device: &'static Device, desc: &PipelineDesc, cache: Option<&mut Vec<u8>>) -> Result<Self> {
        check_binding_counts(device, desc.bindings)?;
        let count = desc.bindings.len() as u32;
        let mut pipeline = Self {
            device,
            raw: vk::Pipeline::null(),
            layout: vk::PipelineLayout::null(),
            set_layout: vk::DescriptorSetLayout::null(),
            bindings: desc.bindings.to_vec(),
            pushes_descriptors: count <= device.adapter.capabilities.max_push_descriptors,
            group_size: desc.local_size.iter().map(|&side| u64::from(side)).product(),
            last_use: LastUse::default(),
        };
        pipeline.create_layout(desc.push_constant_bytes)?;

        let raw = &device.raw;
        // SAFETY: each object is this device's, and is destroyed after the one call that uses it. Vulkan checks the
        // header of cache data, and ignores data that is not its own.
        unsafe {
            let module = raw.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(desc.words), None)?;
            let create = |data: &[u8]| {
                raw.create_pipeline_cache(&vk::PipelineCacheCreateInfo::default().initial_data(data), None)
            };
            let handle = cache.as_ref().and_then(|data| create(data).ok());
            let outcome = libraries::noting(|| pipeline.compile(desc, module, handle.unwrap_or_default()));
            if let (Some(data), Some(handle)) = (cache, handle) {
                *data = raw.get_pipeline_cache_data(handle).unwrap_or_default();
                raw.destroy_pipeline_cache(handle, None);
            }
            raw.destroy_shader_module(module, None);
            outcome?;
        }
        device.name(pipeline.raw, desc.name);
        Ok(pipeline)
    }

    fn create_layout(&mut self, push_constant_bytes: u32) -> Result<()> {
        let (device, compute) = (&self.device.raw, vk::ShaderStageFlags::COMPUTE);
        let mut info = vk::PipelineLayoutCreateInfo::default();
        if !self.bindings.is_empty() {
            let binding = |(&kind, number)| {
                vk::DescriptorSetLayoutBinding::default()
                    .binding(number)
                    .descriptor_type(kind)
                    .descriptor_count(1)
                    .stage_flags(compute)
            };
            let bindings: Vec<_> = self.bindings.iter().zip(0..).map(binding).collect();
            let mut set = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            if self.pushes_descriptors {
                set.flags = vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR;
            }
            // SAFETY: `set` outlives the call, and its counts are within the device's limits.
            self.set_layout = unsafe { device.create_descriptor_set_layout(&set, None) }?;
            info = info.set_layouts(std::slice::from_ref(&self.set_layout));
        }
        let range = [vk::PushConstantRange { stage_flags: compute, offset: 0, size: push_constant_bytes }];
        if push_constant_bytes > 0 {
            info = info.push_constant_ranges(&range);
        }
        // SAFETY: `info` outlives the call.
        self.layout = unsafe { device.create_pipeline_layout(&info, None) }?;
        Ok(())
    }

    fn compile(&mut self, desc: &PipelineDesc, module: vk::ShaderModule, cache: vk::PipelineCache) -> Result<()> {
        let has = &self.device.adapter.capabilities;
        let mut size =
            vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default().required_subgroup_size(has.subgroup_size);
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(module)
            .name(c"main");
        if desc.uses_subgroups && has.subgroup_size_control && has.subgroup_size_varies {
            stage = stage.push_next(&mut size);
            if desc.local_size[0].is_multiple_of(has.subgroup_size) {
                stage.flags = vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
            }
        }
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout);
        // SAFETY: the module, the layout and the cache are this device's.
        self.raw =
            unsafe { self.device.raw.create_compute_pipelines(cache, &[info], None) }.map_err(|(_, error)| error)?[0];
        Ok(())
    }
}

fn check_binding_counts(device: &Device, bindings: &[vk::DescriptorType]) -> Result<()> {
    use vk::DescriptorType as Type;
    let limits = &device.adapter.capabilities.limits;
    let classes: [(&str, &[Type], u32); 4] = [
        ("buffers", &[Type::STORAGE_BUFFER], limits.max_per_stage_descriptor_storage_buffers),
        (
            "read-only images",
            &[Type::SAMPLED_IMAGE, Type::UNIFORM_TEXEL_BUFFER],
            limits.max_per_stage_descriptor_sampled_images,
        ),
        (
            "writable images",
            &[Type::STORAGE_IMAGE, Type::STORAGE_TEXEL_BUFFER],
            limits.max_per_stage_descriptor_storage_images,
        ),
        ("samplers", &[Type::SAMPLER], limits.max_per_stage_descriptor_samplers),
    ];
    for (what, types, limit) in classes {
        let count = bindings.iter().filter(|kind| types.contains(kind)).count();
        if count > limit.min(DESCRIPTORS_PER_POOL) as usize {
            return Err(Error::Unsupported(format!("it uses {count} {what}, more than the device can bind")));
        }
    }
    Ok(())
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        let (raw, layout, set_layout) = (self.raw, self.layout, self.set_layout);
        // SAFETY: this runs once the last commands that could use the pipeline have finished.
        self.device.destroy_after(self.last_use.busy_until(self.device), move |device| unsafe {
            device.raw.destroy_pipeline(raw, None);
            device.raw.destroy_pipeline_layout(layout, None);
            device.raw.destroy_descriptor_set_layout(set_layout, None);
        });
    }
}

impl Recorder<'_> {
    /// # Safety
    /// The descriptors and push constants are what the shader expects, every address that it follows leads to live
    /// memory, and `accesses` covers all that it touches.
    #[inline]
    pub unsafe fn dispatch(
        &mut self,
        pipeline: &Pipeline,
        descriptors: &[Descriptor],
        push_constants: &[u8],
        groups: [u32; 3],
        accesses: &[Access],
    ) -> Result<()> {
        let (device, commands) = (self.device(), self.raw());
        self.cursors.dispatches += 1;
        if device.faults.lose_at_dispatch == Some(self.cursors.dispatches) {
            // A device that is really lost touches no more memory.
            device.settle();
            return Err(device.lose(Error::DeviceLost));
        }
        if !descriptors.is_empty() {
            self.bind_descriptors(pipeline, descriptors)?;
        }
        self.access(Stage::Compute, accesses);
        self.mark(&pipeline.last_use);
        self.batch.load.work +=
            groups.iter().fold(pipeline.group_size, |items, &count| items.saturating_mul(count.into()));
        // SAFETY: the command buffer is recording, and the pipeline is kept until it has finished.
        unsafe {
            if std::mem::replace(&mut self.batch.bound, pipeline.raw) != pipeline.raw {
                device.raw.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline.raw);
            }
            if !push_constants.is_empty() {
                device.raw.cmd_push_constants(
                    commands,
                    pipeline.layout,
                    vk::ShaderStageFlags::COMPUTE,
                    0,
                    push_constants,
                );
            }
            device.raw.cmd_dispatch(commands, groups[0], groups[1], groups[2]);
        }
        Ok(())
    }

    #[inline]
    fn mark(&self, last_use: &LastUse) {
        if let Some(ticket) = self.ticket {
            last_use.set(ticket);
        }
    }

    fn bind_descriptors(&mut self, pipeline: &Pipeline, descriptors: &[Descriptor]) -> Result<()> {
        let (device, compute) = (self.device(), vk::PipelineBindPoint::COMPUTE);
        let set = match pipeline.pushes_descriptors {
            true => vk::DescriptorSet::null(),
            false => self.batch.descriptors.allocate(device, pipeline)?,
        };
        let info = |descriptor: &Descriptor| {
            let (info, range) = (vk::DescriptorImageInfo::default(), vk::DescriptorBufferInfo::default());
            let longest = device.adapter.capabilities.limits.max_storage_buffer_range.into();
            Ok(match *descriptor {
                Descriptor::Image(image) => {
                    (info.image_view(image.view()?).image_layout(vk::ImageLayout::GENERAL), range)
                }
                Descriptor::Sampler(sampler) => (info.sampler(sampler), range),
                Descriptor::Buffer(buffer) => (info, range.buffer(buffer.raw).range(buffer.length.min(longest))),
                Descriptor::Staged(staged) => (info, staged.range()),
                Descriptor::Texels(_) => (info, range),
            })
        };
        let infos: SmallVec<[_; 8]> = descriptors.iter().map(info).collect::<Result<_>>()?;
        let mut writes = SmallVec::<[_; 8]>::new();
        for (index, descriptor) in descriptors.iter().enumerate() {
            let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(index as u32);
            let write = write.descriptor_type(pipeline.bindings[index]);
            writes.push(match descriptor {
                Descriptor::Texels(view) => {
                    self.mark(&view.last_use);
                    write.texel_buffer_view(std::slice::from_ref(&view.raw))
                }
                Descriptor::Buffer(_) | Descriptor::Staged(_) => {
                    write.buffer_info(std::slice::from_ref(&infos[index].1))
                }
                _ => write.image_info(std::slice::from_ref(&infos[index].0)),
            });
        }
        // SAFETY: the command buffer is recording, the set is new, and each write matches the pipeline's layout.
        unsafe {
            if pipeline.pushes_descriptors {
                device.push_descriptors.cmd_push_descriptor_set(self.raw(), compute, pipeline.layout, 0, &writes);
            } else {
                device.raw.update_descriptor_sets(&writes, &[]);
                device.raw.cmd_bind_descriptor_sets(self.raw(), compute, pipeline.layout, 0, &[set], &[]);
            }
        }
        Ok(())
    }
}

/// Of each type.
const DESCRIPTORS_PER_POOL: u32 = 1024;

/// A batch's descriptor sets, for the pipelines that cannot push theirs.
#[derive(Default)]
pub(crate) struct DescriptorPools {
    pools: Vec<vk::DescriptorPool>,
    /// How many of the pools have been started on, and the descriptors left in the last of those.
    started: usize,
    room: u32,
}

impl DescriptorPools {
    fn allocate(&mut self, device: &Device, pipeline: &Pipeline) -> Result<vk::DescriptorSet> {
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
