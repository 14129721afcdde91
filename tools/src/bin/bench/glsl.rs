//! The peer for `--glsl`: hand-written shaders, run straight on the Vulkan device that the OpenCL device is named for.
//!
//! A shader takes the contents of a workload's OpenCL buffers and hands its results back to them, so that the same
//! check judges it.

use std::process::Command;
use std::{fs, slice};

use anyhow::{Context, Result, ensure};
use ash::vk;
use tests::Mem;
use tests::sys::CL_DEVICE_NAME;

use crate::worker::{Bench, seconds};

pub const SHADERS: &[(&str, &str)] = &[
    ("triad", include_str!("glsl/triad.comp")),
    ("sgemm_tiled", include_str!("glsl/sgemm_tiled.comp")),
    ("stencil", include_str!("glsl/stencil.comp")),
    ("nbody", include_str!("glsl/nbody.comp")),
    ("spmv", include_str!("glsl/spmv.comp")),
    ("launch_and_wait", include_str!("glsl/count.comp")),
];

/// What a workload's shader is given in place of the kernel's arguments.
pub struct Dispatch<'a> {
    pub buffers: &'a [&'a Mem],
    pub constants: &'a [u32],
    pub groups: [usize; 3],
}

fn compile(source: &str) -> Result<Vec<u32>> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("shader.comp"), source)?;
    let output = Command::new("glslangValidator").current_dir(&folder).args(["-V", "shader.comp"]).output();
    let output = output.context("running glslangValidator, from Debian's glslang-tools")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    Ok(ash::util::read_spv(&mut fs::File::open(folder.path().join("comp.spv"))?)?)
}

/// A device that lasts as long as the worker process, and so do the objects made on it.
struct Vulkan {
    device: ash::Device,
    memory_types: Vec<vk::MemoryType>,
    queue_family: u32,
    is_software: bool,
}

impl Vulkan {
    fn open(name: &str) -> Result<Self> {
        // SAFETY: each call takes handles from the calls before it, and the loader is never closed.
        unsafe {
            let entry = Box::leak(Box::new(ash::Entry::load()?));
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1);
            let instance =
                entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
            let is_named = |&device: &vk::PhysicalDevice| {
                let properties = instance.get_physical_device_properties(device);
                properties.device_name_as_c_str().is_ok_and(|own| name.contains(&*own.to_string_lossy()))
            };
            let physical = instance.enumerate_physical_devices()?.into_iter().find(is_named);
            let physical = physical.with_context(|| format!("no Vulkan device is called {name}"))?;
            // A family without graphics starts work sooner.
            let families = instance.get_physical_device_queue_family_properties(physical);
            let computing =
                (0..).zip(families).filter(|(_, family)| family.queue_flags.contains(vk::QueueFlags::COMPUTE));
            let best = computing.min_by_key(|(_, family)| family.queue_flags.contains(vk::QueueFlags::GRAPHICS));
            let (queue_family, _) = best.context("the device cannot compute")?;
            let queues =
                [vk::DeviceQueueCreateInfo::default().queue_family_index(queue_family).queue_priorities(&[1.0])];
            Ok(Self {
                queue_family,
                is_software: instance.get_physical_device_properties(physical).device_type
                    == vk::PhysicalDeviceType::CPU,
                device: instance.create_device(
                    physical,
                    &vk::DeviceCreateInfo::default().queue_create_infos(&queues),
                    None,
                )?,
                memory_types: instance.get_physical_device_memory_properties(physical).memory_types_as_slice().into(),
            })
        }
    }

    /// A buffer with these contents, and its mapping.
    fn buffer(&self, contents: &[u8]) -> Result<(vk::Buffer, *const u8)> {
        use vk::MemoryPropertyFlags as Flags;
        let info =
            vk::BufferCreateInfo::default().size(contents.len() as u64).usage(vk::BufferUsageFlags::STORAGE_BUFFER);
        // SAFETY: each call takes handles from the calls before it, and the mapping has room for the contents.
        unsafe {
            let buffer = self.device.create_buffer(&info, None)?;
            let needs = self.device.get_buffer_memory_requirements(buffer);
            let suits = |&(index, kind): &(u32, &vk::MemoryType)| {
                needs.memory_type_bits >> index & 1 == 1
                    && kind.property_flags.contains(Flags::DEVICE_LOCAL | Flags::HOST_COHERENT)
            };
            let (index, _) = (0..).zip(&self.memory_types).find(suits).context("the host cannot map device memory")?;
            let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
            let memory = self.device.allocate_memory(&info, None)?;
            self.device.bind_buffer_memory(buffer, memory, 0)?;
            let mapping = self.device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())?.cast::<u8>();
            mapping.copy_from(contents.as_ptr(), contents.len());
            Ok((buffer, mapping))
        }
    }

    fn record(&self, code: &[u32], buffers: &[vk::Buffer], dispatch: &Dispatch) -> Result<vk::CommandBuffer> {
        let (device, stage, kind) = (&self.device, vk::ShaderStageFlags::COMPUTE, vk::DescriptorType::STORAGE_BUFFER);
        let (count, constants) = (buffers.len() as u32, bytemuck::cast_slice::<u32, u8>(dispatch.constants));
        let binding =
            vk::DescriptorSetLayoutBinding::default().descriptor_type(kind).descriptor_count(1).stage_flags(stage);
        let bindings: Vec<_> = (0..count).map(|index| binding.binding(index)).collect();
        let whole = |&buffer| vk::DescriptorBufferInfo { buffer, offset: 0, range: vk::WHOLE_SIZE };
        let descriptors: Vec<_> = buffers.iter().map(whole).collect();
        // SAFETY: each call takes handles from the calls before it, and the shader declares these bindings.
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let set_layouts = [device.create_descriptor_set_layout(&info, None)?];
            let ranges = [vk::PushConstantRange { stage_flags: stage, offset: 0, size: constants.len() as u32 }];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts).push_constant_ranges(&ranges);
            let layout = device.create_pipeline_layout(&info, None)?;
            let module = device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None)?;
            let shader = vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main");
            let info = [vk::ComputePipelineCreateInfo::default().stage(shader).layout(layout)];
            let pipelines =
                device.create_compute_pipelines(Default::default(), &info, None).map_err(|(_, error)| error)?;

            let sizes = [vk::DescriptorPoolSize { ty: kind, descriptor_count: count }];
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            let info =
                vk::DescriptorSetAllocateInfo::default().descriptor_pool(device.create_descriptor_pool(&info, None)?);
            let sets = device.allocate_descriptor_sets(&info.set_layouts(&set_layouts))?;
            let write = vk::WriteDescriptorSet::default().dst_set(sets[0]).descriptor_type(kind);
            for (index, descriptor) in (0..).zip(descriptors.chunks(1)) {
                device.update_descriptor_sets(&[write.dst_binding(index).buffer_info(descriptor)], &[]);
            }

            let info = vk::CommandPoolCreateInfo::default().queue_family_index(self.queue_family);
            let pool = device.create_command_pool(&info, None)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let commands = device.allocate_command_buffers(&info)?[0];
            let [x, y, z] = dispatch.groups.map(|count| count as u32);
            device.begin_command_buffer(commands, &Default::default())?;
            device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipelines[0]);
            device.cmd_bind_descriptor_sets(commands, vk::PipelineBindPoint::COMPUTE, layout, 0, &sets, &[]);
            device.cmd_push_constants(commands, layout, stage, 0, constants);
            device.cmd_dispatch(commands, x, y, z);
            let access = (vk::AccessFlags::SHADER_WRITE, vk::AccessFlags::HOST_READ);
            let barrier = [vk::MemoryBarrier::default().src_access_mask(access.0).dst_access_mask(access.1)];
            let (from, to) = (vk::PipelineStageFlags::COMPUTE_SHADER, vk::PipelineStageFlags::HOST);
            device.cmd_pipeline_barrier(commands, from, to, Default::default(), &barrier, &[], &[]);
            device.end_command_buffer(commands)?;
            Ok(commands)
        }
    }
}

/// Returns how often the shader has run.
pub fn time(bench: &Bench, dispatch: &Dispatch) -> Result<u32> {
    let (_, source) = SHADERS.iter().find(|shader| shader.0 == bench.name).context("the workload has no shader")?;
    let vulkan = Vulkan::open(&bench.cl.device_text(CL_DEVICE_NAME))?;
    let copies = dispatch.buffers.iter().map(|buffer| vulkan.buffer(&bench.cl.read(buffer)));
    let (buffers, mappings): (Vec<_>, Vec<_>) = copies.collect::<Result<_>>()?;
    let commands = [vulkan.record(&compile(source)?, &buffers, dispatch)?];
    let (device, submits) = (&vulkan.device, [vk::SubmitInfo::default().command_buffers(&commands)]);
    let mut runs = 0;
    // SAFETY: the queue is idle after each run, and each mapping has its OpenCL buffer's size.
    unsafe {
        let queue = device.get_device_queue(vulkan.queue_family, 0);
        let fence = device.create_fence(&Default::default(), None)?;
        let run = || {
            device.queue_submit(queue, &submits, fence)?;
            // Polling is quickest, but a software device needs the core.
            while !vulkan.is_software && !device.get_fence_status(fence)? {}
            device.wait_for_fences(&[fence], true, u64::MAX)
        };
        bench.time(|| {
            runs += 1;
            device.reset_fences(&[fence]).expect("resetting a fence");
            seconds(|| run().expect("running the shader"))
        });
        for (buffer, mapping) in dispatch.buffers.iter().zip(mappings) {
            bench.cl.write(buffer, 0, slice::from_raw_parts(mapping, buffer.size()));
        }
    }
    Ok(runs)
}
