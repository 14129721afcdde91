//! Copies and fills between any of host memory, buffers and images, and the choice of the route that each takes.

use std::ops::Range;

use smallvec::SmallVec;
use vk_backend::{Extent, HostPlace, Kind, Layout, Place, Recorder, STAGING_BYTES, Staged};

use super::command::{Action, Placement, Touch, Use};
use super::device::DeviceRef;
use super::lent;
use super::storage::Store;
use crate::error::Result;

/// Where the host could copy directly, but only by waiting for the device first, it stages up to this much instead.
const WORTH_STAGING: u64 = 256 << 10;

/// Where a box of bytes starts.
#[derive(Clone)]
pub enum Site {
    /// With the owner of the memory, if it is the driver's.
    Host(HostPlace, Option<Store>),
    Buffer(Store, Layout),
    /// The first coordinate counts bytes.
    Image(Store, [u64; 3]),
}

impl Site {
    /// Whether boxes of this size at two sites on the device share a byte.
    pub fn overlaps(&self, other: &Self, extent: Extent) -> bool {
        match (self, other) {
            (Self::Buffer(one, a), Self::Buffer(two, b)) => std::ptr::eq(&**one, &**two) && a.overlaps(*b, extent),
            (Self::Image(one, a), Self::Image(two, b)) => {
                std::ptr::eq(&**one, &**two) && (0..3).all(|axis| a[axis].abs_diff(b[axis]) < extent.0[axis])
            }
            _ => false,
        }
    }

    pub(super) fn host_span(&self, extent: Extent) -> Option<Range<u64>> {
        if let Self::Host(place, _) = self { Some(place.0.span(extent)) } else { None }
    }

    pub(super) fn visit(&self, extent: Extent, writes: bool, visit: &mut dyn FnMut(&Store, Range<u64>, Use)) {
        let (store, span) = match self {
            Self::Host(..) => return,
            Self::Buffer(store, layout) => (store, layout.span(extent)),
            Self::Image(store, _) => (store, 0..store.size),
        };
        let covers_span = span.end - span.start == extent.bytes();
        let how = if !writes {
            Use::Read
        } else if covers_span {
            Use::Replace
        } else {
            Use::Update
        };
        visit(store, span, how);
    }

    /// Allocates the memory on `device`, if it is not there yet.
    fn prepare(&self, device: DeviceRef) -> Result<()> {
        match self {
            Self::Host(..) => Ok(()),
            Self::Buffer(store, _) | Self::Image(store, _) => store.prepare(device),
        }
    }

    pub(super) fn on_device(&self, device: DeviceRef) -> Option<Place<'_>> {
        match self {
            Self::Host(..) => None,
            Self::Buffer(store, layout) => Some(Place::Buffer(store.buffer(device), *layout)),
            Self::Image(store, origin) => Some(Place::Image(store.image(device), *origin)),
        }
    }

    fn on_host(&self, device: DeviceRef) -> Option<HostPlace> {
        match self {
            Self::Host(place, _) => Some(*place),
            _ => self.on_device(device)?.on_host(),
        }
    }
}

/// The application promises that host memory in a command stays valid, and untouched, until the command ends. Every
/// `unsafe` block here rests on that.
#[derive(Clone)]
pub struct Copy {
    pub(super) from: Site,
    pub(super) to: Site,
    pub(super) extent: Extent,
}

impl Copy {
    pub fn new(from: Site, to: Site, extent: Extent, device: DeviceRef) -> Result<Self> {
        from.prepare(device)?;
        to.prepare(device)?;
        Ok(Self { from, to, extent })
    }

    /// A copy of memory onto itself, as reading a buffer into its own host pointer may be, moves nothing. It still
    /// orders the commands that use the bytes as a buffer with those that use them as host memory.
    pub fn into_action(self, device: DeviceRef) -> Action {
        if self.from.on_host(device).is_none_or(|from| Some(from) != self.to.on_host(device)) {
            return Action::Copy(self);
        }
        let mut uses = Vec::new();
        self.uses(&mut |store, range, how| uses.push((store.clone(), range, how)));
        let (host_reads, host_writes) = (self.from.host_span(self.extent), self.to.host_span(self.extent));
        Action::Touch(Touch { uses, host_reads, host_writes })
    }

    pub(super) fn uses(&self, visit: &mut dyn FnMut(&Store, Range<u64>, Use)) {
        self.from.visit(self.extent, false, visit);
        self.to.visit(self.extent, true, visit);
    }

    pub(super) fn placement(&self, device: DeviceRef, is_clear: impl Fn() -> bool) -> Placement {
        let sites = [&self.from, &self.to];
        let host_sites = sites.iter().filter(|site| matches!(site, Site::Host(..))).count();
        let (bytes, is_direct) = (self.extent.bytes(), sites.iter().all(|site| site.on_host(device).is_some()));
        let is_software = device.adapter.identity.kind == Kind::Software;
        match host_sites {
            // Waking a software device takes longer than a small copy does.
            0 if is_software && is_direct && bytes <= WORTH_STAGING && is_clear() => Placement::Here,
            0 => Placement::Device,
            _ if bytes > STAGING_BYTES => Placement::Host,
            _ if is_direct && is_clear() => Placement::Here,
            // Staging reads the host's side early and writes it late, which commands that use it in place would see.
            _ if sites.iter().filter_map(|site| site.host_span(self.extent)).any(|span| lent::is_lent(&span)) => {
                Placement::Host
            }
            _ if !is_direct => Placement::Device,
            1 if bytes <= WORTH_STAGING => Placement::Device,
            _ => Placement::Host,
        }
    }

    pub(super) fn record(&self, recorder: &mut Recorder, device: DeviceRef) -> vk_backend::Result<Option<ReadBack>> {
        let extent = self.extent;
        let on_device = |site| Site::on_device(site, device).expect("a copy within the host is placed there");
        match (&self.from, &self.to) {
            (Site::Host(from, _), to) => {
                let staged = recorder.stage(extent.bytes(), |slice| {
                    // SAFETY: see the type's comment. The slice is as large as the box.
                    unsafe { from.copy_to(HostPlace::new(slice.as_mut_ptr(), Layout::packed(0, extent)), extent) }
                })?;
                recorder.copy(staged.place(extent), on_device(to), extent).map(|()| None)
            }
            (from, Site::Host(to, owner)) => {
                let staged = recorder.stage(extent.bytes(), |_| ())?;
                recorder.copy(on_device(from), staged.place(extent), extent)?;
                Ok(Some(ReadBack { staged, to: *to, extent, _owner: owner.clone() }))
            }
            (from, to) => recorder.copy(on_device(from), on_device(to), extent).map(|()| None),
        }
    }

    pub(super) fn run(&self, device: DeviceRef) -> Result<()> {
        let (gpu, extent) = (device.engine()?.gpu, self.extent);
        if let Some((from, to)) = self.from.on_host(device).zip(self.to.on_host(device)) {
            // SAFETY: see the type's comment. All that the command follows has completed.
            unsafe { from.copy_to(to, extent) };
            return Ok(());
        }
        match (&self.from, &self.to, self.from.on_device(device), self.to.on_device(device)) {
            (.., Some(from), Some(to)) => gpu.wait(gpu.record(|recorder| recorder.copy(from, to, extent))?.1)?,
            // SAFETY: see the type's comment.
            (Site::Host(from, _), .., Some(to)) => gpu.wait(unsafe { gpu.upload(*from, to, extent) }?)?,
            // SAFETY: see the type's comment.
            (_, Site::Host(to, _), Some(from), _) => unsafe { gpu.download(from, *to, extent) }?,
            _ => unreachable!("a site is on the host or on the device"),
        }
        Ok(())
    }
}

/// The second half of a read: from staging memory to the application's.
pub struct ReadBack {
    staged: Staged,
    to: HostPlace,
    extent: Extent,
    _owner: Option<Store>,
}

impl ReadBack {
    pub(super) fn run(&self) -> Result<()> {
        // SAFETY: see `Copy`. The device has finished writing the staging memory.
        unsafe { self.staged.on_host(self.extent).copy_to(self.to, self.extent) };
        Ok(())
    }
}

#[derive(Clone)]
pub struct Fill {
    pub(super) target: Site,
    pub(super) extent: Extent,
    pattern: SmallVec<[u8; 16]>,
}

impl Fill {
    /// The pattern's length is a power of two that divides the box's width. On the host, the box is one line.
    pub fn new(target: Site, extent: Extent, pattern: &[u8], device: DeviceRef) -> Result<Self> {
        target.prepare(device)?;
        Ok(Self { target, extent, pattern: pattern.into() })
    }

    pub(super) fn is_on_host(&self) -> bool {
        matches!(self.target, Site::Host(..))
    }

    pub(super) fn record(&self, recorder: &mut Recorder, device: DeviceRef) -> vk_backend::Result<()> {
        let target = self.target.on_device(device).expect("a fill of host memory is placed on the host");
        recorder.fill(target, self.extent, &self.pattern)
    }

    pub(super) fn run(&self) -> Result<()> {
        let Site::Host(target, _) = self.target else { unreachable!("a fill of device memory is placed there") };
        // SAFETY: see `Copy`.
        let line = unsafe { std::slice::from_raw_parts_mut(target.pointer(), self.extent.bytes() as usize) };
        line.chunks_mut(self.pattern.len()).for_each(|part| part.copy_from_slice(&self.pattern));
        Ok(())
    }
}
