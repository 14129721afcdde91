//! Windows: the host's copies of storage that it cannot reach directly.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use os::pages::Pages;
use parking_lot::RwLock;
use vk_backend::{Buffer, Extent, HostPlace, Layout, Location};

use super::endpoint::Endpoint;
use super::storage::{Replica, Storage, Store};
use crate::runtime::device::DeviceRef;

/// The host's copy of some storage. It is made at the first map and then kept, since making it is slow.
pub enum Window {
    /// The application's own memory, at this address.
    Given(u64),
    Pages(Pages),
    Pinned(Pinned),
}

/// Host memory that the device reaches, so that a copy to or from it needs no staging.
pub struct Pinned {
    pub(super) address: u64,
    pub(super) storage: Arc<Storage>,
}

/// All pinned windows by address. Applications map a buffer in order to get fast memory for their transfers.
static PINNED: RwLock<BTreeMap<u64, Weak<Storage>>> = RwLock::new(BTreeMap::new());

impl Pinned {
    pub(super) fn new(device: DeviceRef, size: u64) -> Option<Self> {
        let buffer = Buffer::new(device.gpu().ok()?, size, device.base_alignment(), Location::Host).ok()?;
        let address = buffer.on_host(Layout::default())?.0.offset;
        let storage = Arc::new(Storage::shared(size, [(device, Replica::Buffer(buffer))]));
        PINNED.write().insert(address, Arc::downgrade(&storage));
        Some(Self { address, storage })
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        PINNED.write().remove(&self.address);
    }
}

/// A box of host memory as `device` reaches it, if it lies within a pinned window.
pub(super) fn pinned_endpoint(place: HostPlace, extent: Extent, device: DeviceRef) -> Option<Endpoint> {
    let span = place.0.span(extent);
    let (start, storage) =
        PINNED.read().range(..=span.start).next_back().map(|(&start, weak)| (start, weak.upgrade()))?;
    let storage =
        storage.filter(|storage| span.end <= start + storage.size && storage.homes().any(|home| home == device))?;
    Some(Endpoint::Buffer(Store::Bare(storage), Layout { offset: span.start - start, ..place.0 }))
}
