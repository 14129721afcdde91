//! Maps: where the host sees a memory object, and which parts of it are mapped.

use std::collections::BTreeMap;
use std::ops::Range;

use locks::Mutex;
use opencl_sys::*;
use os::pages::Pages;
use vk_backend::{Extent, HostRegion, Layout};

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
    pub fn host_side(&self, device: DeviceRef, writes: bool) -> Result<(HostRegion, Option<Endpoint>)> {
        let storage = &*self.store;
        storage.prepare(device)?;
        if storage.window.get().is_none() {
            if let Endpoint::Buffer(..) = self.endpoint
                && let Some(place) = self.endpoint.on_host(device)
                && (!writes || self.endpoint.is_writable_on_host(self.extent, device))
            {
                return Ok((place, None));
            }
            // The window of an image with levels is mostly gaps, which cost nothing only in ordinary pages.
            let pinned = (storage.has_one_device() && storage.levels() == 1)
                .then(|| Pinned::new(device, storage.size))
                .flatten();
            let window = pinned
                .map_or_else(|| Pages::new(storage.size).map(Window::Pages), |pinned| Ok(Window::Pinned(pinned)))?;
            storage.window.get_or_init(|| window);
        }
        let plain = |place| (place, Some(Endpoint::Host(place, Some(self.store.clone()))));
        Ok(match storage.window.wait() {
            Window::Given(start) => plain(start.at(self.layout)),
            // SAFETY: the pages are as large as the storage, which commands hold while they use the region.
            Window::Pages(pages) => plain(unsafe { HostRegion::new(pages.pointer(), storage.size, self.layout) }),
            Window::Pinned(pinned) => {
                (pinned.start.at(self.layout), Some(Endpoint::Buffer(Store::Bare(pinned.storage.clone()), self.layout)))
            }
        })
    }
}

/// A map that has not been unmapped. It holds no object, so that it keeps none alive.
#[derive(Clone, Copy)]
pub struct Mapping {
    pub place: HostRegion,
    pub layout: Layout,
    pub extent: Extent,
    pub is_writable: bool,
    /// The host sees a copy, not the device's memory itself.
    pub has_window: bool,
}

#[derive(Default)]
pub struct Mappings(Mutex<Table>);

#[derive(Default)]
struct Table {
    /// By address, and then in the order in which they were made.
    mappings: BTreeMap<(u64, u64), Mapping>,
    made: u64,
    /// The most bytes that any has spanned.
    longest: u64,
}

impl Mappings {
    pub fn count(&self) -> usize {
        self.0.lock().mappings.len()
    }

    pub fn add(&self, mapping: Mapping) {
        let (table, span) = (&mut *self.0.lock(), mapping.place.span(mapping.extent));
        table.made += 1;
        table.longest = table.longest.max(span.end - span.start);
        table.mappings.insert((span.start, table.made), mapping);
    }

    /// Ends the latest mapping at this address, unless `unmap` fails.
    pub fn end(&self, address: u64, unmap: impl FnOnce(&Mapping) -> Result<()>) -> Result<()> {
        let mut table = self.0.lock();
        let latest = table.mappings.range((address, 0)..=(address, u64::MAX)).next_back().map(|(key, _)| *key);
        let mapping = latest.and_then(|key| table.mappings.remove(&key));
        drop(table);
        let mapping = mapping.ok_or_else(|| error!(CL_INVALID_VALUE, "nothing is mapped at {address:#x}"))?;
        unmap(&mapping).inspect_err(|_| self.add(mapping))
    }

    /// A mapped part of the storage that overlaps `bytes`, unless both the host and the other user only read.
    pub fn conflict(&self, bytes: &Range<u64>, writes: bool) -> Option<Range<u64>> {
        let table = self.0.lock();
        let rivals = table.mappings.values().filter(|mapping| writes || mapping.is_writable);
        rivals
            .map(|mapping| mapping.layout.span(mapping.extent))
            .find(|own| own.start < bytes.end && bytes.start < own.end)
    }

    /// Whether one of the mappings contains these addresses.
    pub(super) fn covers(&self, addresses: &Range<u64>) -> bool {
        let table = self.0.lock();
        let earlier = table.mappings.range(..=(addresses.start, u64::MAX)).rev();
        let mut near = earlier.take_while(|((start, _), _)| start + table.longest >= addresses.end);
        near.any(|(_, mapping)| addresses.end <= mapping.place.span(mapping.extent).end)
    }
}
