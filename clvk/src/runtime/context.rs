//! A context: a set of devices, and the callback through which its errors reach the application.

use opencl_sys::*;

use super::device::DeviceRef;
use crate::error::{Result, ensure, error};
use crate::object::{ApiObject, Destructors, Object, Ref};

pub type Listener = Box<dyn Fn(&str) + Send + Sync>;

pub struct Context {
    pub devices: Vec<DeviceRef>,
    /// As the application gave them, with the closing 0.
    pub properties: Vec<cl_context_properties>,
    listener: Option<Listener>,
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
        Ok(Object::new(Self { devices, properties, listener, destructors: Destructors::default() }))
    }

    /// The place of `device` in [`Context::devices`].
    pub fn slot(&self, device: DeviceRef) -> Result<usize> {
        let slot = self.devices.iter().position(|&own| own == device);
        slot.ok_or_else(|| error!(CL_INVALID_DEVICE, "{} is not a device of the context", device.name()))
    }

    /// Refuses an object that belongs to another context.
    pub fn check_owns<T: ApiObject>(&self, object: &Object<T>) -> Result<()> {
        let owned = object.context().is_some_and(|context| std::ptr::eq(context, self));
        ensure!(owned, CL_INVALID_CONTEXT, "the {} belongs to another context", T::NAME);
        Ok(())
    }

    /// Passes a message to the application's callback, if it gave one.
    pub fn notify(&self, message: &str) {
        if let Some(listener) = &self.listener {
            listener(message);
        }
    }
}
