//! A Vulkan instance and device of the program's own, and the memory and semaphores that it shares.

use std::cell::RefCell;
use std::ffi::c_int;
use std::ffi::{CStr, c_void};

use anyhow::{Context, Result};
use ash::{ext, khr, vk};

pub const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;

pub const WHOLE_IMAGE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

const OPAQUE_FD: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
const HOST: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;

/// Where a buffer's or an image's memory comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Backing {
    Device,
    /// Device memory for [`Gpu::export_memory`].
    Exported,
    /// Memory that the host reads quickly, for [`Gpu::map`].
    Mapped,
    /// The program's own memory, in whole pages.
    Host(*mut c_void),
}

impl Backing {
    fn handle_types(self) -> vk::ExternalMemoryHandleTypeFlags {
        match self {
            Self::Exported => OPAQUE_FD,
            Self::Host(_) => HOST,
            Self::Device | Self::Mapped => vk::ExternalMemoryHandleTypeFlags::empty(),
        }
    }
}

type Destructor = Box<dyn FnOnce(&ash::Device)>;

/// Owns every object that is made through it, until it is dropped.
pub struct Gpu {
    _entry: ash::Entry,
    instance: ash::Instance,
    physical: vk::PhysicalDevice,
    pub device: ash::Device,
    pub family: u32,
    queue: vk::Queue,
    pool: vk::CommandPool,
    destructors: RefCell<Vec<Destructor>>,
}

impl Gpu {
    /// Memory can be shared only within one physical device, which both APIs know by its UUID.
    pub fn open(uuid: &[u8]) -> Result<Self> {
        // SAFETY: each handle comes from the call before, and only extensions that the device lists are enabled.
        unsafe {
            let entry = ash::Entry::load()?;
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1);
            let instance =
                entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
            let matches = |&physical: &vk::PhysicalDevice| {
                let mut id = vk::PhysicalDeviceIDProperties::default();
                instance.get_physical_device_properties2(
                    physical,
                    &mut vk::PhysicalDeviceProperties2::default().push_next(&mut id),
                );
                id.device_uuid == uuid
            };
            let physical = instance.enumerate_physical_devices()?.into_iter().find(matches);
            let physical = physical.context("no Vulkan device has the OpenCL device's UUID")?;
            let families = instance.get_physical_device_queue_family_properties(physical);
            let family = families.iter().position(|family| family.queue_flags.contains(vk::QueueFlags::GRAPHICS));
            let family = family.context("the Vulkan device has no graphics queue")? as u32;

            let offered = instance.enumerate_device_extension_properties(physical)?;
            let is_offered =
                |name: &&CStr| offered.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name));
            let wanted = [
                khr::external_memory_fd::NAME,
                khr::external_semaphore_fd::NAME,
                ext::external_memory_host::NAME,
                khr::portability_subset::NAME,
            ];
            let extensions: Vec<_> = wanted.into_iter().filter(is_offered).map(CStr::as_ptr).collect();
            let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
            let device = instance.create_device(physical, &info, None)?;
            let queue = device.get_device_queue(family, 0);
            let pool =
                device.create_command_pool(&vk::CommandPoolCreateInfo::default().queue_family_index(family), None)?;
            let gpu = Self {
                _entry: entry,
                instance,
                physical,
                device,
                family,
                queue,
                pool,
                destructors: RefCell::default(),
            };
            gpu.own(pool, ash::Device::destroy_command_pool);
            Ok(gpu)
        }
    }

    /// # Safety
    /// `object` belongs to this device, and nothing else destroys it.
    pub unsafe fn own<T: Copy + 'static>(
        &self,
        object: T,
        destroy: unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks>),
    ) -> T {
        // SAFETY: destructors run once the device is idle.
        self.destructors.borrow_mut().push(Box::new(move |device| unsafe { destroy(device, object, None) }));
        object
    }

    /// A square image with optimal tiling.
    pub fn image(
        &self,
        size: u32,
        usage: vk::ImageUsageFlags,
        backing: Backing,
    ) -> Result<(vk::Image, vk::DeviceMemory)> {
        let mut external = vk::ExternalMemoryImageCreateInfo::default().handle_types(backing.handle_types());
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(FORMAT)
            .extent(vk::Extent3D { width: size, height: size, depth: 1 })
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(usage);
        let info = if backing == Backing::Exported { info.push_next(&mut external) } else { info };
        // SAFETY: the memory is allocated for this image's requirements.
        unsafe {
            let image = self.own(self.device.create_image(&info, None)?, ash::Device::destroy_image);
            let memory = self.allocate(self.device.get_image_memory_requirements(image), backing)?;
            self.device.bind_image_memory(image, memory, 0)?;
            Ok((image, memory))
        }
    }

    /// A buffer that can be copied to and from.
    pub fn buffer(&self, bytes: u64, backing: Backing) -> Result<(vk::Buffer, vk::DeviceMemory)> {
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(backing.handle_types());
        let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default().size(bytes).usage(usage).push_next(&mut external);
        // SAFETY: the memory is allocated for this buffer's requirements.
        unsafe {
            let buffer = self.own(self.device.create_buffer(&info, None)?, ash::Device::destroy_buffer);
            let memory = self.allocate(self.device.get_buffer_memory_requirements(buffer), backing)?;
            self.device.bind_buffer_memory(buffer, memory, 0)?;
            Ok((buffer, memory))
        }
    }

    fn allocate(&self, mut needs: vk::MemoryRequirements, backing: Backing) -> Result<vk::DeviceMemory> {
        use vk::MemoryPropertyFlags as Flags;
        let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(OPAQUE_FD);
        let mut import = vk::ImportMemoryHostPointerInfoEXT::default().handle_type(HOST);
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size);
        // SAFETY: a host pointer leads to whole pages that outlive the device, as `Backing::Host` asks.
        unsafe {
            let (info, flags) = match backing {
                Backing::Device => (info, Flags::DEVICE_LOCAL),
                Backing::Exported => (info.push_next(&mut export), Flags::DEVICE_LOCAL),
                Backing::Mapped => (info, Flags::HOST_COHERENT | Flags::HOST_CACHED),
                Backing::Host(pointer) => {
                    let mut properties = vk::MemoryHostPointerPropertiesEXT::default();
                    let functions = ext::external_memory_host::Device::new(&self.instance, &self.device);
                    let ask = functions.fp().get_memory_host_pointer_properties_ext;
                    ask(self.device.handle(), HOST, pointer, &mut properties).result()?;
                    needs.memory_type_bits &= properties.memory_type_bits;
                    import.p_host_pointer = pointer;
                    (info.push_next(&mut import), Flags::HOST_COHERENT)
                }
            };
            let types = self.instance.get_physical_device_memory_properties(self.physical).memory_types;
            let fits = |&index: &u32| {
                needs.memory_type_bits >> index & 1 != 0 && types[index as usize].property_flags.contains(flags)
            };
            let index = (0..32).find(fits).with_context(|| format!("no memory type is {flags:?}"))?;
            Ok(self.own(self.device.allocate_memory(&info.memory_type_index(index), None)?, ash::Device::free_memory))
        }
    }

    /// The pointer is valid for as long as `self`.
    pub fn map(&self, memory: vk::DeviceMemory) -> Result<*mut c_void> {
        // SAFETY: the memory is one that `allocate` made.
        Ok(unsafe { self.device.map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty()) }?)
    }

    /// The caller owns the descriptor, until it is imported.
    pub fn export_memory(&self, memory: vk::DeviceMemory) -> Result<c_int> {
        let info = vk::MemoryGetFdInfoKHR::default().memory(memory).handle_type(OPAQUE_FD);
        // SAFETY: the memory is one that `allocate` made.
        Ok(unsafe { khr::external_memory_fd::Device::new(&self.instance, &self.device).get_memory_fd(&info) }?)
    }

    pub fn shares_semaphores(&self, handle_type: vk::ExternalSemaphoreHandleTypeFlags) -> bool {
        let info = vk::PhysicalDeviceExternalSemaphoreInfo::default().handle_type(handle_type);
        let mut properties = vk::ExternalSemaphoreProperties::default();
        // SAFETY: the physical device is this instance's.
        unsafe {
            self.instance.get_physical_device_external_semaphore_properties(self.physical, &info, &mut properties)
        };
        let both = vk::ExternalSemaphoreFeatureFlags::EXPORTABLE | vk::ExternalSemaphoreFeatureFlags::IMPORTABLE;
        properties.external_semaphore_features.contains(both)
    }

    /// A binary semaphore that can be exported as `handle_type`.
    pub fn semaphore(&self, handle_type: vk::ExternalSemaphoreHandleTypeFlags) -> Result<vk::Semaphore> {
        let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(handle_type);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut export);
        // SAFETY: the semaphore is new.
        Ok(unsafe { self.own(self.device.create_semaphore(&info, None)?, ash::Device::destroy_semaphore) })
    }

    pub fn export_semaphore(
        &self,
        semaphore: vk::Semaphore,
        handle_type: vk::ExternalSemaphoreHandleTypeFlags,
    ) -> Result<c_int> {
        let info = vk::SemaphoreGetFdInfoKHR::default().semaphore(semaphore).handle_type(handle_type);
        // SAFETY: the semaphore is one that `semaphore` made.
        Ok(unsafe { khr::external_semaphore_fd::Device::new(&self.instance, &self.device).get_semaphore_fd(&info) }?)
    }

    /// Gives the semaphore the state of a sync file, for its next wait.
    pub fn import_sync_fd(&self, semaphore: vk::Semaphore, fd: c_int) -> Result<()> {
        let info = vk::ImportSemaphoreFdInfoKHR::default()
            .semaphore(semaphore)
            .flags(vk::SemaphoreImportFlags::TEMPORARY)
            .handle_type(vk::ExternalSemaphoreHandleTypeFlags::SYNC_FD)
            .fd(fd);
        // SAFETY: the semaphore is one that `semaphore` made.
        Ok(unsafe { khr::external_semaphore_fd::Device::new(&self.instance, &self.device).import_semaphore_fd(&info) }?)
    }

    pub fn record(&self, commands: impl FnOnce(vk::CommandBuffer)) -> Result<vk::CommandBuffer> {
        let info = vk::CommandBufferAllocateInfo::default().command_pool(self.pool).command_buffer_count(1);
        // SAFETY: the command buffer is new, and is freed with its pool.
        unsafe {
            let buffer = self.device.allocate_command_buffers(&info)?[0];
            self.device.begin_command_buffer(buffer, &vk::CommandBufferBeginInfo::default())?;
            commands(buffer);
            self.device.end_command_buffer(buffer)?;
            Ok(buffer)
        }
    }

    pub fn submit(
        &self,
        commands: vk::CommandBuffer,
        wait: Option<vk::Semaphore>,
        signal: Option<vk::Semaphore>,
        fence: vk::Fence,
    ) -> Result<()> {
        let (commands, stage) = ([commands], wait.map(|_| vk::PipelineStageFlags::ALL_COMMANDS));
        let info = vk::SubmitInfo::default()
            .wait_semaphores(wait.as_slice())
            .wait_dst_stage_mask(stage.as_slice())
            .command_buffers(&commands)
            .signal_semaphores(signal.as_slice());
        // SAFETY: the objects are this device's, and `Gpu` is not shared between threads.
        Ok(unsafe { self.device.queue_submit(self.queue, &[info], fence) }?)
    }

    pub fn wait_idle(&self) -> Result<()> {
        // SAFETY: `Gpu` is not shared between threads.
        Ok(unsafe { self.device.queue_wait_idle(self.queue) }?)
    }

    /// Orders everything before with everything after, reads by the host included.
    pub fn barrier(&self, commands: vk::CommandBuffer) {
        let later = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE | vk::AccessFlags::HOST_READ;
        let barrier =
            vk::MemoryBarrier::default().src_access_mask(vk::AccessFlags::MEMORY_WRITE).dst_access_mask(later);
        let (all, none) = (vk::PipelineStageFlags::ALL_COMMANDS, vk::DependencyFlags::empty());
        // SAFETY: `record` gave the command buffer.
        unsafe {
            self.device.cmd_pipeline_barrier(
                commands,
                all,
                all | vk::PipelineStageFlags::HOST,
                none,
                &[barrier],
                &[],
                &[],
            )
        };
    }

    /// Moves an image from one queue family to another, and from `layout` to the general layout, which is the one in
    /// which OpenCL takes images and gives them back.
    pub fn transfer(
        &self,
        commands: vk::CommandBuffer,
        image: vk::Image,
        layout: vk::ImageLayout,
        [from, to]: [u32; 2],
    ) {
        let barrier = vk::ImageMemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
            .old_layout(layout)
            .new_layout(vk::ImageLayout::GENERAL)
            .src_queue_family_index(from)
            .dst_queue_family_index(to)
            .image(image)
            .subresource_range(WHOLE_IMAGE);
        let all = vk::PipelineStageFlags::ALL_COMMANDS;
        // SAFETY: `record` gave the command buffer.
        unsafe {
            self.device.cmd_pipeline_barrier(commands, all, all, vk::DependencyFlags::empty(), &[], &[], &[barrier])
        };
    }
}

/// The region that copies a whole square image to or from a tightly packed buffer.
pub fn whole_copy(size: u32) -> [vk::BufferImageCopy; 1] {
    let layers = vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR).layer_count(1);
    [vk::BufferImageCopy::default().image_subresource(layers).image_extent(vk::Extent3D {
        width: size,
        height: size,
        depth: 1,
    })]
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // SAFETY: once the device is idle nothing uses its objects.
        unsafe {
            let _ = self.device.device_wait_idle();
            self.destructors.take().into_iter().rev().for_each(|destroy| destroy(&self.device));
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}
