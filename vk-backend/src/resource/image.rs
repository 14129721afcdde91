//! Images, and texel views of buffers. Images are always in the general layout.

use ash::vk;
use locks::Mutex;

use super::buffer::Buffer;
use super::layout::{Extent, Layout};
use super::region::HostRegion;
use crate::adapter::capabilities::Kind;
use crate::adapter::memory_types::MemoryUsage;
use crate::device::Device;
use crate::device::heaps::Backing;
use crate::device::ticket::{Frontier, LastUse};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug)]
pub struct ImageDesc {
    pub view_type: vk::ImageViewType,
    pub format: vk::Format,
    pub texel_bytes: u64,
    /// Width, height, and depth or layers. Commands address layers by their third coordinate too.
    pub size: [u32; 3],
    /// Commands address mip levels as a stack of boxes that all have the first one's size. So level `n` starts where
    /// the third coordinate is `n * size[2]`.
    pub levels: u32,
}

pub struct Image {
    device: &'static Device,
    pub(crate) raw: vk::Image,
    /// Those that kernels have used: of all levels, or of one.
    views: Mutex<Vec<(Option<u8>, vk::ImageView)>>,
    pub(crate) desc: ImageDesc,
    backing: Option<Backing>,
    /// Where the host finds the first texel, if it reaches them.
    on_host: Option<HostRegion>,
    /// The commands that prepare the image. All others must follow them.
    pub ready: Frontier,
    pub(crate) last_use: LastUse,
}

const WHOLE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: vk::REMAINING_MIP_LEVELS,
    base_array_layer: 0,
    layer_count: vk::REMAINING_ARRAY_LAYERS,
};

impl ImageDesc {
    /// The size of a mip level in texels. An array has all of its layers at each.
    pub fn size_at(&self, level: u32) -> [u32; 3] {
        let [width, height, depth] = self.size.map(|side| (side >> level).max(1));
        [width, height, if self.view_type == vk::ImageViewType::TYPE_3D { depth } else { self.size[2] }]
    }

    /// Where a mip level starts, and its size.
    pub fn level(&self, level: u32) -> ([u64; 3], Extent) {
        let [width, height, depth] = self.size_at(level).map(u64::from);
        ([0, 0, u64::from(level * self.size[2])], Extent([width * self.texel_bytes, height, depth]))
    }

    /// A box of the image as Vulkan wants it, with layers apart from depth.
    pub(crate) fn locate(
        &self,
        origin: [u32; 3],
        size: [u32; 3],
    ) -> (vk::ImageSubresourceLayers, vk::Offset3D, vk::Extent3D) {
        let (level, third) = (origin[2] / self.size[2], (origin[2] % self.size[2], size[2]));
        let is_volume = self.view_type == vk::ImageViewType::TYPE_3D;
        let ((z, depth), (layer, layers)) = if is_volume { (third, (0, 1)) } else { ((0, 1), third) };
        (
            vk::ImageSubresourceLayers::default()
                .aspect_mask(WHOLE.aspect_mask)
                .mip_level(level)
                .base_array_layer(layer)
                .layer_count(layers),
            vk::Offset3D { x: origin[0] as i32, y: origin[1] as i32, z: z as i32 },
            vk::Extent3D { width: size[0], height: size[1], depth },
        )
    }

    /// With what the device can do with memory of `handle_type`, if that is not empty.
    fn create_info(
        &self,
        device: &Device,
        tiling: vk::ImageTiling,
        handle_type: vk::ExternalMemoryHandleTypeFlags,
    ) -> Result<(vk::ImageCreateInfo<'static>, vk::ExternalMemoryFeatureFlags)> {
        use vk::{FormatFeatureFlags as Features, ImageUsageFlags as Usage, ImageViewType as View};
        let by_tiling = device.adapter.format_features(self.format);
        let is_linear = tiling == vk::ImageTiling::LINEAR;
        let features = if is_linear { by_tiling.linear_tiling_features } else { by_tiling.optimal_tiling_features };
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
        let mut handle = vk::PhysicalDeviceExternalImageFormatInfo::default().handle_type(handle_type);
        let asked = vk::PhysicalDeviceImageFormatInfo2::default()
            .format(self.format)
            .ty(image_type)
            .tiling(tiling)
            .usage(usage);
        let asked = if handle_type.is_empty() { asked } else { asked.push_next(&mut handle) };
        let mut sharing = vk::ExternalImageFormatProperties::default();
        let answer = vk::ImageFormatProperties2::default();
        let mut answer = if handle_type.is_empty() { answer } else { answer.push_next(&mut sharing) };
        // SAFETY: the physical device belongs to the instance.
        unsafe {
            device.adapter.instance.raw.get_physical_device_image_format_properties2(
                device.adapter.raw,
                &asked,
                &mut answer,
            )
        }?;
        let limits = answer.image_format_properties;
        let bytes = self.size.iter().fold(self.texel_bytes, |bytes, &side| bytes.saturating_mul(side.into()));
        if bytes > limits.max_resource_size.min(device.adapter.capabilities.max_allocation_bytes) {
            return Err(Error::OutOfDeviceMemory);
        }
        let (layers, _, extent) = self.locate([0; 3], self.size);
        let most = limits.max_extent;
        if extent.width > most.width
            || extent.height > most.height
            || extent.depth > most.depth
            || layers.layer_count > limits.max_array_layers
            || self.levels > limits.max_mip_levels
        {
            return Err(Error::Unsupported(format!("the device has no images of {:?} texels", self.size)));
        }
        let info = vk::ImageCreateInfo::default()
            .image_type(image_type)
            .format(self.format)
            .extent(extent)
            .mip_levels(self.levels)
            .array_layers(layers.layer_count)
            .samples(vk::SampleCountFlags::TYPE_1)
            .tiling(tiling)
            .usage(usage);
        Ok((info, sharing.external_memory_properties.external_memory_features))
    }
}

impl Image {
    pub const WHOLE: vk::ImageSubresourceRange = WHOLE;

    /// An image that is not yet in the general layout, and the layout that it is in.
    pub(crate) fn unprepared(device: &'static Device, desc: ImageDesc) -> Result<(Self, vk::ImageLayout)> {
        let with =
            |tiling| desc.create_info(device, tiling, vk::ExternalMemoryHandleTypeFlags::empty()).map(|both| both.0);
        let optimal = with(vk::ImageTiling::OPTIMAL)?;
        // A software device is as fast on rows, and the host then copies without waking it.
        let wants_rows = device.adapter.identity.kind == Kind::Software
            && desc.levels == 1
            && device.adapter.capabilities.unified_memory
            && device.heaps.is_coherent(MemoryUsage::Device);
        let linear = wants_rows.then(|| with(vk::ImageTiling::LINEAR).ok()).flatten();
        let linear = linear.filter(|linear| linear.usage == optimal.usage);
        let info = linear.map_or(optimal, |linear| linear.initial_layout(vk::ImageLayout::PREINITIALIZED));
        let (mut image, needs) = Self::unbound(device, desc, &info)?;
        let piece = device.allocate(needs, MemoryUsage::Device, linear.is_some())?;
        let mapping = linear.and(piece.mapping).filter(|mapping| mapping.to_flush.is_none());
        // SAFETY: the piece was allocated for this image's requirements.
        image = unsafe { image.bind(piece.memory, piece.offset, piece.backing) }?;
        image.on_host = mapping.map(|mapping| HostRegion::within(mapping.address, needs.size, image.rows()));
        Ok((image, info.initial_layout))
    }

    /// An image at the start of the memory that `import` makes for sharing with another program. It owns that
    /// memory, and the caller sees to it that it gets the general layout.
    ///
    /// # Safety
    /// The memory meets the requirements that `import` is given.
    pub unsafe fn external<E: From<Error>>(
        device: &'static Device,
        desc: ImageDesc,
        handle_type: vk::ExternalMemoryHandleTypeFlags,
        tiling: vk::ImageTiling,
        import: impl FnOnce(
            vk::Image,
            vk::MemoryRequirements,
            vk::ExternalMemoryFeatureFlags,
        ) -> std::result::Result<vk::DeviceMemory, E>,
    ) -> std::result::Result<Self, E> {
        let (info, features) = desc.create_info(device, tiling, handle_type)?;
        let is_usable = info.usage.intersects(vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::STORAGE);
        if !is_usable || !features.contains(vk::ExternalMemoryFeatureFlags::IMPORTABLE) {
            return Err(Error::Vulkan(vk::Result::ERROR_FORMAT_NOT_SUPPORTED).into());
        }
        let mut external = vk::ExternalMemoryImageCreateInfo::default().handle_types(handle_type);
        let (image, needs) = Self::unbound(device, desc, &info.push_next(&mut external))?;
        let memory = import(image.raw, needs, features)?;
        // SAFETY: by the caller's promise.
        Ok(unsafe { image.bind(memory, 0, Backing::Whole(memory, None)) }?)
    }

    fn unbound(
        device: &'static Device,
        desc: ImageDesc,
        info: &vk::ImageCreateInfo,
    ) -> Result<(Self, vk::MemoryRequirements)> {
        // SAFETY: the device supports this combination, as `create_info` found.
        let raw = unsafe { device.raw.create_image(info, None) }?;
        let image = Self {
            device,
            raw,
            views: Mutex::default(),
            desc,
            backing: None,
            on_host: None,
            ready: Frontier::default(),
            last_use: LastUse::default(),
        };
        // SAFETY: the image is the device's.
        let needs = unsafe { device.raw.get_image_memory_requirements(raw) };
        if needs.size > device.adapter.capabilities.max_allocation_bytes {
            return Err(Error::OutOfDeviceMemory);
        }
        Ok((image, needs))
    }

    /// # Safety
    /// The image is unbound, and the memory meets its requirements.
    unsafe fn bind(mut self, memory: vk::DeviceMemory, offset: u64, backing: Backing) -> Result<Self> {
        self.backing = Some(backing);
        // SAFETY: by the caller's promise.
        unsafe { self.device.raw.bind_image_memory(self.raw, memory, offset) }?;
        Ok(self)
    }

    /// The layout of an image with linear tiling.
    fn rows(&self) -> Layout {
        let first = vk::ImageSubresource::default().aspect_mask(WHOLE.aspect_mask);
        // SAFETY: the image is the device's, and linear.
        let found = unsafe { self.device.raw.get_image_subresource_layout(self.raw, first) };
        let is_volume = self.desc.view_type == vk::ImageViewType::TYPE_3D;
        let slice_pitch = if is_volume { found.depth_pitch } else { found.array_pitch };
        Layout { offset: found.offset, row_pitch: found.row_pitch, slice_pitch }
    }

    /// Where the host finds the texels from `origin` on, whose first coordinate counts bytes.
    pub fn on_host(&self, origin: [u64; 3]) -> Option<HostRegion> {
        self.on_host.map(|first| first.moved(origin))
    }

    /// A view of one level, or of all. It is made when first needed, since lavapipe searches every kind of view that it
    /// has seen for each new one.
    pub(crate) fn view(&self, level: Option<u8>) -> Result<vk::ImageView> {
        let (mut views, level) = (self.views.lock(), level.filter(|_| self.desc.levels > 1));
        if let Some(&(_, view)) = views.iter().find(|(of, _)| *of == level) {
            return Ok(view);
        }
        let range = level.map_or(WHOLE, |level| WHOLE.base_mip_level(level.into()).level_count(1));
        let info =
            vk::ImageViewCreateInfo::default().image(self.raw).view_type(self.desc.view_type).format(self.desc.format);
        // SAFETY: the image is bound, and the view matches it.
        let view = unsafe { self.device.raw.create_image_view(&info.subresource_range(range), None) }?;
        views.push((level, view));
        Ok(view)
    }

    pub fn raw(&self) -> vk::Image {
        self.raw
    }

    /// Sets the name that Vulkan debuggers show. No other thread may be using the image.
    pub fn set_name(&self, name: &str) {
        self.device.name(self.raw, name);
    }

    /// The last commands that could have used the image.
    pub fn busy_until(&self) -> Frontier {
        self.device.busy_until(&self.last_use)
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        let (raw, views, backing) = (self.raw, std::mem::take(self.views.get_mut()), self.backing.take());
        // SAFETY: this runs once the last commands that could use the image have finished.
        self.device.destroy_after(self.busy_until(), move |device| unsafe {
            views.into_iter().for_each(|(_, view)| device.raw.destroy_image_view(view, None));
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
        let info = vk::BufferViewCreateInfo::default().buffer(buffer.raw()).format(format).offset(offset).range(bytes);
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
        self.device.destroy_after(self.device.busy_until(&self.last_use), destroy);
    }
}
