//! One end of a transfer: where a box of bytes starts, in host memory, a buffer or an image.

use std::ops::Range;

use vk_backend::{DeviceRegion, Extent, HostRegion, Layout};

use super::storage::{Store, Use};
use crate::error::Result;
use crate::runtime::device::DeviceRef;

#[derive(Clone)]
pub enum Endpoint {
    /// With the owner of the memory, if it is the driver's.
    Host(HostRegion, Option<Store>),
    Buffer(Store, Layout),
    /// The first coordinate counts bytes.
    Image(Store, [u64; 3]),
}

impl Endpoint {
    /// Whether boxes of this size at two endpoints on the device share a byte.
    pub fn overlaps(&self, other: &Self, extent: Extent) -> bool {
        match (self, other) {
            (Self::Buffer(one, a), Self::Buffer(two, b)) => std::ptr::eq(&**one, &**two) && a.overlaps(*b, extent),
            (Self::Image(one, a), Self::Image(two, b)) => {
                std::ptr::eq(&**one, &**two) && (0..3).all(|axis| a[axis].abs_diff(b[axis]) < extent.0[axis])
            }
            _ => false,
        }
    }

    pub fn host_span(&self, extent: Extent) -> Option<Range<u64>> {
        if let Self::Host(place, _) = self { Some(place.span(extent)) } else { None }
    }

    /// The storage that a box here lies in, the bytes that it spans, and what reading or writing the box does to them.
    pub fn storage_use(&self, extent: Extent, writes: bool) -> Option<(&Store, Range<u64>, Use)> {
        let (store, span) = match self {
            Self::Host(..) => return None,
            Self::Buffer(store, layout) => (store, layout.span(extent)),
            Self::Image(store, _) => (store, 0..store.size),
        };
        let covers_span = span.end - span.start == extent.bytes();
        let how = match (writes, covers_span) {
            (false, _) => Use::Read,
            (true, true) => Use::Replace,
            (true, false) => Use::Update,
        };
        Some((store, span, how))
    }

    /// Allocates the memory on `device`, if it is not there yet.
    pub fn prepare(&self, device: DeviceRef) -> Result<()> {
        match self {
            Self::Host(..) => Ok(()),
            Self::Buffer(store, _) | Self::Image(store, _) => store.prepare(device),
        }
    }

    pub fn on_device(&self, device: DeviceRef) -> Option<DeviceRegion<'_>> {
        match self {
            Self::Host(..) => None,
            Self::Buffer(store, layout) => Some(DeviceRegion::Buffer(store.buffer(device), *layout)),
            Self::Image(store, origin) => Some(DeviceRegion::Image(store.image(device), *origin)),
        }
    }

    /// Whether the host may write a box here itself. In memory that is not coherent, a box must be whole cache lines.
    pub fn is_writable_on_host(&self, extent: Extent, device: DeviceRef) -> bool {
        let Self::Buffer(store, layout) = self else { return self.on_host(device).is_some() };
        let (buffer, span) = (store.buffer(device), layout.span(extent));
        let is_unbroken = span.end - span.start == extent.bytes();
        buffer.is_mapped() && (!buffer.needs_flushing() || (is_unbroken && buffer.can_flush_alone(&span, store.size)))
    }

    pub fn on_host(&self, device: DeviceRef) -> Option<HostRegion> {
        match self {
            Self::Host(place, _) => Some(*place),
            _ => self.on_device(device)?.on_host(),
        }
    }
}
