//! An opened device, and the deferred destruction of what its commands still use.

use std::ffi::CString;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use ash::{ext, khr, vk};
use parking_lot::{Mutex, RwLock};

use crate::clock::Clock;
use crate::image::Samplers;
use crate::memory::Heaps;
use crate::staging::Pools;
use crate::stream::{Progress, Stream, Ticket};
use crate::{Adapter, Error, Result, libraries};

/// Failures to bring about on purpose, so that their handling can be tested.
#[derive(Clone, Copy, Debug, Default)]
pub struct Faults {
    /// Allocations fail once this many bytes are in use.
    pub memory_limit: Option<u64>,
    /// The device is lost at this dispatch, counted from 1.
    pub lose_at_dispatch: Option<u64>,
}

/// A device lasts until the process ends: opening one is slow, and objects may be released very late.
pub struct Device {
    pub adapter: Adapter,
    pub raw: ash::Device,
    pub queue_family: u32,
    /// Is told when each submission started and ended, in host time.
    pub on_submit: std::sync::OnceLock<fn([u64; 2])>,
    pub(crate) timelines: khr::timeline_semaphore::Device,
    pub(crate) addresses: khr::buffer_device_address::Device,
    pub(crate) push_descriptors: khr::push_descriptor::Device,
    pub(crate) host_memory: ext::external_memory_host::Device,
    names: Option<ext::debug_utils::Device>,
    pub(crate) faults: Faults,
    pub(crate) progress: Progress,
    pub(crate) stream: Mutex<Stream>,
    pub(crate) heaps: Heaps,
    pub(crate) pools: Pools,
    pub(crate) samplers: Samplers,
    pub(crate) clock: Clock,
    spare_queue: Mutex<Option<vk::Queue>>,
    graveyard: Mutex<Vec<(Ticket, Destroy)>>,
}

type Destroy = Box<dyn FnOnce(&Device) + Send>;

static OPEN: Mutex<Vec<&'static Device>> = Mutex::new(Vec::new());
/// It is held during the Vulkan calls that background threads make, so that the exit waits for those.
pub(crate) static EXITING: RwLock<bool> = RwLock::new(false);

/// Call this when the devices have settled, before the Vulkan driver's own destructors run. Objects dropped afterwards
/// are left to the operating system.
pub fn on_exit() {
    if let Some(mut is_exiting) = EXITING.try_write_for(Duration::from_secs(1)) {
        *is_exiting = true;
    }
}

/// Whether [`on_exit`] has been called.
pub fn is_exiting() -> bool {
    *EXITING.read_recursive()
}

pub fn open_devices() -> Vec<&'static Device> {
    OPEN.lock().clone()
}

/// Gives the chosen devices some seconds to finish their work.
pub fn settle_where(is_chosen: impl Fn(&Adapter) -> bool) {
    open_devices().iter().filter(|device| is_chosen(&device.adapter)).for_each(|device| device.settle());
}

impl Device {
    pub fn open(adapter: &Adapter, faults: Faults) -> Result<&'static Self> {
        libraries::starting_drivers(|| Self::create(&adapter.for_this_process()?, faults))
    }

    fn create(adapter: &Adapter, faults: Faults) -> Result<&'static Self> {
        let Some(queue_family) = adapter.capabilities.queue_family.filter(|_| adapter.lacks().is_empty()) else {
            return Err(Error::Unsupported(format!("the device lacks {}", adapter.lacks().join(", "))));
        };
        let instance = &adapter.instance.raw;
        let raw = crate::features::create_device(adapter, queue_family)?;
        // SAFETY: the device was created with this many queues of this family.
        let mut queues = (0..crate::features::queue_count(adapter))
            .map(|index| unsafe { raw.get_device_queue(queue_family, index) });
        let (queue, spare_queue) = (queues.next().expect("a queue family has a queue"), Mutex::new(queues.next()));
        let device = Box::leak(Box::new(Self {
            timelines: khr::timeline_semaphore::Device::new(instance, &raw),
            addresses: khr::buffer_device_address::Device::new(instance, &raw),
            push_descriptors: khr::push_descriptor::Device::new(instance, &raw),
            host_memory: ext::external_memory_host::Device::new(instance, &raw),
            names: adapter.instance.names_objects.then(|| ext::debug_utils::Device::new(instance, &raw)),
            faults,
            on_submit: Default::default(),
            progress: Progress::new(&raw)?,
            stream: Mutex::new(Stream::new(queue)),
            heaps: Heaps::new(adapter, &raw)?,
            pools: Pools::default(),
            samplers: Samplers::default(),
            clock: Clock::new(adapter, &raw),
            spare_queue,
            graveyard: Mutex::default(),
            adapter: adapter.clone(),
            queue_family,
            raw,
        }));
        libraries::note_driver_function(device.raw.fp_v1_0().cmd_dispatch as usize);
        OPEN.lock().push(device);
        Ok(device)
    }

    /// A queue of the stream's family that the stream does not use. Only the first caller gets it.
    pub fn take_spare_queue(&self) -> Option<vk::Queue> {
        self.spare_queue.lock().take()
    }

    /// Gives an object the name that Vulkan debuggers show.
    pub(crate) fn name(&self, object: impl vk::Handle, name: &str) {
        if let (Some(names), Ok(name)) = (&self.names, CString::new(name)) {
            let info = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(object).object_name(&name);
            // SAFETY: the object is this device's and not yet shared. A name that cannot be set costs nothing.
            let _ = unsafe { names.set_debug_utils_object_name(&info) };
        }
    }

    /// Runs `destroy` once the commands up to `ticket` have finished.
    pub fn destroy_after(&self, ticket: Ticket, destroy: impl FnOnce(&Device) + Send + 'static) {
        let is_exiting = EXITING.read_recursive();
        if *is_exiting {
            std::mem::forget(destroy);
        } else if ticket <= self.completed() {
            destroy(self);
        } else {
            self.graveyard.lock().push((ticket, Box::new(destroy)));
        }
    }

    /// Destroys what was waiting for commands that have now finished.
    pub(crate) fn empty_graveyard(&self) {
        let completed = self.completed();
        let due: Vec<_> = self.graveyard.lock().extract_if(.., |(ticket, _)| *ticket <= completed).collect();
        for (ticket, destroy) in due {
            self.destroy_after(ticket, destroy);
        }
    }
}

/// The last commands that named a resource.
#[derive(Default)]
pub(crate) struct LastUse(AtomicU64);

impl LastUse {
    /// Only the recorder of the open batch calls this, so tickets never go back.
    pub(crate) fn set(&self, ticket: Ticket) {
        self.0.store(ticket.0, Relaxed);
    }

    pub(crate) fn get(&self) -> Ticket {
        Ticket(self.0.load(Relaxed))
    }

    /// The last commands that could have used the resource, whether they named it or not.
    pub(crate) fn busy_until(&self, device: &Device) -> Ticket {
        self.get().max(device.progress.unnamed_use.get())
    }
}
