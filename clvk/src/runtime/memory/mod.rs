//! Memory objects. A buffer, a sub-buffer and an image are each a part of some storage.

pub mod address_table;
pub mod endpoint;
mod finalizer;
pub mod format;
pub mod history;
pub mod image;
pub mod import;
pub(super) mod lent;
pub mod mapping;
mod residency;
pub mod sampler;
pub mod shared_address;
pub mod storage;
pub mod svm;
mod window;

use std::any::Any;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use locks::Mutex;
use opencl_sys::*;
use vk_backend::{Extent, HostRegion, Layout};

use self::endpoint::Endpoint;
use self::finalizer::Finalizer;
use self::image::Image;
use self::mapping::{Mapping, Mappings, View};
use self::storage::{Storage, Store};
use self::window::Window;
use crate::error::Result;
use crate::object::{ApiObject, Destructors, Object, Ref};
use crate::runtime::context::Context;

pub struct Memory {
    pub destructors: Destructors,
    pub context: Ref<Context>,
    pub flags: cl_mem_flags,
    /// As the application gave them, with the closing 0.
    pub properties: Vec<cl_mem_properties>,
    pub storage: Arc<Storage>,
    /// Where the object lies in a buffer's storage, or in the window of an image's.
    pub layout: Layout,
    pub size: u64,
    /// The address that was given with `CL_MEM_USE_HOST_PTR`, or the matching one within the parent's. Otherwise 0.
    pub host_address: u64,
    pub parent: Option<Ref<Memory>>,
    /// `None` for a buffer.
    pub image: Option<Image>,
    pub mappings: Mappings,
    /// What a higher layer knows of the object of another API that this one stands for.
    pub foreign: Option<Box<dyn Any + Send + Sync>>,
    /// Last, so that it is dropped after the storage.
    finalizer: Option<Finalizer>,
}

/// A context's buffers whose device addresses the application may know.
#[derive(Default)]
struct Addressed(Mutex<Vec<Weak<Object<Memory>>>>);

impl Context {
    pub(super) fn addressed_buffers(&self) -> Vec<Ref<Memory>> {
        self.state::<Addressed>().0.lock().iter().filter_map(Weak::upgrade).collect()
    }
}

impl ApiObject for Memory {
    const INVALID: cl_int = CL_INVALID_MEM_OBJECT;
    const NAME: &'static str = "memory object";

    fn context(&self) -> Option<&Context> {
        Some(&self.context)
    }
}

impl Memory {
    /// A buffer that is the whole of `storage`, for the other constructors to refine.
    pub fn over(context: Ref<Context>, flags: cl_mem_flags, storage: Arc<Storage>) -> Self {
        let (destructors, properties, layout, mappings) = Default::default();
        let size = storage.size;
        Self {
            destructors,
            context,
            flags,
            properties,
            storage,
            layout,
            size,
            host_address: 0,
            parent: None,
            image: None,
            mappings,
            foreign: None,
            finalizer: None,
        }
    }

    /// `host` is the memory that the flags say to use or to copy. With `has_address`, the buffer's device addresses
    /// can be asked for.
    pub fn buffer(
        context: Ref<Context>,
        flags: cl_mem_flags,
        size: u64,
        host: Option<HostRegion>,
        has_address: bool,
    ) -> Result<Self> {
        let used = host.filter(|_| flags & CL_MEM_USE_HOST_PTR != 0);
        let (storage, offset) = match used.and_then(|host| context.svm().find(host.span(Extent::line(size)))) {
            Some((allocation, offset)) => (allocation.storage.clone(), offset),
            None => {
                let in_place = used.and_then(|host| Storage::in_place(&context.devices, host, size));
                let mut storage = in_place.map_or_else(|| filled_storage(&context, flags, size, None, host), Ok)?;
                storage.is_exposed = has_address;
                (Arc::new(storage), 0)
            }
        };
        if has_address {
            context.with_room(|| context.devices.iter().try_for_each(|device| storage.prepare(device)))?;
        }
        let mut buffer = Self::over(context, flags, storage);
        (buffer.layout.offset, buffer.size, buffer.host_address) =
            (offset, size, used.map_or(0, |host| host.address()));
        Ok(buffer)
    }

    /// An object that is `range` of its parent.
    pub fn child(parent: &Ref<Self>, flags: cl_mem_flags, range: Range<u64>) -> Self {
        let mut child = Self::over(parent.context.clone(), flags, parent.storage.clone());
        child.layout = parent.layout.moved([range.start, 0, 0]);
        child.size = range.end - range.start;
        child.host_address = if parent.host_address == 0 { 0 } else { parent.host_address + range.start };
        child.parent = Some(parent.clone());
        child
    }

    /// Makes the handle. Kernels find an object with exposed addresses through its context.
    pub fn publish(self) -> Ref<Self> {
        let memory = Object::new(self);
        if Arc::strong_count(&memory.storage) == 1 {
            memory.storage.set_name(&format!("cl_mem {memory:p}"));
        }
        let is_needed = memory.context.devices.len() > 1 || crate::settings::get().check.kernels.bounds;
        if memory.storage.is_exposed && memory.parent.is_none() && is_needed {
            let mut addressed = memory.context.state::<Addressed>().0.lock();
            if addressed.len() == addressed.capacity() {
                addressed.retain(|other| other.strong_count() > 0);
                let live = addressed.len();
                addressed.reserve(live);
            }
            addressed.push(Arc::downgrade(&memory));
        }
        memory
    }

    /// False if kernels may only read it, and no other command has ever written it.
    pub fn may_have_changed(&self) -> bool {
        self.flags & (CL_MEM_READ_ONLY | CL_MEM_IMMUTABLE_EXT) == 0 || self.storage.has_been_target.load(Relaxed)
    }

    /// The object's bytes within its storage.
    pub fn range(&self) -> Range<u64> {
        match self.storage.image_desc() {
            Some(_) => 0..self.storage.size,
            None => self.layout.offset..self.layout.offset + self.size,
        }
    }
}

/// New storage with the contents of `host`, if there are any, which is also its window if the flags say so.
pub(super) fn filled_storage(
    context: &Context,
    flags: cl_mem_flags,
    size: u64,
    image: Option<vk_backend::ImageDesc>,
    host: Option<HostRegion>,
) -> Result<Storage> {
    let is_for_host = flags & CL_MEM_ALLOC_HOST_PTR != 0;
    let storage = context.with_room(|| Storage::new(context, size, image, host, is_for_host))?;
    if let Some(host) = host.filter(|_| flags & CL_MEM_USE_HOST_PTR != 0) {
        storage.window.get_or_init(|| Window::Given(host));
    }
    Ok(storage)
}

/// A box of a buffer. The layout counts from the buffer's start.
pub fn buffer_endpoint(buffer: &Ref<Memory>, layout: Layout) -> Endpoint {
    Endpoint::Buffer(Store::Memory(buffer.clone()), layout.moved([buffer.layout.offset, 0, 0]))
}

/// The box that starts at `origin`, in bytes, rows and slices.
pub fn view(memory: &Ref<Memory>, origin: [u64; 3], extent: Extent) -> View {
    let (store, layout) = (Store::Memory(memory.clone()), memory.layout.moved(origin));
    let endpoint = match memory.storage.image_desc() {
        Some(_) => Endpoint::Image(store.clone(), origin),
        None => Endpoint::Buffer(store.clone(), layout),
    };
    View { store, endpoint, layout, extent }
}

/// The box that a mapping shows.
pub fn mapped_view(memory: &Ref<Memory>, mapping: &Mapping) -> View {
    let Layout { offset, row_pitch, slice_pitch } = memory.layout;
    let distance = mapping.layout.offset - offset;
    let origin = match memory.image {
        Some(_) => [distance % slice_pitch % row_pitch, distance % slice_pitch / row_pitch, distance / slice_pitch],
        None => [distance, 0, 0],
    };
    view(memory, origin, mapping.extent)
}

impl Drop for Memory {
    fn drop(&mut self) {
        if self.mappings.count() > 0 {
            self.storage.flush_all();
        }
        if !self.destructors.is_empty() {
            self.finalizer = Some(Finalizer::of(self));
        }
    }
}
