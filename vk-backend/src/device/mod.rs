//! An open device: its queues, how far each stream has got, and its memory.

pub mod exit;
mod graveyard;
pub mod heaps;
mod in_flight;
pub mod pool;
pub mod samplers;
mod slabs;
pub mod ticket;
pub mod timeline;

use std::ffi::{CStr, CString};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::time::Duration;

use ash::{ext, khr, vk};
use locks::Mutex;

use self::graveyard::Graveyard;
use self::heaps::Heaps;
use self::in_flight::InFlight;
use self::pool::Pool;
use self::samplers::Samplers;
use self::ticket::{LastUse, STREAMS, StreamId};
use self::timeline::Timeline;
use crate::adapter::{Adapter, features, libraries};
use crate::error::{Error, Result};

/// Failures to bring about on purpose, so that their handling can be tested.
#[derive(Clone, Copy, Debug, Default)]
pub struct Faults {
    /// Allocations fail once this many bytes are in use.
    pub memory_limit: Option<u64>,
    /// The device is lost at this dispatch, counted from 1.
    pub lose_at_dispatch: Option<u64>,
    /// The device is lost when a submission has run for longer than this.
    pub watchdog: Option<Duration>,
}

/// A device lasts until the process ends: opening one is slow, and objects may be released very late.
pub struct Device {
    pub adapter: Adapter,
    pub raw: ash::Device,
    /// The family of every queue that runs kernels.
    pub queue_family: u32,
    timeline_functions: khr::timeline_semaphore::DeviceFn,
    pub(crate) address_functions: khr::buffer_device_address::DeviceFn,
    pub(crate) push_descriptors: khr::push_descriptor::Device,
    pub(crate) host_memory: ext::external_memory_host::Device,
    names: Option<ext::debug_utils::Device>,
    pub(crate) faults: Faults,
    compute_queues: Vec<Mutex<vk::Queue>>,
    transfer_queue: Option<Mutex<vk::Queue>>,
    relay_queue: Mutex<Option<vk::Queue>>,
    timelines: [Timeline; STREAMS],
    is_lost: AtomicBool,
    in_flight: InFlight,
    /// The last commands that could reach memory without naming it.
    pub(crate) unnamed_use: LastUse,
    pub(crate) heaps: Heaps,
    pub(crate) pool: Pool,
    samplers: Samplers,
    graveyard: Graveyard,
}

impl Device {
    pub(crate) fn open(adapter: &Adapter, faults: Faults) -> Result<&'static Self> {
        libraries::starting_drivers(|| {
            let mut adapter = adapter.for_this_process()?;
            Self::create(adapter.clone(), faults).or_else(|cause| {
                // Queues take memory, and all processes share a limited number of them.
                log::info!("opening {} with one queue, since with more it gave: {cause}", adapter.identity.name);
                adapter.capabilities.queues.limit(1);
                Self::create(adapter, faults)
            })
        })
    }

    fn create(mut adapter: Adapter, faults: Faults) -> Result<&'static Self> {
        // Without timeline semaphores, only the order of submission to one queue can order two streams.
        if !adapter.capabilities.timeline_semaphores {
            adapter.capabilities.queues.limit(1);
            adapter.capabilities.queues.relay = None;
        }
        let plan = &adapter.capabilities.queues;
        let Some(queue_family) = plan.compute_family.filter(|_| adapter.lacks().is_empty()) else {
            return Err(Error::Unsupported(format!("the device lacks {}", adapter.lacks().join(", "))));
        };
        let instance = &adapter.instance.raw;
        let raw = features::create_device(&adapter)?;
        // SAFETY: the device was created with the queues of the plan.
        let queue = |(family, index)| unsafe { raw.get_device_queue(family, index) };
        let function = |extension: &CStr, name: &CStr| {
            let core_name = name.to_bytes().strip_suffix(b"KHR").filter(|_| adapter.has_in_core(extension));
            let core_name = core_name.and_then(|name| CString::new(name).ok());
            // SAFETY: the device is live, and the name is a C string.
            let found =
                unsafe { instance.get_device_proc_addr(raw.handle(), core_name.as_deref().unwrap_or(name).as_ptr()) };
            found.map_or(std::ptr::null(), |found| found as *const _)
        };
        let device = Box::leak(Box::new(Self {
            timeline_functions: khr::timeline_semaphore::DeviceFn::load(|name| {
                function(khr::timeline_semaphore::NAME, name)
            }),
            address_functions: khr::buffer_device_address::DeviceFn::load(|name| {
                function(khr::buffer_device_address::NAME, name)
            }),
            push_descriptors: khr::push_descriptor::Device::new(instance, &raw),
            host_memory: ext::external_memory_host::Device::new(instance, &raw),
            names: adapter.instance.names_objects.then(|| ext::debug_utils::Device::new(instance, &raw)),
            faults,
            compute_queues: (0..plan.compute_count).map(|index| Mutex::new(queue((queue_family, index)))).collect(),
            transfer_queue: plan.transfer_family.map(|family| Mutex::new(queue((family, 0)))),
            relay_queue: Mutex::new(plan.relay.map(queue)),
            timelines: Default::default(),
            is_lost: AtomicBool::new(false),
            in_flight: InFlight::default(),
            unnamed_use: LastUse::default(),
            heaps: Heaps::new(&adapter, &raw)?,
            pool: Pool::new(&adapter.capabilities),
            samplers: Samplers::default(),
            graveyard: Graveyard::default(),
            adapter,
            queue_family,
            raw,
        }));
        libraries::note_driver_function(device.raw.fp_v1_0().cmd_dispatch as usize);
        Ok(device)
    }

    /// The queue that a stream submits to, and its family. Streams share queues where there are too few.
    pub(crate) fn queue_of(&self, stream: StreamId) -> (&Mutex<vk::Queue>, u32) {
        let transfer = self.transfer_queue.as_ref().zip(self.adapter.capabilities.queues.transfer_family);
        let index = match stream {
            StreamId::SERVICE | StreamId::TRANSFER => self.compute_queues.len() - 1,
            _ => stream.index() % self.compute_queues.len(),
        };
        transfer.filter(|_| stream == StreamId::TRANSFER).unwrap_or((&self.compute_queues[index], self.queue_family))
    }

    /// A queue that no stream uses. Only the first caller gets it.
    pub fn take_spare_queue(&self) -> Option<vk::Queue> {
        self.relay_queue.lock().take()
    }

    /// Fails if the device has been lost.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.is_lost.load(Acquire) { Err(Error::DeviceLost) } else { Ok(()) }
    }

    pub(crate) fn lose(&self, cause: Error) -> Error {
        if !self.is_lost.swap(true, AcqRel) {
            let kernels = self.running_kernels(StreamId::all()).map(|names| format!(". Kernels in flight: {names}"));
            log::error!(
                "{} can run no more commands: {cause}{}",
                self.adapter.identity.name,
                kernels.unwrap_or_default()
            );
        }
        Error::DeviceLost
    }

    /// Gives an object the name that Vulkan debuggers show.
    pub(crate) fn name(&self, object: impl vk::Handle, name: &str) {
        if let (Some(names), Ok(name)) = (&self.names, CString::new(name)) {
            let info = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(object).object_name(&name);
            // SAFETY: the object is this device's and not yet shared. A name that cannot be set costs nothing.
            let _ = unsafe { names.set_debug_utils_object_name(&info) };
        }
    }
}
