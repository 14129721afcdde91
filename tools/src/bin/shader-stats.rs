//! Prints what the first Vulkan driver says of compute shaders that it has compiled: one line for each statistic, with
//! the file, the name and the value between tabs.
//!
//! A shader may have push constants, device addresses, and storage buffers in descriptor set 0.

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result};
use ash::khr::pipeline_executable_properties as executables;
use ash::vk;
use clap::Parser;

const STORAGE_BUFFERS: u32 = 8;
const PUSH_CONSTANT_BYTES: u32 = 128;

#[derive(Parser)]
struct Arguments {
    /// Vulkan SPIR-V, with the entry point `main`.
    files: Vec<PathBuf>,
}

/// It lasts as long as the process, and so do the objects made on it.
struct Compiler {
    device: ash::Device,
    executables: executables::Device,
    layout: vk::PipelineLayout,
}

impl Compiler {
    fn open() -> Result<Self> {
        // SAFETY: each call takes handles from the calls before it, and the loader is never closed.
        unsafe {
            let entry = Box::leak(Box::new(ash::Entry::load()?));
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
            let info = vk::InstanceCreateInfo::default().application_info(&application);
            let instance = entry.create_instance(&info, None)?;
            let physical = *instance.enumerate_physical_devices()?.first().context("there is no Vulkan device")?;

            let mut version_1_1 = vk::PhysicalDeviceVulkan11Features::default();
            let mut version_1_2 = vk::PhysicalDeviceVulkan12Features::default();
            let mut statistics = vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default();
            let mut features = vk::PhysicalDeviceFeatures2::default()
                .push_next(&mut version_1_1)
                .push_next(&mut version_1_2)
                .push_next(&mut statistics);
            instance.get_physical_device_features2(physical, &mut features);
            // Bounds checks would count against the shaders that use descriptors.
            features.features.robust_buffer_access = vk::FALSE;
            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
            let extensions = [executables::NAME.as_ptr()];
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&extensions)
                .push_next(&mut features);
            let device = instance.create_device(physical, &info, None).context("the driver gives no statistics")?;

            let stage = vk::ShaderStageFlags::COMPUTE;
            let binding = vk::DescriptorSetLayoutBinding::default()
                .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
                .descriptor_count(1)
                .stage_flags(stage);
            let bindings: Vec<_> = (0..STORAGE_BUFFERS).map(|number| binding.binding(number)).collect();
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let sets = [device.create_descriptor_set_layout(&info, None)?];
            let ranges = [vk::PushConstantRange { stage_flags: stage, offset: 0, size: PUSH_CONSTANT_BYTES }];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&ranges);
            let layout = device.create_pipeline_layout(&info, None)?;
            Ok(Self { executables: executables::Device::new(&instance, &device), device, layout })
        }
    }

    /// Each statistic's name and value.
    fn statistics(&self, code: &[u32]) -> Result<Vec<(String, String)>> {
        use vk::PipelineExecutableStatisticFormatKHR as Format;
        // SAFETY: each call takes handles from the calls before it, and a statistic's format says which value it has.
        unsafe {
            let module = self.device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(module)
                .name(c"main");
            let info = vk::ComputePipelineCreateInfo::default()
                .flags(vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR)
                .stage(stage)
                .layout(self.layout);
            let created = self.device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            let info = vk::PipelineExecutableInfoKHR::default().pipeline(created.map_err(|(_, error)| error)?[0]);
            let mut rows = Vec::new();
            for statistic in self.executables.get_pipeline_executable_statistics(&info)? {
                let value = match statistic.format {
                    Format::BOOL32 => statistic.value.b32.to_string(),
                    Format::INT64 => statistic.value.i64.to_string(),
                    Format::FLOAT64 => statistic.value.f64.to_string(),
                    _ => statistic.value.u64.to_string(),
                };
                rows.push((statistic.name_as_c_str()?.to_string_lossy().into_owned(), value));
            }
            Ok(rows)
        }
    }
}

fn main() -> Result<()> {
    let (arguments, compiler) = (Arguments::parse(), Compiler::open()?);
    for path in &arguments.files {
        let measure = || compiler.statistics(&ash::util::read_spv(&mut File::open(path)?)?);
        for (name, value) in measure().with_context(|| path.display().to_string())? {
            println!("{}\t{name}\t{value}", path.display());
        }
    }
    Ok(())
}
