//! Maps: where the host sees a memory object, and the commands that keep that view and the device's copy in step.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Weak};

use opencl_sys::*;
use parking_lot::{Mutex, RwLock};
use vk_backend::{Buffer, Extent, HostPlace, Layout, Location, Pages};

use super::command::{Action, Touch, Use};
use super::device::DeviceRef;
use super::storage::{Replica, Storage, Store};
use super::transfer::{Copy, Site};
use crate::error::{Result, error};

/// The host's copy of some storage. It is made at the first map and then kept, since making it is slow.
pub enum Window {
    /// The application's own memory, at this address.
    Given(u64),
    Pages(Pages),
    Pinned(Pinned),
}

/// Host memory that the device reaches, so that a copy to or from it needs no staging.
pub struct Pinned {
    address: u64,
    storage: Arc<Storage>,
}

/// All pinned windows by address. Applications map a buffer in order to get fast memory for their transfers.
static PINNED: RwLock<BTreeMap<u64, Weak<Storage>>> = RwLock::new(BTreeMap::new());

impl Pinned {
    fn new(device: DeviceRef, size: u64) -> Option<Self> {
        let buffer = Buffer::new(device.engine().ok()?.gpu, size, device.base_alignment(), Location::Host).ok()?;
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
pub(super) fn pinned_site(place: HostPlace, extent: Extent, device: DeviceRef) -> Option<Site> {
    let span = place.0.span(extent);
    let (start, storage) =
        PINNED.read().range(..=span.start).next_back().map(|(&start, weak)| (start, weak.upgrade()))?;
    let storage =
        storage.filter(|storage| span.end <= start + storage.size && storage.homes().any(|home| home == device))?;
    Some(Site::Buffer(Store::Bare(storage), Layout { offset: span.start - start, ..place.0 }))
}

/// A box of some storage that the host is to see.
pub struct View {
    pub store: Store,
    /// Where the box is for the device.
    pub site: Site,
    /// Where it is in the storage's bytes, or in an image's window.
    pub layout: Layout,
    pub extent: Extent,
}

impl View {
    pub fn line(store: Store, range: Range<u64>) -> Self {
        let extent = Extent::line(range.end - range.start);
        let layout = Layout::packed(range.start, extent);
        Self { site: Site::Buffer(store.clone(), layout), store, layout, extent }
    }

    /// The host's side: its address, and the site to copy to, unless it is the device's memory itself.
    fn host_side(&self, device: DeviceRef) -> Result<(HostPlace, Option<Site>)> {
        let storage = &*self.store;
        storage.prepare(device)?;
        if storage.window.get().is_none() {
            if let Site::Buffer(..) = self.site
                && let Some(place) = storage.buffer(device).on_host(self.layout)
            {
                return Ok((place, None));
            }
            let pinned = storage.has_one_device().then(|| Pinned::new(device, storage.size)).flatten();
            let window = pinned
                .map_or_else(|| Pages::new(storage.size).map(Window::Pages), |pinned| Ok(Window::Pinned(pinned)))?;
            storage.window.get_or_init(|| window);
        }
        let at = |address| HostPlace(self.layout.moved([address, 0, 0]));
        let plain = |place| (place, Some(Site::Host(place, Some(self.store.clone()))));
        Ok(match storage.window.wait() {
            Window::Given(address) => plain(at(*address)),
            Window::Pages(pages) => plain(HostPlace::new(pages.pointer(), self.layout)),
            Window::Pinned(pinned) => {
                (at(pinned.address), Some(Site::Buffer(Store::Bare(pinned.storage.clone()), self.layout)))
            }
        })
    }

    /// The action that shows the box to the host, and where it appears.
    pub fn map(&self, device: DeviceRef, flags: cl_map_flags) -> Result<(Action, Mapping)> {
        let (place, window) = self.host_side(device)?;
        let (writes, discards) = (flags != CL_MAP_READ, flags == CL_MAP_WRITE_INVALIDATE_REGION);
        let mapping =
            Mapping { place, layout: self.layout, extent: self.extent, writes_back: writes && window.is_some() };
        let action = match window {
            Some(window) if !discards => Action::Copy(Copy::new(self.site.clone(), window, self.extent, device)?),
            Some(_) => Action::Marker,
            None => {
                let how = if writes { Use::Update } else { Use::Read };
                let uses = vec![(self.store.clone(), self.layout.span(self.extent), how)];
                Action::Touch(Touch { uses, host_reads: None, host_writes: Some(place.0.span(self.extent)) })
            }
        };
        Ok((action, mapping))
    }

    /// The action that ends a mapping of this box.
    pub fn unmap(&self, device: DeviceRef, mapping: &Mapping) -> Result<Action> {
        if mapping.writes_back
            && let (_, Some(window)) = self.host_side(device)?
        {
            return Ok(Action::Copy(Copy::new(window, self.site.clone(), self.extent, device)?));
        }
        Ok(Action::Touch(Touch { host_reads: Some(mapping.place.0.span(self.extent)), ..Touch::default() }))
    }
}

/// A map that has not been unmapped. It holds no object, so that it keeps none alive.
#[derive(Clone, Copy)]
pub struct Mapping {
    pub place: HostPlace,
    pub layout: Layout,
    pub extent: Extent,
    writes_back: bool,
}

#[derive(Default)]
pub struct Mappings(Mutex<Vec<Mapping>>);

impl Mappings {
    pub fn count(&self) -> usize {
        self.0.lock().len()
    }

    pub fn add(&self, mapping: Mapping) {
        self.0.lock().push(mapping);
    }

    /// Ends the latest mapping at this address, unless `unmap` fails.
    pub fn end(&self, address: u64, unmap: impl FnOnce(&Mapping) -> Result<()>) -> Result<()> {
        let mut list = self.0.lock();
        let index = list.iter().rposition(|mapping| mapping.place.0.offset == address);
        let mapping = list.remove(index.ok_or_else(|| error!(CL_INVALID_VALUE, "nothing is mapped at {address:#x}"))?);
        drop(list);
        unmap(&mapping).inspect_err(|_| self.add(mapping))
    }

    /// Whether one of the mappings contains these addresses.
    pub(super) fn covers(&self, addresses: &Range<u64>) -> bool {
        let covers = |span: Range<u64>| span.start <= addresses.start && addresses.end <= span.end;
        self.0.lock().iter().any(|mapping| covers(mapping.place.0.span(mapping.extent)))
    }
}
