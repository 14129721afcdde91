//! An ordinary graphics pipeline that samples a texture into an off-screen target. Nothing here knows of OpenCL.

use anyhow::Result;
use ash::{Device, vk};
use naga::back::spv;
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::gpu::{Backing, FORMAT, Gpu, WHOLE_IMAGE, whole_copy};

pub struct Screen {
    size: u32,
    target: vk::Image,
    pass: vk::RenderPass,
    framebuffer: vk::Framebuffer,
    layout: vk::PipelineLayout,
    pipeline: vk::Pipeline,
    set: vk::DescriptorSet,
}

impl Screen {
    pub fn new(gpu: &Gpu, texture: vk::Image, size: u32) -> Result<Self> {
        let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC;
        let (target, _) = gpu.image(size, usage, Backing::Device)?;
        let pass = render_pass(gpu)?;
        let (set_layout, set) = descriptors(gpu, view(gpu, texture)?)?;
        let (attachments, set_layouts) = ([view(gpu, target)?], [set_layout]);
        let framebuffer = vk::FramebufferCreateInfo::default().render_pass(pass).attachments(&attachments);
        let framebuffer = framebuffer.width(size).height(size).layers(1);
        let layout = vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts);
        // SAFETY: the objects are new, and made from this device's.
        let (framebuffer, layout) = unsafe {
            (
                gpu.own(gpu.device.create_framebuffer(&framebuffer, None)?, Device::destroy_framebuffer),
                gpu.own(gpu.device.create_pipeline_layout(&layout, None)?, Device::destroy_pipeline_layout),
            )
        };
        Ok(Self { size, target, pass, framebuffer, layout, pipeline: pipeline(gpu, pass, layout, size)?, set })
    }

    /// Records the drawing, and a copy of its result to `readback`.
    pub fn draw(&self, gpu: &Gpu, commands: vk::CommandBuffer, readback: Option<vk::Buffer>) {
        let (device, graphics) = (&gpu.device, vk::PipelineBindPoint::GRAPHICS);
        let begin = vk::RenderPassBeginInfo::default().render_pass(self.pass).framebuffer(self.framebuffer);
        gpu.transfer(commands, self.target, vk::ImageLayout::UNDEFINED, [gpu.family; 2]);
        // SAFETY: the command buffer is recording, and the objects live as long as the device.
        unsafe {
            device.cmd_begin_render_pass(commands, &begin.render_area(area(self.size)), vk::SubpassContents::INLINE);
            device.cmd_bind_pipeline(commands, graphics, self.pipeline);
            device.cmd_bind_descriptor_sets(commands, graphics, self.layout, 0, &[self.set], &[]);
            device.cmd_draw(commands, 3, 1, 0, 0);
            device.cmd_end_render_pass(commands);
            gpu.barrier(commands);
            if let Some(readback) = readback {
                device.cmd_copy_image_to_buffer(
                    commands,
                    self.target,
                    vk::ImageLayout::GENERAL,
                    readback,
                    &whole_copy(self.size),
                );
            }
        }
        gpu.barrier(commands);
    }
}

fn area(size: u32) -> vk::Rect2D {
    vk::Extent2D { width: size, height: size }.into()
}

fn view(gpu: &Gpu, image: vk::Image) -> Result<vk::ImageView> {
    let info = vk::ImageViewCreateInfo::default().image(image).view_type(vk::ImageViewType::TYPE_2D);
    let info = info.format(FORMAT).subresource_range(WHOLE_IMAGE);
    // SAFETY: the image is this device's, and the view is new.
    Ok(unsafe { gpu.own(gpu.device.create_image_view(&info, None)?, Device::destroy_image_view) })
}

fn render_pass(gpu: &Gpu) -> Result<vk::RenderPass> {
    let attachments = [vk::AttachmentDescription::default()
        .format(FORMAT)
        .samples(vk::SampleCountFlags::TYPE_1)
        .load_op(vk::AttachmentLoadOp::DONT_CARE)
        .initial_layout(vk::ImageLayout::GENERAL)
        .final_layout(vk::ImageLayout::GENERAL)];
    let colors = [vk::AttachmentReference { attachment: 0, layout: vk::ImageLayout::GENERAL }];
    let subpasses = [vk::SubpassDescription::default().color_attachments(&colors)];
    let info = vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses);
    // SAFETY: the pass is new.
    Ok(unsafe { gpu.own(gpu.device.create_render_pass(&info, None)?, Device::destroy_render_pass) })
}

fn descriptors(gpu: &Gpu, texture: vk::ImageView) -> Result<(vk::DescriptorSetLayout, vk::DescriptorSet)> {
    let device = &gpu.device;
    let types = [(0, vk::DescriptorType::SAMPLED_IMAGE), (1, vk::DescriptorType::SAMPLER)];
    let bindings = types.map(|(index, ty)| {
        let binding = vk::DescriptorSetLayoutBinding::default().binding(index).descriptor_type(ty);
        binding.descriptor_count(1).stage_flags(vk::ShaderStageFlags::FRAGMENT)
    });
    let sizes = types.map(|(_, ty)| vk::DescriptorPoolSize { ty, descriptor_count: 1 });
    // SAFETY: the objects are new, and the pool has room for the one set.
    unsafe {
        let layout = device
            .create_descriptor_set_layout(&vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings), None)?;
        let layouts = [gpu.own(layout, Device::destroy_descriptor_set_layout)];
        let pool = device
            .create_descriptor_pool(&vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes), None)?;
        let allocation =
            vk::DescriptorSetAllocateInfo::default().descriptor_pool(gpu.own(pool, Device::destroy_descriptor_pool));
        let set = device.allocate_descriptor_sets(&allocation.set_layouts(&layouts))?[0];
        let sampler = gpu.own(device.create_sampler(&vk::SamplerCreateInfo::default(), None)?, Device::destroy_sampler);
        let image = [vk::DescriptorImageInfo { sampler, image_view: texture, image_layout: vk::ImageLayout::GENERAL }];
        let write = |(index, ty)| {
            vk::WriteDescriptorSet::default().dst_set(set).dst_binding(index).descriptor_type(ty).image_info(&image)
        };
        device.update_descriptor_sets(&types.map(write), &[]);
        Ok((layout, set))
    }
}

fn shaders() -> Result<Vec<u32>> {
    let module = naga::front::wgsl::parse_str(include_str!("screen.wgsl"))?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module)?;
    Ok(spv::write_vec(&module, &info, &spv::Options::default(), None)?)
}

fn pipeline(gpu: &Gpu, pass: vk::RenderPass, layout: vk::PipelineLayout, size: u32) -> Result<vk::Pipeline> {
    let code = shaders()?;
    // SAFETY: naga has validated the shaders.
    let module = unsafe {
        gpu.own(
            gpu.device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None)?,
            Device::destroy_shader_module,
        )
    };
    let stages = [(vk::ShaderStageFlags::VERTEX, c"vertex"), (vk::ShaderStageFlags::FRAGMENT, c"fragment")]
        .map(|(stage, name)| vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(name));
    let input = vk::PipelineVertexInputStateCreateInfo::default();
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(vk::PrimitiveTopology::TRIANGLE_LIST);
    let (viewports, scissors) =
        ([vk::Viewport::default().width(size as f32).height(size as f32).max_depth(1.0)], [area(size)]);
    let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
    let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let multisample =
        vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let writes = [vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA)];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&writes);
    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .vertex_input_state(&input)
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .rasterization_state(&rasterization)
        .multisample_state(&multisample)
        .color_blend_state(&blend)
        .layout(layout)
        .render_pass(pass);
    // SAFETY: the pipeline is new, and made from this device's objects.
    unsafe {
        let pipelines = gpu.device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None);
        Ok(gpu.own(pipelines.map_err(|(_, error)| error)?[0], Device::destroy_pipeline))
    }
}
