//! Maps: where the host sees a memory object, and which parts of it are mapped.

use std::ops::Range;

use opencl_sys::*;
use os::pages::Pages;
use parking_lot::Mutex;
use vk_backend::{Extent, HostPlace, Layout};

use super::endpoint::Endpoint;
use super::storage::Store;
use super::window::{Pinned, Window};
use crate::error::{Result, error};
use crate::runtime::device::DeviceRef;

/// A box of some storage that the host is to see.
pub struct View {
    pub store: Store,
    /// Where the box is for the device.
    pub endpoint: Endpoint,
    /// Where it is in the storage's bytes, or in an image's window.
    pub layout: Layout,
    pub extent: Extent,
}

impl View {
    pub fn line(store: Store, range: Range<u64>) -> Self {
        let extent = Extent::line(range.end - range.start);
        let layout = Layout::packed(range.start, extent);
        Self { endpoint: Endpoint::Buffer(store.clone(), layout), store, layout, extent }
    }

    /// The host's side: its address, and the endpoint to copy to, unless it is the device's memory itself.
    pub fn host_side(&self, device: DeviceRef) -> Result<(HostPlace, Option<Endpoint>)> {
        let storage = &*self.store;
        storage.prepare(device)?;
        if storage.window.get().is_none() {
            if let Endpoint::Buffer(..) = self.endpoint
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
        let plain = |place| (place, Some(Endpoint::Host(place, Some(self.store.clone()))));
        Ok(match storage.window.wait() {
            Window::Given(address) => plain(at(*address)),
            Window::Pages(pages) => plain(HostPlace::new(pages.pointer(), self.layout)),
            Window::Pinned(pinned) => {
                (at(pinned.address), Some(Endpoint::Buffer(Store::Bare(pinned.storage.clone()), self.layout)))
            }
        })
    }
}

/// A map that has not been unmapped. It holds no object, so that it keeps none alive.
#[derive(Clone, Copy)]
pub struct Mapping {
    pub place: HostPlace,
    pub layout: Layout,
    pub extent: Extent,
    /// Ending it must copy the window to the device.
    pub writes_back: bool,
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
