//! Windows: the host's copies of storage that it cannot reach directly.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use locks::RwLock;
use os::pages::Pages;
use vk_backend::{Buffer, Extent, HostRegion, Layout, MemoryUsage, Reuse};

use super::endpoint::Endpoint;
use super::storage::{Replica, Storage, Store};
use crate::runtime::device::DeviceRef;

/// The host's copy of some storage. It is made at the first map and then kept, since making it is slow.
pub enum Window {
    /// The application's own memory.
    Given(HostRegion),
    Pages(Pages),
    Pinned(Pinned),
}

/// Host memory that the device reaches, so that a copy to or from it needs no staging.
pub struct Pinned {
    pub(super) start: HostRegion,
    pub(super) storage: Arc<Storage>,
}

/// All pinned windows by address. Applications map a buffer in order to get fast memory for their transfers.
static PINNED: RwLock<BTreeMap<u64, Weak<Storage>>> = RwLock::new(BTreeMap::new());

impl Pinned {
    pub(super) fn new(device: DeviceRef, size: u64) -> Option<Self> {
        let gpu = device.gpu().ok().filter(|gpu| gpu.has_coherent_host_memory())?;
        let buffer = Buffer::new(gpu, size, device.base_alignment(), MemoryUsage::Host, Reuse::IDLE).ok()?;
        let start = buffer.on_host(Layout::default()).filter(|_| !buffer.needs_flushing())?;
        let storage = Arc::new(Storage::shared(size, [(device, Replica::Buffer(buffer))]));
        PINNED.write().insert(start.address(), Arc::downgrade(&storage));
        Some(Self { start, storage })
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        PINNED.write().remove(&self.start.address());
    }
}

/// A box of host memory as `device` reaches it, if it lies within a pinned window.
pub(super) fn pinned_endpoint(place: HostRegion, extent: Extent, device: DeviceRef) -> Option<Endpoint> {
    let span = place.span(extent);
    let (start, storage) =
        PINNED.read().range(..=span.start).next_back().map(|(&start, weak)| (start, weak.upgrade()))?;
    let storage =
        storage.filter(|storage| span.end <= start + storage.size && storage.homes().any(|home| home == device))?;
    Some(Endpoint::Buffer(Store::Bare(storage), Layout { offset: span.start - start, ..place.layout() }))
}
