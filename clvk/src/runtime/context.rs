//! A context: a set of devices, and the callback through which its errors reach the application.

use std::any::Any;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};

use locks::Mutex;
use opencl_sys::*;
use vk_backend::{STREAMS, StreamId};

use crate::error::{Result, ensure, error};
use crate::object::{ApiObject, Destructors, Object, Ref};
use crate::runtime::device::DeviceRef;
use crate::runtime::process::callbacks;
use crate::runtime::process::workers::JobQueue;

/// How many types are used with [`Context::state`].
const STATE_TYPES: usize = 8;

pub type Listener = Box<dyn Fn(&str) + Send + Sync>;

pub struct Context {
    /// No other context of the process has had this number, which is not 0.
    pub number: u64,
    pub devices: Vec<DeviceRef>,
    /// As the application gave them, with the closing 0.
    pub properties: Vec<cl_context_properties>,
    listener: Option<Listener>,
    /// Runs event callbacks and reports of failed commands, in order.
    pub(super) callbacks: Arc<JobQueue>,
    /// What higher layers keep for each context. See [`Context::state`].
    states: [OnceLock<Box<dyn Any + Send + Sync>>; STATE_TYPES],
    /// User events whose status has not been set.
    pub(super) open_user_events: AtomicUsize,
    /// How many of the context's queues use each stream.
    pub(super) queue_counts: Mutex<[usize; STREAMS]>,
    pub destructors: Destructors,
}

impl ApiObject for Context {
    const INVALID: cl_int = CL_INVALID_CONTEXT;
    const NAME: &'static str = "context";

    fn context(&self) -> Option<&Context> {
        Some(self)
    }
}

impl Context {
    pub fn new(
        devices: Vec<DeviceRef>,
        properties: Vec<cl_context_properties>,
        listener: Option<Listener>,
    ) -> Result<Ref<Self>> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let (states, open_user_events, queue_counts, destructors) = Default::default();
        Ok(Object::new(Self {
            number: COUNT.fetch_add(1, Relaxed) + 1,
            queue_counts,
            devices,
            properties,
            listener,
            callbacks: JobQueue::new(1),
            states,
            open_user_events,
            destructors,
        }))
    }

    /// The context's one value of type `T`, which is made on first use. This is how higher layers keep things, such as
    /// SVM allocations, for as long as a context lives, without the context having to know of them.
    pub(super) fn state<T: Any + Default + Send + Sync>(&self) -> &T {
        let found = self.states.iter().find_map(|slot| slot.get_or_init(|| Box::new(T::default())).downcast_ref());
        found.expect("a context has a slot for each type of state")
    }

    /// The place of `device` in [`Context::devices`].
    pub fn slot(&self, device: DeviceRef) -> Result<usize> {
        let slot = self.devices.iter().position(|&own| own == device);
        slot.ok_or_else(|| error!(CL_INVALID_DEVICE, "{} is not a device of the context", device.name()))
    }

    /// The stream in which all of the context's commands run, if they do in one.
    pub fn sole_stream(&self) -> Option<StreamId> {
        let counts = self.queue_counts.lock();
        let mut used = StreamId::all().filter(|stream| counts[stream.index()] > 0);
        used.next().filter(|_| used.next().is_none() && self.devices.len() == 1)
    }

    /// Runs `allocate`. If that is out of memory, it waits for the released memory that commands still use, and tries
    /// once more. No lock may be held.
    pub fn with_room<T>(&self, allocate: impl Fn() -> Result<T>) -> Result<T> {
        match allocate() {
            Err(error) if [CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY].contains(&error.code) => {
                self.devices.iter().filter_map(|device| device.streams_if_open()).for_each(|streams| streams.reclaim());
                allocate()
            }
            outcome => outcome,
        }
    }

    /// Refuses an object that belongs to another context.
    pub fn check_owns<T: ApiObject>(&self, object: &Object<T>) -> Result<()> {
        let owned = object.context().is_some_and(|context| std::ptr::eq(context, self));
        ensure!(owned, CL_INVALID_CONTEXT, "the {} belongs to another context", T::NAME);
        Ok(())
    }

    /// The largest allocation that any of the devices allows.
    pub fn max_allocation(&self) -> u64 {
        self.devices.iter().map(|device| device.max_allocation()).max().unwrap_or(0)
    }

    pub fn has_device_addresses(&self) -> bool {
        self.devices.iter().any(|device| device.capabilities().device_addresses)
    }

    /// Passes a message to the application's callback, if it gave one.
    pub fn notify(&self, message: &str) {
        if let Some(listener) = &self.listener {
            callbacks::call(|| listener(message));
        }
    }
}
