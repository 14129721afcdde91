//! Copies to or from one device's allocation on another device's queue. They go by way of the host.

use std::sync::Arc;

use os::pages::Pages;
use vk_backend::{Extent, HostRegion, Layout, StreamId};

use super::transfer::Copy;
use super::{Action, Call, Touch};
use crate::error::Result;
use crate::runtime::device::DeviceRef;
use crate::runtime::memory::endpoint::Endpoint;

/// How much passes through the host at a time.
const PIECE_BYTES: u64 = 32 << 20;

/// A device that has the endpoint's memory, if `device` has not.
pub fn other_home(endpoint: &Endpoint, device: DeviceRef) -> Option<DeviceRef> {
    let Endpoint::Buffer(store, _) = endpoint else { return None };
    store.homes().next().filter(|_| store.homes().all(|home| home != device))
}

/// Copies a line of bytes between host memory and allocations, on whichever devices these are.
pub fn copy(from: Endpoint, to: Endpoint, bytes: u64, device: DeviceRef) -> Action {
    let addresses = |endpoint: &Endpoint| match endpoint {
        Endpoint::Buffer(store, _) => store.shared_address.map(|start| start..start + store.size),
        _ => endpoint.host_span(Extent::line(bytes)),
    };
    let touch = Touch { host_reads: addresses(&from), host_writes: addresses(&to), ..Touch::default() };
    let function = Box::new(move || {
        let pages = Pages::new(bytes.min(PIECE_BYTES))?;
        for start in (0..bytes).step_by(PIECE_BYTES as usize) {
            let extent = Extent::line(PIECE_BYTES.min(bytes - start));
            // SAFETY: the pages are large enough, ours alone, and kept until both copies have ended.
            let place = unsafe { HostRegion::new(pages.pointer(), extent.bytes(), Layout::packed(0, extent)) };
            let between = || Endpoint::Host(place, None);
            run(Copy { from: piece(&from, start, extent), to: between(), extent }, &from, device)?;
            run(Copy { from: between(), to: piece(&to, start, extent), extent }, &to, device)?;
        }
        Ok(())
    });
    Action::Call(Arc::new(Call { before: vec![Action::Touch(touch)], function, after: Vec::new() }))
}

fn piece(line: &Endpoint, start: u64, extent: Extent) -> Endpoint {
    match line {
        Endpoint::Host(place, owner) => Endpoint::Host(place.at(Layout::packed(start, extent)), owner.clone()),
        Endpoint::Buffer(store, layout) => {
            Endpoint::Buffer(store.clone(), Layout::packed(layout.offset + start, extent))
        }
        Endpoint::Image(..) => unreachable!("no pointer leads to an image"),
    }
}

fn run(copy: Copy, end: &Endpoint, device: DeviceRef) -> Result<()> {
    let device = other_home(end, device).unwrap_or(device);
    copy.run(device, device.streams()?.get(StreamId::SERVICE)?)
}
