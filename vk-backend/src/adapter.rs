//! Finds the Vulkan devices. Listing them is cheap; [`crate::Device::open`] does the slow part.

use std::ffi::{CStr, CString};
use std::sync::Arc;

use ash::vk;
use os::fork::Process;

use crate::libraries::starting_drivers;
use crate::{Capabilities, Error, Identity, Quirks, Result};

/// The loader and the `VkInstance`. They stay until the process ends, since unloading a driver that has threads of
/// its own is not safe everywhere.
pub struct Instance {
    pub entry: &'static ash::Entry,
    pub raw: ash::Instance,
    pub(crate) names_objects: bool,
    process: Process,
}

/// A physical device.
#[derive(Clone)]
pub struct Adapter {
    pub instance: Arc<Instance>,
    pub raw: vk::PhysicalDevice,
    pub identity: Identity,
    /// What a device opened on this adapter enables. Lowering a field here takes the ability away from it.
    pub capabilities: Capabilities,
    pub quirks: Quirks,
    pub(crate) extensions: Vec<CString>,
}

/// Lists every physical device, real GPUs before software ones.
pub fn adapters() -> Result<Vec<Adapter>> {
    starting_drivers(list_adapters)
}

fn list_adapters() -> Result<Vec<Adapter>> {
    let instance = Arc::new(Instance::create()?);
    // SAFETY: the instance is live.
    let devices = unsafe { instance.raw.enumerate_physical_devices() }?;
    let mut adapters: Vec<_> = devices.into_iter().map(|raw| Adapter::new(&instance, raw)).collect::<Result<_>>()?;
    adapters.sort_by_key(|adapter| adapter.identity.kind);
    Ok(adapters)
}

impl Instance {
    fn create() -> Result<Self> {
        // SAFETY: the Vulkan loader's initialisers are sound to run, and the library is never unloaded.
        let entry = unsafe { ash::Entry::load() }
            .map_err(|error| Error::Unsupported(format!("the Vulkan loader (libvulkan1) did not load: {error}")))?;
        let entry: &'static ash::Entry = Box::leak(Box::new(entry));
        // SAFETY: the loader is live.
        let offered = unsafe { entry.enumerate_instance_extension_properties(None) }?;
        let debug_utils = ash::ext::debug_utils::NAME;
        let names_objects = offered.iter().any(|extension| extension.extension_name_as_c_str() == Ok(debug_utils));
        let extensions: Vec<_> = names_objects.then_some(debug_utils.as_ptr()).into_iter().collect();
        // Everything past 1.1 is used through its extension, so that old and new drivers take the same path.
        let application = vk::ApplicationInfo::default().engine_name(c"clvk-rs").api_version(vk::API_VERSION_1_1);
        let info =
            vk::InstanceCreateInfo::default().application_info(&application).enabled_extension_names(&extensions);
        // SAFETY: `info` and all that it points to outlive the call.
        let raw = unsafe { entry.create_instance(&info, None) }?;
        Ok(Self { entry, raw, names_objects, process: Process::current() })
    }
}

impl Adapter {
    fn new(instance: &Arc<Instance>, raw: vk::PhysicalDevice) -> Result<Self> {
        // SAFETY: `raw` came from this instance.
        let offered = unsafe { instance.raw.enumerate_device_extension_properties(raw) }?;
        let mut extensions: Vec<CString> =
            offered.iter().filter_map(|extension| extension.extension_name_as_c_str().ok()).map(Into::into).collect();
        // Lavapipe 25.0 lists this on any Linux. It is of use only where Android's library is there to describe a buffer.
        let hardware_buffers = ash::android::external_memory_android_hardware_buffer::NAME;
        // SAFETY: the library's initialisers are fit to run in any process.
        let has_android = || unsafe { libloading::Library::new("libnativewindow.so") }.is_ok();
        extensions.retain(|name| name.as_c_str() != hardware_buffers || has_android());
        let (identity, capabilities) = crate::capabilities::query(&instance.raw, raw, &extensions);
        let quirks = Quirks::default();
        let mut adapter = Self { instance: instance.clone(), raw, identity, capabilities, quirks, extensions };
        adapter.quirks = Quirks::of(&adapter);
        // A kernel that uses sub-groups runs as one row, so a row's limit holds for the whole group.
        let row = adapter.capabilities.limits.max_compute_work_group_size[0];
        adapter
            .capabilities
            .limit_work_group_size(adapter.quirks.max_work_group_size.map_or(row, |most| most.min(row)));
        Ok(adapter)
    }

    /// This adapter, on an instance of this process's own. A forked child cannot use its parent's, whose threads it
    /// lacks.
    pub(crate) fn for_this_process(&self) -> Result<Self> {
        if self.instance.process.is_current() {
            return Ok(self.clone());
        }
        let identify = |adapter: &Self| (adapter.identity.device_uuid, adapter.identity.driver_uuid);
        let same = list_adapters()?.into_iter().find(|adapter| identify(adapter) == identify(self));
        let gone = || Error::Unsupported("its Vulkan driver does not work in a forked process".into());
        same.map(|same| Self { instance: same.instance, raw: same.raw, ..self.clone() }).ok_or_else(gone)
    }

    /// What keeps this adapter from being used, in words. Empty for a usable one.
    pub fn lacks(&self) -> Vec<&'static str> {
        let floor = [
            (self.identity.api_version >= vk::API_VERSION_1_1, "Vulkan 1.1"),
            (self.capabilities.timeline_semaphores, "timeline semaphores"),
            (self.capabilities.queue_family.is_some(), "a compute queue"),
        ];
        floor.into_iter().filter(|(met, _)| !met).map(|(_, name)| name).collect()
    }

    pub fn has_extension(&self, name: &CStr) -> bool {
        self.extensions.iter().any(|offered| offered.as_c_str() == name)
    }

    /// What optimally tiled images and texel buffers of a format can do.
    pub fn format_features(&self, format: vk::Format) -> vk::FormatProperties {
        // SAFETY: the physical device belongs to the instance.
        unsafe { self.instance.raw.get_physical_device_format_properties(self.raw, format) }
    }
}
