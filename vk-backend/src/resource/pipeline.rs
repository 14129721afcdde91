//! Compute pipelines.

use std::sync::Arc;

use ash::{khr, vk};

use crate::adapter::libraries;
use crate::device::Device;
use crate::device::ticket::LastUse;
use crate::error::{Error, Result};

/// The most descriptors of one type that a pipeline may have.
pub(crate) const MAX_DESCRIPTORS: u32 = 1024;

pub struct PipelineDesc<'a> {
    pub name: &'a str,
    /// A SPIR-V module whose entry point is `main`.
    pub words: &'a [u32],
    /// Descriptor set 0, in the order of the binding numbers.
    pub bindings: &'a [vk::DescriptorType],
    pub push_constant_bytes: u32,
    pub local_size: [u32; 3],
    /// The size of sub-group that the shader depends on, if any. It is one that the device has.
    pub subgroup_size: Option<u32>,
    /// Dispatches may start at a work-group other than the first.
    pub is_splittable: bool,
}

pub struct Pipeline {
    device: &'static Device,
    pub(crate) name: Arc<str>,
    pub(crate) raw: vk::Pipeline,
    pub(crate) layout: vk::PipelineLayout,
    pub(crate) set_layout: vk::DescriptorSetLayout,
    pub(crate) bindings: Vec<vk::DescriptorType>,
    pub(crate) pushes_descriptors: bool,
    pub(crate) group_size: u64,
    pub(crate) last_use: LastUse,
}

impl Pipeline {
    /// With `cache`, the driver starts from that data, and the data is replaced by what it has afterwards.
    pub fn new(device: &'static Device, desc: &PipelineDesc, cache: Option<&mut Vec<u8>>) -> Result<Self> {
        check_binding_counts(device, desc.bindings)?;
        let count = desc.bindings.len() as u32;
        let mut pipeline = Self {
            device,
            name: desc.name.into(),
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

    /// The counts that the driver gives of its compiled code, each under the driver's own name.
    pub fn statistics(&self) -> Vec<(String, u64)> {
        let (adapter, info) = (&self.device.adapter, vk::PipelineExecutableInfoKHR::default().pipeline(self.raw));
        if !adapter.capabilities.pipeline_statistics {
            return Vec::new();
        }
        let functions = khr::pipeline_executable_properties::Device::new(&adapter.instance.raw, &self.device.raw);
        // SAFETY: the pipeline was made to capture statistics, and a compute pipeline has an executable.
        let all = unsafe { functions.get_pipeline_executable_statistics(&info) }.unwrap_or_default();
        let counts = all.iter().filter(|one| one.format == vk::PipelineExecutableStatisticFormatKHR::UINT64);
        // SAFETY: the format says which member of the union is set.
        counts
            .filter_map(|one| Some((one.name_as_c_str().ok()?.to_str().ok()?.into(), unsafe { one.value.u64 })))
            .collect()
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
        let width = desc.subgroup_size.unwrap_or(has.subgroup_size);
        let mut size = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default().required_subgroup_size(width);
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(module)
            .name(c"main");
        if desc.subgroup_size.is_some() && has.subgroup_size_control && has.subgroup_size_varies {
            stage = stage.push_next(&mut size);
            if desc.local_size[0].is_multiple_of(width) {
                stage.flags = vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
            }
        }
        let mut info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout);
        if desc.is_splittable {
            info.flags = vk::PipelineCreateFlags::DISPATCH_BASE;
        }
        if has.pipeline_statistics {
            info.flags |= vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR;
        }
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
        if count > limit.min(MAX_DESCRIPTORS) as usize {
            return Err(Error::Unsupported(format!("it uses {count} {what}, more than the device can bind")));
        }
    }
    Ok(())
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        let (raw, layout, set_layout) = (self.raw, self.layout, self.set_layout);
        // SAFETY: this runs once the last commands that could use the pipeline have finished.
        self.device.destroy_after(self.device.busy_until(&self.last_use), move |device| unsafe {
            device.raw.destroy_pipeline(raw, None);
            device.raw.destroy_pipeline_layout(layout, None);
            device.raw.destroy_descriptor_set_layout(set_layout, None);
        });
    }
}
