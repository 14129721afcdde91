//! Copies and fills between any of host memory, buffers and images, and the choice of the route that each takes.

use smallvec::SmallVec;
use vk_backend::{DeviceRegion, Extent, HostRegion, Kind, Recorder, STAGING_BYTES, Staged, Stream, Work};

use super::effects::{self, Effect};
use super::{Action, Placement, Touch};
use crate::error::Result;
use crate::runtime::device::DeviceRef;
use crate::runtime::memory::endpoint::Endpoint;
use crate::runtime::memory::lent;

/// Where the host could copy directly, but only by waiting for the device first, it stages up to this much instead.
const WORTH_STAGING: u64 = 256 << 10;
/// A smaller copy gains less from the transfer queue than handing over between two queues costs.
const WORTH_TRANSFER_QUEUE: u64 = 4 << 20;

/// The application promises that host memory in a command stays valid, and untouched, until the command ends. Every
/// `unsafe` block here rests on that.
#[derive(Clone)]
pub struct Copy {
    pub(super) from: Endpoint,
    pub(super) to: Endpoint,
    pub(super) extent: Extent,
}

impl Copy {
    pub fn new(from: Endpoint, to: Endpoint, extent: Extent, device: DeviceRef) -> Result<Self> {
        from.prepare(device)?;
        to.prepare(device)?;
        Ok(Self { from, to, extent })
    }

    /// A copy of memory onto itself, as reading a buffer into its own host pointer may be, moves nothing. It still
    /// orders the commands that use the bytes as a buffer with those that use them as host memory.
    pub fn into_action(self, device: DeviceRef) -> Action {
        let layout = |endpoint: &Endpoint| endpoint.on_host(device).map(HostRegion::layout);
        if layout(&self.from).is_none() || layout(&self.from) != layout(&self.to) {
            return Action::Copy(self);
        }
        let uses = [self.from.storage_use(self.extent, false), self.to.storage_use(self.extent, true)];
        Action::Touch(Touch {
            uses: uses.into_iter().flatten().map(|(store, range, how)| (store.clone(), range, how)).collect(),
            host_reads: self.from.host_span(self.extent),
            host_writes: self.to.host_span(self.extent),
            cache: None,
        })
    }

    /// Both sides as the host reaches them, if it can make the copy by itself.
    fn on_host(&self, device: DeviceRef) -> Option<(HostRegion, HostRegion)> {
        let both = self.from.on_host(device).zip(self.to.on_host(device));
        both.filter(|_| self.to.is_writable_on_host(self.extent, device))
    }

    /// Whether it is a large copy between pinned memory and the device's own.
    pub(super) fn suits_transfer_stream(&self, device: DeviceRef) -> bool {
        let Some((from, to)) = self.from.on_device(device).zip(self.to.on_device(device)) else { return false };
        self.extent.bytes() >= WORTH_TRANSFER_QUEUE
            && from.on_host().is_some() != to.on_host().is_some()
            && device.transfer_stream(from).and(device.transfer_stream(to)).is_some()
    }

    pub(super) fn effects(&self, visit: &mut dyn FnMut(Effect)) {
        effects::on_box(&self.from, self.extent, false, visit);
        effects::on_box(&self.to, self.extent, true, visit);
    }

    pub(super) fn placement(&self, device: DeviceRef, is_clear: impl Fn() -> bool) -> Placement {
        let endpoints = [&self.from, &self.to];
        let host_endpoints = endpoints.iter().filter(|endpoint| matches!(endpoint, Endpoint::Host(..))).count();
        let (bytes, is_direct) = (self.extent.bytes(), self.on_host(device).is_some());
        let is_software = device.adapter.identity.kind == Kind::Software;
        match host_endpoints {
            // Waking a software device takes longer than a small copy does.
            0 if is_software && is_direct && bytes <= WORTH_STAGING && is_clear() => Placement::Here,
            0 => Placement::Device,
            _ if bytes > STAGING_BYTES => Placement::Host,
            _ if is_direct && is_clear() => Placement::Here,
            // Staging reads the host's side early and writes it late, which commands that use it in place would see.
            _ if endpoints
                .iter()
                .filter_map(|endpoint| endpoint.host_span(self.extent))
                .any(|span| lent::is_lent(&span)) =>
            {
                Placement::Host
            }
            _ if !is_direct => Placement::Device,
            1 if bytes <= WORTH_STAGING => Placement::Device,
            _ => Placement::Host,
        }
    }

    pub(super) fn record(&self, recorder: &mut Recorder, device: DeviceRef) -> vk_backend::Result<Option<ReadBack>> {
        let extent = self.extent;
        let on_device =
            |endpoint| Endpoint::on_device(endpoint, device).expect("a copy within the host is placed there");
        match (&self.from, &self.to) {
            (Endpoint::Host(from, _), to) => {
                // SAFETY: see the type's comment.
                let staged = unsafe { recorder.stage_from(*from, extent) }?;
                recorder.copy(staged.region(extent), on_device(to), extent).map(|()| None)
            }
            (from, Endpoint::Host(to, _)) => {
                let staged = recorder.stage_with_header(extent.bytes(), 0, |_| ())?;
                recorder.copy(on_device(from), staged.region(extent), extent)?;
                Ok(Some(ReadBack { staged, to: *to, extent, _ends: [self.from.clone(), self.to.clone()] }))
            }
            (from, to) => recorder.copy(on_device(from), on_device(to), extent).map(|()| None),
        }
    }

    /// `stream` is the queue's own.
    pub(super) fn run(&self, device: DeviceRef, stream: &'static Stream) -> Result<()> {
        let (extent, source, target) = (self.extent, self.from.on_device(device), self.to.on_device(device));
        if let Some((from, to)) = self.on_host(device) {
            source.map_or(Ok(()), |source| source.invalidate(extent))?;
            // SAFETY: see the type's comment. All that the command follows has completed.
            unsafe { from.copy_to(to, extent) };
            return Ok(target.map_or(Ok(()), |target| target.flush(extent))?);
        }
        // Waiting for old commands in the transfer stream would hold up other queues' copies.
        let stream_for = |region: DeviceRegion| {
            let transfer = device.transfer_stream(region).filter(|_| stream.device.is_all_completed(region.ready()));
            transfer.map_or(Ok(stream), |id| stream.streams.get(id))
        };
        let ticket = match (&self.from, &self.to, source, target) {
            (.., Some(from), Some(to)) => {
                let work = Work::after(effects::ready(device, |visit| self.effects(visit)));
                stream.record(&work, |recorder| recorder.copy(from, to, extent))?.1
            }
            // SAFETY: see the type's comment.
            (Endpoint::Host(from, _), .., Some(to)) => unsafe { stream_for(to)?.upload(*from, to, extent) }?,
            (_, Endpoint::Host(to, _), Some(from), _) => {
                // SAFETY: see the type's comment.
                return Ok(unsafe { stream_for(from)?.download(from, *to, extent) }?);
            }
            _ => unreachable!("an endpoint is on the host or on the device"),
        };
        Ok(stream.streams.wait(&ticket.into())?)
    }
}

/// The second half of a read: from staging memory to the application's.
pub struct ReadBack {
    staged: Staged,
    to: HostRegion,
    extent: Extent,
    /// Either may be an object whose destructor callback frees the memory that is still to be written.
    _ends: [Endpoint; 2],
}

impl ReadBack {
    pub(super) fn run(&self) -> Result<()> {
        // SAFETY: see `Copy`. The device has finished writing the staging memory.
        Ok(unsafe { self.staged.copy_to(self.to, self.extent) }?)
    }
}

#[derive(Clone)]
pub struct Fill {
    pub(super) target: Endpoint,
    pub(super) extent: Extent,
    pattern: SmallVec<[u8; 16]>,
}

impl Fill {
    /// The pattern's length is a power of two that divides the box's width. On the host, the box is one line.
    pub fn new(target: Endpoint, extent: Extent, pattern: &[u8], device: DeviceRef) -> Result<Self> {
        target.prepare(device)?;
        Ok(Self { target, extent, pattern: pattern.into() })
    }

    pub(super) fn is_on_host(&self) -> bool {
        matches!(self.target, Endpoint::Host(..))
    }

    pub(super) fn record(&self, recorder: &mut Recorder, device: DeviceRef) -> vk_backend::Result<()> {
        let target = self.target.on_device(device).expect("a fill of host memory is placed on the host");
        recorder.fill(target, self.extent, &self.pattern)
    }

    pub(super) fn run(&self) -> Result<()> {
        let Endpoint::Host(target, _) = self.target else { unreachable!("a fill of device memory is placed there") };
        // SAFETY: see `Copy`.
        let line = unsafe { std::slice::from_raw_parts_mut(target.pointer(), self.extent.bytes() as usize) };
        line.chunks_mut(self.pattern.len()).for_each(|part| part.copy_from_slice(&self.pattern));
        Ok(())
    }
}
