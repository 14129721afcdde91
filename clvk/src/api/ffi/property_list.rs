//! Reads a property list one entry at a time. That is needed where a value can itself be a list, and it stops at the
//! first wrong entry of a list that may have no end.

use opencl_sys::*;

use crate::api::ffi::args::In;
use crate::api::ffi::offered::{Form, Offered};
use crate::error::{Result, ensure, error};
use crate::runtime::context::Context;
use crate::runtime::device::DeviceRef;

/// The element of a property list: `cl_properties`, or the `intptr_t` of older lists.
pub trait Word: Copy {
    fn widened(self) -> u64;
}

impl Word for u64 {
    fn widened(self) -> u64 {
        self
    }
}

impl Word for isize {
    fn widened(self) -> u64 {
        self as usize as u64
    }
}

pub struct PropertyList<T = u64> {
    list: In<T>,
    /// The code for a name that is unknown or comes twice.
    code: cl_int,
    read: Vec<T>,
    names: Vec<u64>,
}

impl<T: Word> PropertyList<T> {
    pub fn new(list: In<T>, code: cl_int) -> Self {
        Self { list, code, read: Vec::new(), names: Vec::new() }
    }

    /// The next name, whose value the caller then takes.
    pub fn name(&mut self) -> Result<Option<cl_uint>> {
        let Some(name) = (!self.list.is_null()).then(|| self.value()).filter(|&name| name != 0) else {
            return Ok(None);
        };
        ensure!(!self.names.contains(&name), self.code, "the property {name:#x} is given twice");
        self.names.push(name);
        cl_uint::try_from(name).map(Some).map_err(|_| self.unknown())
    }

    pub fn value(&mut self) -> u64 {
        // SAFETY: a list goes on until its closing 0, and `name` is the last to be called after that.
        let value = unsafe { self.list.slice(self.read.len() + 1) }[self.read.len()];
        self.read.push(value);
        value.widened()
    }

    /// A value that must have no bits but those `allowed`.
    pub fn flags(&mut self, allowed: u64) -> Result<u64> {
        let value = self.value();
        ensure!(value & !allowed == 0, self.code, "{value:#x} has flags that the property does not take");
        Ok(value)
    }

    /// A value that is a list with its own closing 0.
    pub fn values(&mut self) -> Vec<u64> {
        std::iter::repeat_with(|| self.value()).take_while(|&value| value != 0).collect()
    }

    pub fn handle(&mut self, form: Form) -> Offered {
        // SAFETY: OpenCL has the application pass a terminated string as a name.
        unsafe { Offered::from_property(form, self.value()) }
    }

    /// A value that lists at least one of the context's devices.
    pub fn devices(&mut self, context: &Context) -> Result<Vec<DeviceRef>> {
        let find = |address: u64| {
            let found = context.devices.iter().find(|&&device| std::ptr::from_ref(device).addr() as u64 == address);
            found.copied().ok_or_else(|| error!(CL_INVALID_DEVICE, "{address:#x} is not a device of the context"))
        };
        let devices = self.values().into_iter().map(find).collect::<Result<Vec<_>>>()?;
        ensure!(!devices.is_empty(), CL_INVALID_DEVICE, "the list of devices is empty");
        Ok(devices)
    }

    /// The error for the latest name.
    pub fn unknown(&self) -> crate::error::Error {
        error!(self.code, "{:#x} is not a supported property", self.names.last().unwrap_or(&0))
    }

    /// The list as the application gave it: empty for null, and otherwise with its closing 0.
    pub fn into_given(self) -> Vec<T> {
        self.read
    }
}
