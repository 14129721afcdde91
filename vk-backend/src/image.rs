//! Images, texel views of buffers, and samplers. Images are always in the general layout.

use std::collections::HashMap;

use ash::vk;
use gpu_allocator::MemoryLocation;
use parking_lot::Mutex;

use crate::device::LastUse;
use crate::memory::Backing;
use crate::{Access, Buffer, Device, Error, Result, Ticket};

#[derive(Clone, Copy, Debug)]
pub struct ImageDesc {
    pub view_type: vk::ImageViewType,
    pub format: vk::Format,
    pub texel_bytes: u64,
    /// Width, height, and depth or layers. Commands address layers by their third coordinate too.
    pub size: [u32; 3],
}

pub struct Image {
    device: &'static Device,
    pub(crate) raw: vk::Image,
    pub(crate) view: vk::ImageView,
    pub(crate) desc: ImageDesc,
    backing: Option<Backing>,
    pub(crate) last_use: LastUse,
}

const WHOLE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: vk::REMAINING_ARRAY_LAYERS,
};

impl ImageDesc {
    /// A box of the image as Vulkan wants it, with layers apart from depth.
    pub(crate) fn locate(
        &self,
        origin: [u32; 3],
        size: [u32; 3],
    ) -> (vk::ImageSubresourceLayers, vk::Offset3D, vk::Extent3D) {
        let third = (origin[2], size[2]);
        let is_volume = self.view_type == vk::ImageViewType::TYPE_3D;
        let ((z, depth), (layer, layers)) = if is_volume { (third, (0, 1)) } else { ((0, 1), third) };
        (
            vk::ImageSubresourceLayers::default()
                .aspect_mask(WHOLE.aspect_mask)
                .base_array_layer(layer)
                .layer_count(layers),
            vk::Offset3D { x: origin[0] as i32, y: origin[1] as i32, z: z as i32 },
            vk::Extent3D { width: size[0], height: size[1], depth },
        )
    }

    fn create_info(&self, device: &Device) -> Result<vk::ImageCreateInfo<'static>> {
        use vk::{FormatFeatureFlags as Features, ImageUsageFlags as Usage, ImageViewType as View};
        let features = device.adapter.format_features(self.format).optimal_tiling_features;
        let mut usage = Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        for (feature, allows) in [(Features::SAMPLED_IMAGE, Usage::SAMPLED), (Features::STORAGE_IMAGE, Usage::STORAGE)]
        {
            if features.contains(feature) {
                usage |= allows;
            }
        }
        let image_type = match self.view_type {
            View::TYPE_1D | View::TYPE_1D_ARRAY => vk::ImageType::TYPE_1D,
            View::TYPE_3D => vk::ImageType::TYPE_3D,
            _ => vk::ImageType::TYPE_2D,
        };
        let (instance, tiling) = (&device.adapter.instance.raw, vk::ImageTiling::OPTIMAL);
        // SAFETY: the physical device belongs to the instance.
        let limits = unsafe {
            let (adapter, flags) = (device.adapter.raw, vk::ImageCreateFlags::empty());
            instance.get_physical_device_image_format_properties(adapter, self.format, image_type, tiling, usage, flags)
        }?;
        let bytes = self.size.iter().fold(self.texel_bytes, |bytes, &side| bytes.saturating_mul(side.into()));
        if bytes > limits.max_resource_size.min(device.adapter.capabilities.max_allocation_bytes) {
            return Err(Error::OutOfDeviceMemory);
        }
        let (layers, _, extent) = self.locate([0; 3], self.size);
        Ok(vk::ImageCreateInfo::default()
            .image_type(image_type)
            .format(self.format)
            .extent(extent)
            .mip_levels(1)
            .array_layers(layers.layer_count)
            .samples(vk::SampleCountFlags::TYPE_1)
            .tiling(tiling)
            .usage(usage))
    }
}

impl Image {
    /// This records a command, so it cannot be called while recording.
    pub fn new(device: &'static Device, desc: ImageDesc) -> Result<Self> {
        // SAFETY: the device supports this combination, as `create_info` found.
        let raw = unsafe { device.raw.create_image(&desc.create_info(device)?, None) }?;
        let mut image =
            Self { device, raw, view: vk::ImageView::null(), desc, backing: None, last_use: LastUse::default() };
        // SAFETY: the image is the device's.
        let needs = unsafe { device.raw.get_image_memory_requirements(raw) };
        if needs.size > device.adapter.capabilities.max_allocation_bytes {
            return Err(Error::OutOfDeviceMemory);
        }
        let allocation = device.allocate(needs, MemoryLocation::GpuOnly, false)?;
        let view = vk::ImageViewCreateInfo::default().image(raw).view_type(desc.view_type).format(desc.format);
        // SAFETY: the piece was allocated for this image's requirements, and the view matches the image.
        unsafe {
            let (memory, offset) = (allocation.memory(), allocation.offset());
            image.backing = Some(Backing::Piece(allocation));
            device.raw.bind_image_memory(raw, memory, offset)?;
            image.view = device.raw.create_image_view(&view.subresource_range(WHOLE), None)?;
        }
        device.record(|recorder| {
            let (before, after, memory) = crate::hazards::Barrier::Full.scope();
            let barrier = vk::ImageMemoryBarrier::default()
                .src_access_mask(memory.src_access_mask)
                .dst_access_mask(memory.dst_access_mask)
                .new_layout(vk::ImageLayout::GENERAL)
                .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .image(raw)
                .subresource_range(WHOLE);
            recorder.keep(&[Access::image(&image, true)]);
            let flags = vk::DependencyFlags::empty();
            // SAFETY: the command buffer is recording, and the image is kept until it has finished.
            unsafe { device.raw.cmd_pipeline_barrier(recorder.raw(), before, after, flags, &[], &[], &[barrier]) };
            Ok(())
        })?;
        Ok(image)
    }

    /// The last commands that could have used the image.
    pub fn busy_until(&self) -> Ticket {
        self.last_use.busy_until(self.device)
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        let (raw, view, backing) = (self.raw, self.view, self.backing.take());
        // SAFETY: this runs once the last commands that could use the image have finished.
        self.device.destroy_after(self.busy_until(), move |device| unsafe {
            device.raw.destroy_image_view(view, None);
            device.raw.destroy_image(raw, None);
            if let Some(backing) = backing {
                backing.free(device);
            }
        });
    }
}

/// A range of a buffer, seen as texels. It is usable for as long as the buffer lives.
pub struct TexelView {
    device: &'static Device,
    pub(crate) raw: vk::BufferView,
    pub(crate) last_use: LastUse,
}

impl TexelView {
    /// `None` if Vulkan cannot start a view at this offset.
    pub fn new(buffer: &Buffer, format: vk::Format, offset: u64, bytes: u64) -> Result<Option<Self>> {
        let (device, offset) = (buffer.device(), buffer.start + offset);
        if !offset.is_multiple_of(device.adapter.capabilities.limits.min_texel_buffer_offset_alignment) {
            return Ok(None);
        }
        let info = vk::BufferViewCreateInfo::default().buffer(buffer.raw).format(format).offset(offset).range(bytes);
        // SAFETY: the buffer is bound, and was made with both texel usages.
        let raw = unsafe { device.raw.create_buffer_view(&info, None) }?;
        Ok(Some(Self { device, raw, last_use: LastUse::default() }))
    }
}

impl Drop for TexelView {
    fn drop(&mut self) {
        let raw = self.raw;
        // SAFETY: this runs once the last commands that could use the view have finished.
        let destroy = move |device: &Device| unsafe { device.raw.destroy_buffer_view(raw, None) };
        self.device.destroy_after(self.last_use.busy_until(self.device), destroy);
    }
}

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
