//! The header that every OpenCL object starts with: the loader's dispatch table, a type tag, and the application's
//! reference count.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::cl_int;

use crate::check::leaks;
use crate::runtime::context::Context;
use crate::runtime::process::callbacks;

/// A type to which the application holds handles.
pub trait ApiObject: Send + Sync + 'static {
    /// The code for a bad handle of this type. No two types share one, so it also makes the type tag.
    const INVALID: cl_int;
    /// What messages call the type.
    const NAME: &'static str;

    /// The context whose callback hears of errors in calls on this object.
    fn context(&self) -> Option<&Context> {
        None
    }
}

/// What a handle points to.
#[repr(C)]
pub struct Object<T> {
    dispatch: &'static cl_icd_dispatch,
    tag: AtomicU32,
    /// Each of these also holds one count of the `Arc`. The driver's own references hold only that.
    references: AtomicU32,
    inner: T,
}

/// The driver's own reference to an object.
pub type Ref<T> = Arc<Object<T>>;

impl<T: ApiObject> Object<T> {
    const TAG: u32 = 0xC1F0_0000 ^ T::INVALID.unsigned_abs();

    pub fn new(inner: T) -> Ref<T> {
        let (tag, references) = (AtomicU32::new(Self::TAG), AtomicU32::new(0));
        let object = Arc::new(Self { dispatch: crate::api::dispatch_table(), tag, references, inner });
        Arc::as_ptr(&object).expose_provenance();
        object
    }

    /// A pointer that `Arc::from_raw` accepts. One made from `self` would not be allowed to reach the counts, which lie
    /// before the object, so this takes up the pointer that [`Object::new`] exposed.
    pub(crate) fn as_arc_pointer(&self) -> *const Self {
        std::ptr::with_exposed_provenance(std::ptr::from_ref(self).addr())
    }

    /// Whether `pointer` leads to a live object of this type.
    ///
    /// # Safety
    /// `pointer` is null, or leads to readable memory that is as large as the header.
    pub(crate) unsafe fn is_at(pointer: *const Self) -> bool {
        // SAFETY: by the caller's promise. Only the header is touched, and it is the same for every type.
        !pointer.is_null() && pointer.is_aligned() && unsafe { (*pointer).tag.load(Relaxed) } == Self::TAG
    }

    /// The count that the application sees.
    pub fn references(&self) -> u32 {
        self.references.load(Relaxed).max(1)
    }

    pub(crate) fn add_reference(&self) {
        if self.references.fetch_add(1, Relaxed) == 0 {
            leaks::note(T::NAME, 1);
        }
    }

    /// False if the application had no reference left to give up.
    pub(crate) fn remove_reference(&self) -> bool {
        let before = self.references.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1));
        if before == Ok(1) {
            leaks::note(T::NAME, -1);
        }
        before.is_ok()
    }
}

impl<T> Deref for Object<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.inner
    }
}

/// Objects are equal only to themselves.
impl<T> PartialEq for Object<T> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl<T> Drop for Object<T> {
    fn drop(&mut self) {
        // A handle used after its release is then refused, for as long as its memory is not reused.
        // SAFETY: the field is ours to write. The write is volatile because the compiler sees it as dead.
        unsafe { self.tag.as_ptr().write_volatile(0) };
    }
}

/// The callbacks that run, last registered first, when their owner is destroyed.
#[derive(Default)]
pub struct Destructors(locks::Mutex<Vec<Box<dyn FnOnce() + Send>>>);

impl Destructors {
    pub fn push(&self, callback: impl FnOnce() + Send + 'static) {
        self.0.lock().push(Box::new(callback));
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        self.0.get_mut().drain(..).rev().for_each(callbacks::call_soon);
    }
}
