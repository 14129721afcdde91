//! The answer to a `clGet*Info` query, and its way into the caller's buffer.

use bytemuck::NoUninit;
use opencl_sys::*;

use crate::api::ffi::args::{Handle, Out};
use crate::error::{Error, Result, ensure, error};
use crate::object::{ApiObject, Object};
use crate::runtime::device::extensions::Named;

pub struct Info(smallvec::SmallVec<[u8; 32]>);

impl Info {
    pub fn of<T: NoUninit>(value: T) -> Self {
        Self::list(&[value])
    }

    pub fn list<T: NoUninit>(values: &[T]) -> Self {
        Self(bytemuck::cast_slice::<T, u8>(values).into())
    }

    pub fn flag(value: bool) -> Self {
        Self::of(cl_bool::from(value))
    }

    pub fn text(text: &str) -> Self {
        Self(text.bytes().chain([0]).collect())
    }

    pub fn handle<T: ApiObject>(object: &Object<T>) -> Self {
        Self::handles([object])
    }

    /// The object's handle, or null.
    pub fn optional_handle<T: ApiObject>(object: Option<&Object<T>>) -> Self {
        object.map_or(Self::of(0usize), Self::handle)
    }

    pub fn handles<'a, T: ApiObject>(objects: impl IntoIterator<Item = &'a Object<T>>) -> Self {
        Self(objects.into_iter().flat_map(|object| Handle::of(object).address().to_ne_bytes()).collect())
    }

    /// The names, with spaces between.
    pub fn names(list: &[Named]) -> Self {
        Self::text(&list.iter().map(|named| named.name).collect::<Vec<_>>().join(" "))
    }

    /// An array of `cl_name_version`.
    pub fn versioned(list: &[Named]) -> Self {
        let entry = |named: &Named| {
            let name = named.name.bytes().chain(std::iter::repeat(0)).take(CL_NAME_VERSION_MAX_NAME_SIZE);
            named.version.to_ne_bytes().into_iter().chain(name)
        };
        Self(list.iter().flat_map(entry).collect())
    }

    /// The error for a query that the object does not have.
    pub fn unknown(name: cl_uint) -> Error {
        error!(CL_INVALID_VALUE, "{name:#x} is not a known query")
    }

    pub fn write(&self, capacity: usize, value: Out<u8>, size: Out<usize>) -> Result<()> {
        let needed = self.0.len();
        ensure!(
            value.is_null() || capacity >= needed,
            CL_INVALID_VALUE,
            "the answer needs {needed} bytes, not {capacity}"
        );
        // SAFETY: the application has made this much room at `value`.
        unsafe { value.set_all(capacity, &self.0) };
        size.set(needed);
        Ok(())
    }
}
