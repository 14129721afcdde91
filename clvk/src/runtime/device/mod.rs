//! An OpenCL device: a Vulkan adapter, and what follows from its capabilities for the compiler and the application.

pub mod extensions;
pub mod platform;
mod probes;

use std::sync::OnceLock;

use opencl_sys::*;
use vk_backend::{Adapter, Capabilities, Faults, Kind};

use self::extensions::Named;
pub use self::probes::FloatSource;
use crate::error::{Result, error};
use crate::frontend::Environment;
use crate::object::{ApiObject, Object, Ref};
use crate::runtime::process::{exit, fork};
use crate::{settings, trace};

/// Devices last as long as the process.
pub type DeviceRef = &'static Object<Device>;

/// Which devices hold a memory object's contents is kept in one 64-bit mask.
pub const MAX_DEVICES: usize = 64;

/// The room for one launch's `printf` output.
pub const PRINTF_BYTES: u64 = 1 << 20;

pub struct Device {
    /// The device's place in the platform's list.
    pub index: usize,
    pub adapter: Adapter,
    pub extensions: Vec<Named>,
    /// The optional OpenCL C features, such as `__opencl_c_images`.
    pub c_features: Vec<Named>,
    /// Made on first use, since it may take probes, which open the Vulkan device.
    environment: OnceLock<(Environment, FloatSource)>,
    gpu: OnceLock<Result<&'static vk_backend::Device>>,
}

impl ApiObject for Device {
    const INVALID: cl_int = CL_INVALID_DEVICE;
    const NAME: &'static str = "device";
}

impl Device {
    pub(super) fn new(index: usize, mut adapter: Adapter) -> Ref<Self> {
        if let Some(profile) = settings::get().profile {
            profile.restrict(&mut adapter);
        }
        restrict(&mut adapter.capabilities);
        let (extensions, c_features) = (extensions::of_device(&adapter), extensions::c_features(&adapter));
        Object::new(Self { index, adapter, extensions, c_features, environment: OnceLock::new(), gpu: OnceLock::new() })
    }

    /// The device as the compiler sees it.
    pub fn environment(&self) -> &Environment {
        &self.environment.get_or_init(|| self.describe()).0
    }

    pub fn float_source(&self) -> FloatSource {
        self.environment.get_or_init(|| self.describe()).1
    }

    fn describe(&self) -> (Environment, FloatSource) {
        let names = |list: &[Named]| list.iter().map(|named| named.name.to_owned()).collect();
        let (target, float_source) = probes::target(self);
        let environment = Environment {
            target,
            extensions: names(&self.extensions),
            features: names(&self.c_features),
            embedded_profile: self.is_embedded(),
            exact_divide_sqrt: true,
            max_global_variable_size: 1 << 20,
        };
        (environment, float_source)
    }

    pub fn is_embedded(&self) -> bool {
        extensions::is_embedded(&self.adapter)
    }

    /// Opens the Vulkan device, the first time that it is called.
    pub fn gpu(&self) -> Result<&'static vk_backend::Device> {
        self.gpu.get_or_init(|| self.open()).clone()
    }

    pub fn gpu_if_open(&self) -> Option<&'static vk_backend::Device> {
        self.gpu.get()?.as_ref().ok().copied()
    }

    fn open(&self) -> Result<&'static vk_backend::Device> {
        let settings = settings::get();
        let faults = Faults {
            memory_limit: settings.memory_limit.map(|mebibytes| u64::from(mebibytes) << 20),
            lose_at_dispatch: settings.lose_device.map(u64::from),
        };
        let gpu = vk_backend::Device::open(&self.adapter, faults)
            .map_err(|cause| error!(CL_DEVICE_NOT_AVAILABLE, "{} did not open: {cause}", self.name()))?;
        fork::note_opened_device();
        exit::prepare();
        if trace::is_on() {
            trace::name_device(self.index, self.name());
            gpu.on_submit.get_or_init(|| |times| trace::on_thread("submit", "vkQueueSubmit", times));
        }
        Ok(gpu)
    }

    pub fn name(&self) -> &str {
        &self.adapter.identity.name
    }

    pub fn capabilities(&self) -> &Capabilities {
        &self.adapter.capabilities
    }

    /// Whether the device has the extension or the OpenCL C feature of this name.
    pub fn has(&self, name: &str) -> bool {
        self.extensions.iter().chain(&self.c_features).any(|named| named.name == name)
    }

    pub fn device_type(&self) -> cl_device_type {
        let is_cpu = self.adapter.identity.kind == Kind::Software && !settings::get().as_gpu;
        if is_cpu { CL_DEVICE_TYPE_CPU } else { CL_DEVICE_TYPE_GPU }
    }

    /// The alignment of buffers and sub-buffers, in bytes: enough for a `long16`, and for an image over the buffer.
    pub fn base_alignment(&self) -> u64 {
        self.capabilities().limits.min_texel_buffer_offset_alignment.max(128)
    }

    pub fn max_allocation(&self) -> u64 {
        // Whole pages, so that rounding a size up never takes it past Vulkan's limit.
        self.capabilities().max_allocation_bytes.min(isize::MAX as u64) & !0xffff
    }

    pub fn svm_capabilities(&self) -> cl_device_svm_capabilities {
        let can_import = self.capabilities().host_import_alignment.is_some();
        // A software device's addresses are taken on the host by the memory itself, so only imports can be shared.
        let can_share = self.capabilities().device_addresses
            && self.adapter.quirks.mappable_addresses
            && (can_import || self.adapter.identity.kind != Kind::Software);
        if !can_share || cfg!(not(target_pointer_width = "64")) {
            return 0;
        }
        CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | if can_import { CL_DEVICE_SVM_FINE_GRAIN_BUFFER } else { 0 }
    }
}

/// Takes away what the settings switch off, before anything is derived from it.
fn restrict(capabilities: &mut Capabilities) {
    let settings = settings::get();
    // The builtins of each float width work on its bits.
    capabilities.float16 &= capabilities.int16;
    capabilities.float64 &= capabilities.int64 && settings.fp64;
    capabilities.unified_memory &= !settings.discrete;
    capabilities.device_addresses &= settings.buffers == settings::Buffers::Addresses;
    if !capabilities.device_addresses {
        let range = capabilities.limits.max_storage_buffer_range;
        capabilities.max_allocation_bytes = capabilities.max_allocation_bytes.min(range.into());
        // An import is whole pages, so a stray access within its bounds could reach the application's other data.
        capabilities.host_import_alignment = None;
    }
    if !settings.push_descriptors {
        capabilities.max_push_descriptors = 0;
    }
    for count in &mut capabilities.limits.max_compute_work_group_count {
        *count = settings.max_groups.clamp(1, *count);
    }
}
