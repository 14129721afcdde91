//! An OpenCL device: a Vulkan adapter, and what follows from its capabilities for the compiler and the application.

pub mod extensions;
mod identity;
pub mod missing_gpu;
pub mod platform;
mod probes;
mod support;
mod warm_up;

use std::sync::OnceLock;
use std::time::Duration;

use interop::{MemoryKind, SemaphoreKind};
use opencl_sys::*;
use spirv_lowering::{Budgets, SharedPointers, Target, Workarounds};
use vk_backend::{Adapter, Capabilities, DeviceRegion, Faults, Kind, StreamId, Streams};

use self::extensions::Extension;
use self::identity::ReportedIdentity;
pub use self::probes::FloatSource;
use self::support::Support;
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
    pub identity: ReportedIdentity,
    /// With the optional OpenCL C features.
    pub extensions: Vec<Extension>,
    is_embedded: bool,
    /// Made on first use, since it may take probes, which open the Vulkan device.
    environment: OnceLock<(Environment, FloatSource)>,
    streams: OnceLock<Result<&'static Streams>>,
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
        if !settings::get().workarounds {
            // These are part of the target, and so of the key of all that the disk cache holds for it.
            adapter.quirks.workarounds = Workarounds::default();
        }
        restrict(&mut adapter.capabilities, adapter.identity.kind);
        let overrides = &settings::get().identity;
        let identity = ReportedIdentity::of(&adapter, overrides);
        let support = Support::of(&adapter, &identity);
        let mut extensions = Extension::of_device(&support);
        extensions.retain(|extension| !overrides.hides(extension.named().name));
        let (is_embedded, environment, streams) = (support.is_embedded, OnceLock::new(), OnceLock::new());
        Object::new(Self { index, adapter, identity, extensions, is_embedded, environment, streams })
    }

    /// The device as the compiler sees it.
    pub fn environment(&self) -> &Environment {
        &self.environment.get_or_init(|| self.describe()).0
    }

    pub fn float_source(&self) -> FloatSource {
        self.environment.get_or_init(|| self.describe()).1
    }

    fn describe(&self) -> (Environment, FloatSource) {
        let (target, float_source) = probes::target(self);
        (environment(target, &self.extensions, self.is_embedded, 1 << 20), float_source)
    }

    pub fn is_embedded(&self) -> bool {
        self.is_embedded
    }

    /// Opens the Vulkan device, the first time that it is called.
    pub fn streams(&self) -> Result<&'static Streams> {
        self.streams.get_or_init(|| self.open()).clone()
    }

    pub fn streams_if_open(&self) -> Option<&'static Streams> {
        self.streams.get()?.as_ref().ok().copied()
    }

    pub fn gpu(&self) -> Result<&'static vk_backend::Device> {
        Ok(self.streams()?.device)
    }

    /// The transfer stream, if copies to and from this region overlap kernels there.
    pub fn transfer_stream(&self, region: DeviceRegion) -> Option<StreamId> {
        let has = self.capabilities();
        let has_queue = has.timeline_semaphores && (has.queues.transfer_family.is_some() || settings::get().discrete);
        (has_queue && region.allows_transfer_stream()).then_some(StreamId::TRANSFER)
    }

    fn open(&self) -> Result<&'static Streams> {
        let settings = settings::get();
        let faults = Faults {
            memory_limit: settings.memory_limit.map(|mebibytes| u64::from(mebibytes) << 20),
            lose_at_dispatch: settings.lose_device.map(u64::from),
            watchdog: settings.lose_after_ms.map(|milliseconds| Duration::from_millis(milliseconds.into())),
        };
        let streams = Streams::open(&self.adapter, faults)
            .map_err(|cause| error!(CL_DEVICE_NOT_AVAILABLE, "{} did not open: {cause}", self.name()))?;
        fork::note_opened_device();
        exit::prepare();
        if trace::is_on() {
            trace::name_device(self.index, self.name());
            streams
                .on_submit
                .get_or_init(|| |times| trace::on_thread(&trace::Label::new("submit", "vkQueueSubmit"), times));
        }
        Ok(streams)
    }

    pub fn name(&self) -> &str {
        &self.identity.name
    }

    pub fn capabilities(&self) -> &Capabilities {
        &self.adapter.capabilities
    }

    /// The size of a kernel's sub-groups, given the one that it requires.
    pub fn subgroup_size(&self, required: Option<u32>) -> u32 {
        self.adapter.target().features.subgroup_size_for(required)
    }

    /// The sizes that are offered for kernels to require, from the smallest: the usual four, and the device's own.
    pub fn subgroup_sizes(&self) -> Vec<u32> {
        let features = self.adapter.target().features;
        let is_own = |size| {
            size == features.subgroup_size
                || features.subgroup_size_control.is_some_and(|sizes| (sizes.least..=sizes.most).contains(&size))
        };
        (0..8).map(|power| 1 << power).filter(|&size| (8..=64).contains(&size) || is_own(size)).collect()
    }

    pub fn has(&self, extension: Extension) -> bool {
        self.extensions.contains(&extension)
    }

    pub fn imports_memory(&self, kind: MemoryKind) -> bool {
        self.has(match kind {
            MemoryKind::OpaqueFd => Extension::cl_khr_external_memory_opaque_fd,
            MemoryKind::DmaBuf => Extension::cl_khr_external_memory_dma_buf,
            MemoryKind::OpaqueWin32 | MemoryKind::OpaqueWin32Kmt => Extension::cl_khr_external_memory_win32,
        }) && (kind != MemoryKind::OpaqueWin32Kmt || kind.is_supported(&self.adapter))
    }

    /// Whether it both imports and exports them.
    pub fn shares_semaphores(&self, kind: SemaphoreKind) -> bool {
        self.has(match kind {
            SemaphoreKind::OpaqueFd => Extension::cl_khr_external_semaphore_opaque_fd,
            SemaphoreKind::SyncFd => Extension::cl_khr_external_semaphore_sync_fd,
            SemaphoreKind::OpaqueWin32 | SemaphoreKind::OpaqueWin32Kmt => Extension::cl_khr_external_semaphore_win32,
        }) && (kind != SemaphoreKind::OpaqueWin32Kmt || kind.is_supported(&self.adapter))
    }

    pub fn device_type(&self) -> cl_device_type {
        let is_cpu = self.adapter.identity.kind == Kind::Software && !settings::get().as_gpu;
        if is_cpu { CL_DEVICE_TYPE_CPU } else { CL_DEVICE_TYPE_GPU }
    }

    /// The alignment of buffers and sub-buffers, in bytes: enough for a `long16`, and for an image over the buffer.
    pub fn base_alignment(&self) -> u64 {
        let limits = &self.capabilities().limits;
        limits.min_texel_buffer_offset_alignment.max(limits.non_coherent_atom_size).max(128)
    }

    pub fn max_allocation(&self) -> u64 {
        // Whole pages, so that rounding a size up never takes it past Vulkan's limit.
        let most = self.capabilities().max_buffer_bytes - u64::from(self.adapter.quirks.pads_buffers);
        // A buffer can be mapped whole, and a 32-bit process seldom has more than this in one piece.
        most.min(if usize::BITS < 64 { 1 << 29 } else { isize::MAX as u64 }) & !0xffff
    }

    pub fn svm_capabilities(&self) -> cl_device_svm_capabilities {
        let can_import = self.capabilities().host_import_alignment.is_some();
        if !self.capabilities().device_addresses || cfg!(not(target_pointer_width = "64")) {
            return 0;
        }
        CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | if can_import { CL_DEVICE_SVM_FINE_GRAIN_BUFFER } else { 0 }
    }
}

fn environment(
    target: Target,
    list: &[Extension],
    embedded_profile: bool,
    max_global_variable_size: u64,
) -> Environment {
    let names = |features| extensions::named(list, features).iter().map(|named| named.name.to_owned()).collect();
    let settings = settings::get();
    let budgets = Budgets { private_bytes: settings.private_bytes, inlined_instructions: settings.inline_limit };
    Environment {
        target: Target { budgets, checks: settings::get().check.kernels, ..target },
        extensions: names(false),
        features: names(true),
        embedded_profile,
        exact_divide_sqrt: true,
        max_global_variable_size,
    }
}

/// What the compiler sees of a device that has everything, for building where there is no device.
pub fn offline_environment() -> Environment {
    let support = Support::EVERYTHING;
    environment(Target::with_everything(), &Extension::of_device(&support), support.is_embedded, 64 << 20)
}

/// Takes away what the settings switch off, before anything is derived from it.
fn restrict(capabilities: &mut Capabilities, kind: Kind) {
    let settings = settings::get();
    // The builtins of each float width work on its bits.
    capabilities.float16 &= capabilities.int16;
    capabilities.float64 &= capabilities.int64 && settings.fp64;
    capabilities.unified_memory &= !settings.discrete;
    capabilities.device_addresses &= settings.buffers == settings::Buffers::Addresses;
    if !capabilities.device_addresses {
        let range = capabilities.limits.max_storage_buffer_range;
        capabilities.limit_allocations(range.into());
        // An import is whole pages, so a stray access within its bounds could reach the application's other data.
        capabilities.host_import_alignment = None;
    }
    if settings.translate_svm && capabilities.shared_pointers == SharedPointers::default() {
        // A software device has the host's addresses, and GPUs count theirs from the bottom.
        let is_software = kind == Kind::Software;
        let (host_bits, device_bits) = if is_software { (0, os::pages::top_address_bit()) } else { (1 << 44, 0) };
        capabilities.shared_pointers = SharedPointers { host_bits, device_bits };
        // The application's own memory could lie anywhere.
        capabilities.host_import_alignment = capabilities.host_import_alignment.filter(|_| !is_software);
    }
    let is_own = |size| capabilities.subgroups && size == capabilities.subgroup_size;
    capabilities.forced_subgroup_size = settings.sub_group_size.map(|size| size.0).filter(|&size| !is_own(size));
    capabilities.pipeline_statistics &= trace::is_on();
    capabilities.timeline_semaphores &= settings.timelines;
    capabilities.queues.limit(settings.queues);
    if let Some(milliseconds) = settings.watchdog_ms {
        capabilities.watchdog = (milliseconds > 0).then(|| Duration::from_millis(milliseconds.into()));
    }
    if !settings.push_descriptors {
        capabilities.max_push_descriptors = 0;
    }
    for count in &mut capabilities.limits.max_compute_work_group_count {
        *count = settings.max_groups.clamp(1, *count);
    }
}
