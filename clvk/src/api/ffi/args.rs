//! The pointers that entry points receive.
//!
//! Only a C caller can make one of these types, and OpenCL's contract has it promise that each is null or valid for
//! the call, with as many elements as the accompanying count says. That promise is what every `unsafe` block here
//! rests on. Only pairing a pointer with its count is left to the entry points.

use std::ffi::{CStr, c_char, c_void};
use std::sync::Arc;

use opencl_sys::*;
use vk_backend::{Extent, HostRegion, Layout};

use crate::error::{Result, ensure, error};
use crate::object::{ApiObject, Object, Ref};
use crate::runtime::device::platform::{self, Platform};
use crate::runtime::device::{Device, DeviceRef};

/// Implements `Clone` and `Copy` without asking the same of `T`.
macro_rules! copyable {
    ($($type:ident),*) => {
        $(impl<T> Clone for $type<T> {
            fn clone(&self) -> Self {
                *self
            }
        }
        impl<T> Copy for $type<T> {})*
    };
}

copyable!(Handle, In, Out);

/// A `cl_context`, a `cl_mem` and so on.
#[repr(transparent)]
pub struct Handle<T>(*const Object<T>);

// SAFETY: a handle is an address, and the objects that it leads to are `Sync`.
unsafe impl<T: ApiObject> Send for Handle<T> {}
// SAFETY: as above.
unsafe impl<T: ApiObject> Sync for Handle<T> {}

impl<T: ApiObject> Handle<T> {
    pub const NULL: Self = Self(std::ptr::null());

    /// The handle of an object, without a new reference for the application.
    pub fn of(object: &Object<T>) -> Self {
        Self(object.as_arc_pointer())
    }

    /// Gives the application a reference to the object.
    pub fn give(object: Ref<T>) -> Self {
        object.add_reference();
        Self(Arc::into_raw(object))
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn address(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub fn get(self) -> Result<Ref<T>> {
        // SAFETY: a handle is null or one that some OpenCL driver made, so that it has a header to read.
        ensure!(unsafe { Object::is_at(self.0) }, T::INVALID, "{:p} is not a valid {}", self.0, T::NAME);
        // SAFETY: the tag shows that this is a live `Object<T>`, and those exist only inside an `Arc`.
        unsafe {
            Arc::increment_strong_count(self.0);
            Ok(Arc::from_raw(self.0))
        }
    }

    /// As [`Handle::get`], for the calls in which a bad handle has another code.
    pub fn get_or(self, code: cl_int) -> Result<Ref<T>> {
        self.get().map_err(|cause| error!(code, "{cause}"))
    }

    pub fn retain(self) -> Result<()> {
        Self::give(self.get()?);
        Ok(())
    }

    pub fn release(self) -> Result<()> {
        let object = self.get()?;
        ensure!(object.remove_reference(), T::INVALID, "the {} was released more often than retained", T::NAME);
        // SAFETY: each of the application's references holds one count of the `Arc`, and one was just given up.
        unsafe { Arc::decrement_strong_count(self.0) };
        Ok(())
    }
}

impl Handle<Device> {
    /// The device. Another driver's handle is told from ours by its address alone.
    pub fn device(self) -> Result<DeviceRef> {
        let found = platform::get().devices().find(|&device| std::ptr::eq(device, self.0));
        found.ok_or_else(|| error!(CL_INVALID_DEVICE, "{:p} is not a valid device", self.0))
    }
}

impl Handle<Platform> {
    /// The platform, for which null stands too.
    pub fn platform(self) -> Result<&'static Object<Platform>> {
        let platform = platform::get();
        ensure!(
            self.is_null() || std::ptr::eq(platform, self.0),
            CL_INVALID_PLATFORM,
            "{:p} is not a platform",
            self.0
        );
        Ok(platform)
    }
}

/// A pointer to values that the call reads.
#[repr(transparent)]
pub struct In<T>(*const T);

impl<T: Copy> In<T> {
    pub const NULL: Self = Self(std::ptr::null());

    pub fn address(self) -> u64 {
        self.0.addr() as u64
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// The value, or `None` for null.
    pub fn read(self) -> Option<T> {
        // SAFETY: see the module's comment.
        (!self.is_null()).then(|| unsafe { self.0.read_unaligned() })
    }

    /// The `count` values that the caller says there are. Null gives none.
    ///
    /// # Safety
    /// `count` is at most the count that the application gave with this pointer, and the slice is not kept past the
    /// call.
    pub unsafe fn slice<'call>(self, count: usize) -> &'call [T] {
        // SAFETY: see the module's comment.
        if self.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(self.0, count) } }
    }

    /// The same pointer, where another argument tells what it points to.
    pub fn cast<U>(self) -> In<U> {
        In(self.0.cast())
    }
}

impl In<c_char> {
    /// The string, or `None` for null.
    pub fn text(&self) -> Option<&CStr> {
        // SAFETY: see the module's comment.
        (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }
}

/// A pointer through which the call returns values. Writing through null does nothing.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T: Copy> Out<T> {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn set(self, value: T) {
        if !self.is_null() {
            // SAFETY: see the module's comment.
            unsafe { self.0.write_unaligned(value) };
        }
    }

    /// Writes as many of `values` as fit in the `capacity` that the caller gave.
    ///
    /// # Safety
    /// `capacity` is at most the capacity that the application gave with this pointer.
    pub unsafe fn set_all(self, capacity: usize, values: &[T]) {
        if !self.is_null() {
            let bytes = size_of::<T>() * values.len().min(capacity);
            // SAFETY: see the module's comment. `values` is the driver's own memory, so they do not overlap.
            unsafe { self.0.cast::<u8>().copy_from_nonoverlapping(values.as_ptr().cast(), bytes) };
        }
    }

    /// The same pointer, for the few queries whose result buffer also carries input.
    pub fn as_input<U>(self) -> In<U> {
        In(self.0.cast())
    }
}

/// The pointer that the application wants back in its callback.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct UserData(*mut c_void);

// SAFETY: the driver never looks behind the pointer, and OpenCL lets callbacks run on any thread.
unsafe impl Send for UserData {}
// SAFETY: as above.
unsafe impl Sync for UserData {}

impl UserData {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }
}

/// A callback that receives an object and the application's pointer.
pub type Callback<T> = Option<extern "C" fn(Handle<T>, UserData)>;

/// Memory of the application's that a command reads or writes later, or an SVM pointer.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct HostPointer(UserData);

impl HostPointer {
    pub const NULL: Self = Self(UserData(std::ptr::null_mut()));

    pub fn pointer(self) -> *mut u8 {
        self.0.0.cast()
    }

    /// The same pointer, where another argument tells what it points to.
    pub fn as_input<T>(self) -> In<T> {
        In(self.0.0.cast())
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn address(self) -> u64 {
        self.0.0.expose_provenance() as u64
    }

    /// The box that lies at this pointer. The layout's span does not overflow.
    pub fn place(self, layout: Layout, extent: Extent) -> Result<HostRegion> {
        ensure!(!self.is_null(), CL_INVALID_VALUE, "the host pointer is null");
        let fits = self.address().checked_add(layout.span(extent).end).is_some_and(|end| usize::try_from(end).is_ok());
        ensure!(fits, CL_INVALID_VALUE, "the host memory's size overflows");
        // SAFETY: OpenCL has the application keep such memory valid for as long as commands use it.
        Ok(unsafe { HostRegion::new(self.pointer(), layout.span(extent).end, layout) })
    }
}
