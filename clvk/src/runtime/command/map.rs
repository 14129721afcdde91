//! The commands that keep the host's view of mapped memory and the device's copy in step.

use opencl_sys::*;

use super::transfer::Copy;
use super::{Action, Touch};
use crate::error::Result;
use crate::runtime::device::DeviceRef;
use crate::runtime::memory::mapping::{Mapping, View};
use crate::runtime::memory::storage::Use;

impl View {
    /// The action that shows the box to the host, and where it appears.
    pub fn map(&self, device: DeviceRef, flags: cl_map_flags) -> Result<(Action, Mapping)> {
        let (place, window) = self.host_side(device)?;
        let (writes, discards) = (flags != CL_MAP_READ, flags == CL_MAP_WRITE_INVALIDATE_REGION);
        let mapping =
            Mapping { place, layout: self.layout, extent: self.extent, writes_back: writes && window.is_some() };
        let action = match window {
            Some(window) if !discards => Action::Copy(Copy::new(self.endpoint.clone(), window, self.extent, device)?),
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
            return Ok(Action::Copy(Copy::new(window, self.endpoint.clone(), self.extent, device)?));
        }
        Ok(Action::Touch(Touch { host_reads: Some(mapping.place.0.span(self.extent)), ..Touch::default() }))
    }
}
