//! The commands that keep the host's view of mapped memory and the device's copy in step.

use std::ops::Range;

use opencl_sys::*;

use super::transfer::Copy;
use super::{Action, Epilogue, Touch};
use crate::error::Result;
use crate::runtime::device::DeviceRef;
use crate::runtime::memory::mapping::{Mapping, View};
use crate::runtime::memory::storage::{Store, Use};

/// What a map or an unmap of memory that is not coherent does to the host's cache.
#[derive(Clone)]
pub struct CacheMaintenance {
    store: Store,
    device: DeviceRef,
    bytes: Range<u64>,
    /// An unmap flushes what the host has written. A map invalidates what the host may have cached.
    flushes: bool,
}

impl CacheMaintenance {
    pub(super) fn run(&self) -> vk_backend::Result<()> {
        let (buffer, bytes) = (self.store.buffer(self.device), self.bytes.clone());
        if self.flushes { buffer.flush(bytes) } else { buffer.invalidate(bytes) }
    }

    /// Flushing must come before the batch is submitted, and invalidating after it has finished.
    pub(super) fn record(&self) -> vk_backend::Result<Option<Epilogue>> {
        if self.flushes { self.run().map(|()| None) } else { Ok(Some(Epilogue::Invalidate(self.clone()))) }
    }
}

impl View {
    /// The action that shows the box to the host, and where it appears.
    pub fn map(&self, device: DeviceRef, flags: cl_map_flags) -> Result<(Action, Mapping)> {
        let (is_writable, discards) = (flags != CL_MAP_READ, flags == CL_MAP_WRITE_INVALIDATE_REGION);
        let (place, window) = self.host_side(device, is_writable)?;
        let mapping =
            Mapping { place, layout: self.layout, extent: self.extent, is_writable, has_window: window.is_some() };
        let action = match window {
            Some(window) if !discards => Action::Copy(Copy::new(self.endpoint.clone(), window, self.extent, device)?),
            Some(_) => Action::Marker,
            None => {
                let how = if is_writable { Use::Update } else { Use::Read };
                Action::Touch(Touch {
                    uses: vec![(self.store.clone(), self.layout.span(self.extent), how)],
                    host_reads: None,
                    host_writes: Some(place.span(self.extent)),
                    cache: self.cache_maintenance(device, false),
                })
            }
        };
        Ok((action, mapping))
    }

    /// The action that ends a mapping of this box.
    pub fn unmap(&self, device: DeviceRef, mapping: &Mapping) -> Result<Action> {
        let mut touch = Touch { host_reads: Some(mapping.place.span(self.extent)), ..Touch::default() };
        if mapping.is_writable && !mapping.has_window {
            // The map may have been made through another device's queue.
            let shows_mapping = |&home: &DeviceRef| {
                self.endpoint.on_host(home).is_some_and(|place| place.address() == mapping.place.address())
            };
            touch.cache = self.store.homes().find(shows_mapping).and_then(|home| self.cache_maintenance(home, true));
        } else if mapping.is_writable
            && let (_, Some(window)) = self.host_side(device, true)?
        {
            return Ok(Action::Copy(Copy::new(window, self.endpoint.clone(), self.extent, device)?));
        }
        Ok(Action::Touch(touch))
    }

    fn cache_maintenance(&self, device: DeviceRef, flushes: bool) -> Option<CacheMaintenance> {
        let bytes = self.layout.span(self.extent);
        self.store.buffer(device).needs_flushing().then(|| CacheMaintenance {
            store: self.store.clone(),
            device,
            bytes,
            flushes,
        })
    }
}
