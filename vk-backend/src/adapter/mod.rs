//! Finds the Vulkan devices. Listing them is cheap; opening one is the slow part.

pub mod capabilities;
mod extensions;
pub(crate) mod features;
mod hardware;
pub mod libraries;
pub mod loader_log;
pub mod memory_types;
pub mod profile;
pub mod queues;
pub mod quirks;
mod shader_fma;
mod target;

use std::ffi::CStr;
use std::sync::{Arc, OnceLock};

use ash::{ext, khr, vk};
use os::fork::Process;

use self::capabilities::{Capabilities, Identity};
use self::extensions::{Extensions, NEWEST_VERSION};
use self::libraries::starting_drivers;
use self::quirks::Quirks;
use crate::error::{Error, Result};

/// The loader and the `VkInstance`. They stay until the process ends, since unloading a driver that has threads of
/// its own is not safe everywhere.
pub struct Instance {
    pub entry: &'static ash::Entry,
    pub raw: ash::Instance,
    pub(crate) names_objects: bool,
    version: u32,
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
    extensions: Extensions,
    nvidia_facts: OnceLock<Option<hardware::NvidiaFacts>>,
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
        let entry = os::places::open_first(os::places::NAMES.vulkan, |name| unsafe { ash::Entry::load_from(name) })
            .map_err(|error| Error::Unsupported(format!("the Vulkan loader did not load: {error}")))?;
        let entry: &'static ash::Entry = Box::leak(Box::new(entry));
        // SAFETY: the loader is live.
        let offered = unsafe { entry.enumerate_instance_extension_properties(None) }?;
        let offers = |name| offered.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name));
        let names_objects = offers(ext::debug_utils::NAME);
        // Without this, the loader hides the drivers that are layered over another API, such as MoltenVK.
        let flags = match offers(khr::portability_enumeration::NAME) {
            true => vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR,
            false => vk::InstanceCreateFlags::empty(),
        };
        let wanted = [ext::debug_utils::NAME, khr::portability_enumeration::NAME];
        let extensions: Vec<_> = wanted.into_iter().filter(|name| offers(name)).map(CStr::as_ptr).collect();
        // SAFETY: the loader is live.
        let newest = unsafe { entry.try_enumerate_instance_version() }?.unwrap_or(vk::API_VERSION_1_0);
        let version = newest.clamp(vk::API_VERSION_1_1, NEWEST_VERSION);
        let application = vk::ApplicationInfo::default().engine_name(c"clvk-rs").api_version(version);
        let info = vk::InstanceCreateInfo::default()
            .flags(flags)
            .application_info(&application)
            .enabled_extension_names(&extensions);
        let mut listener = loader_log::listener();
        let info = if names_objects { info.push_next(&mut listener) } else { info };
        // SAFETY: `info` and all that it points to outlive the call.
        let raw = unsafe { entry.create_instance(&info, None) }?;
        Ok(Self { entry, raw, names_objects, version, process: Process::current() })
    }
}

impl Adapter {
    fn new(instance: &Arc<Instance>, raw: vk::PhysicalDevice) -> Result<Self> {
        let extensions = Extensions::of(&instance.raw, instance.version, raw)?;
        let (identity, capabilities) = capabilities::query(&instance.raw, raw, &extensions);
        let quirks = Quirks::default();
        let mut adapter = Self {
            instance: instance.clone(),
            raw,
            identity,
            capabilities,
            quirks,
            extensions,
            nvidia_facts: OnceLock::new(),
        };
        adapter.quirks = Quirks::of(&adapter);
        adapter.capabilities.shared_pointers = adapter.quirks.shared_pointers;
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
            (self.capabilities.queues.compute_family.is_some(), "a compute queue"),
        ];
        floor.into_iter().filter(|(met, _)| !met).map(|(_, name)| name).collect()
    }

    /// Whether the device has the extension, or a version of Vulkan that includes it.
    pub fn has_extension(&self, name: &CStr) -> bool {
        self.extensions.has(name)
    }

    pub(crate) fn has_in_core(&self, extension: &CStr) -> bool {
        self.extensions.is_core(extension)
    }

    pub fn memory_properties(&self) -> vk::PhysicalDeviceMemoryProperties {
        // SAFETY: the physical device belongs to the instance.
        unsafe { self.instance.raw.get_physical_device_memory_properties(self.raw) }
    }

    /// What optimally tiled images and texel buffers of a format can do.
    pub fn format_features(&self, format: vk::Format) -> vk::FormatProperties {
        // SAFETY: the physical device belongs to the instance.
        unsafe { self.instance.raw.get_physical_device_format_properties(self.raw, format) }
    }
}
