//! The contents of a buffer or an image: a replica on each device that uses it, and moving them between those.

use std::ops::{Deref, Range};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock, Weak};

use locks::{Mutex, rank};
use vk_backend::{
    Access, Buffer, DeviceRegion, Extent, Frontier, HostRegion, Image, ImageDesc, Layout, MemoryUsage, Recorder, Reuse,
    STAGING_BYTES, StreamId, Streams,
};

use super::Memory;
use super::history::History;
use super::lent::Loan;
use super::residency::Residency;
use super::window::Window;
use crate::error::Result;
use crate::object::Ref;
use crate::runtime::context::Context;
use crate::runtime::device::DeviceRef;
use crate::{settings, trace};

/// How much moves between two devices at a time.
const MIGRATION_BYTES: u64 = 32 << 20;
/// With several streams, this many busy buffers of a size are left alone, so that a new one rarely has to wait.
const SPARE_BUFFERS: usize = 2;

/// How a storage's replicas are allocated.
#[derive(Clone, Copy)]
struct Policy {
    /// The application has asked for memory that it will map.
    is_for_host: bool,
    reuse: Reuse,
    /// Where the commands that prepare a replica go.
    stream: StreamId,
}

pub struct Storage {
    /// For an image with mip levels, as if each were as large as the first.
    pub size: u64,
    pub(super) image: Option<ImageDesc>,
    replicas: Vec<(DeviceRef, OnceLock<Replica>)>,
    /// `None` where there is one replica, or all are the same memory.
    residency: Option<Mutex<Residency>>,
    /// Held while contents move between devices, so that they do so once.
    migration: Mutex<(), { rank::JOB }>,
    policy: Policy,
    /// Where maps go, if not to the replicas themselves.
    pub(super) window: OnceLock<Window>,
    /// Something other than a kernel's argument may lead to this memory.
    pub is_exposed: bool,
    /// Where the application finds it, if it is shared virtual memory.
    pub shared_address: Option<u64>,
    /// That address on the host, if the host has no memory there.
    pub(super) reservation: Option<os::pages::Reservation>,
    /// A copy, a fill or a map for writing has named it, at some time.
    pub has_been_target: AtomicBool,
    /// The kind of handle by which it is shared.
    pub imported_as: Option<interop::MemoryKind>,
    /// Alive for as long as Vulkan has the application's memory, if the storage is that.
    pub(super) loan: Weak<Loan>,
    pub history: History,
}

pub enum Replica {
    Buffer(Buffer),
    Image(Image),
}

/// A command's hold on storage. Holding the memory object, where there is one, delays its destructor callbacks.
#[derive(Clone)]
pub enum Store {
    Memory(Ref<Memory>),
    Bare(Arc<Storage>),
}

/// What a command does to a range of storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Read,
    Update,
    /// Every byte is written, and none is read.
    Replace,
}

impl Deref for Store {
    type Target = Storage;

    fn deref(&self) -> &Storage {
        match self {
            Self::Memory(memory) => &memory.storage,
            Self::Bare(storage) => storage,
        }
    }
}

impl Storage {
    /// Storage that is allocated at once on the first device that can hold it, and on the others when they use it.
    /// `contents` is a box in the application's memory that is as large.
    pub fn new(
        context: &Context,
        size: u64,
        image: Option<ImageDesc>,
        contents: Option<HostRegion>,
        is_for_host: bool,
    ) -> Result<Self> {
        let (devices, owner, sole_stream) = (&context.devices, context.number, context.sole_stream());
        let reuse = match (contents, sole_stream) {
            // Filling it would make the host wait for the old commands.
            (Some(_), _) => Reuse::Idle { owner },
            (None, Some(_)) => Reuse::InOrder { owner, spare: 0 },
            (None, None) => Reuse::InOrder { owner, spare: SPARE_BUFFERS },
        };
        let mut storage = Self {
            image,
            replicas: devices.iter().map(|&device| (device, OnceLock::new())).collect(),
            residency: (devices.len() > 1).then(|| Mutex::new(Residency::new(u64::MAX))),
            policy: Policy { is_for_host, reuse, stream: sole_stream.unwrap_or(StreamId::SERVICE) },
            is_exposed: false,
            ..Self::shared(size, [])
        };
        let label = || trace::Label {
            details: serde_json::json!({ "bytes": size }),
            ..trace::Label::new("allocation", "allocation")
        };
        let elsewhere = |first: Result<()>, device: &DeviceRef| first.or_else(|_| storage.prepare(device));
        trace::span(label, || devices[1..].iter().fold(storage.prepare(devices[0]), elsewhere))?;
        if settings::get().check.kernels.unwritten && image.is_none() && contents.is_none() {
            storage.history = History::unwritten(size);
        }
        contents.map_or(Ok(()), |contents| storage.initialize(contents))?;
        Ok(storage)
    }

    /// Storage whose replicas are all the same memory. A device that is not listed cannot use it.
    pub fn shared(size: u64, replicas: impl IntoIterator<Item = (DeviceRef, Replica)>) -> Self {
        let replicas = replicas.into_iter().map(|(device, replica)| (device, OnceLock::from(replica))).collect();
        Self {
            size,
            image: None,
            replicas,
            residency: None,
            migration: Mutex::default(),
            policy: Policy { is_for_host: false, reuse: Reuse::IDLE, stream: StreamId::SERVICE },
            window: OnceLock::new(),
            is_exposed: true,
            shared_address: None,
            reservation: None,
            has_been_target: AtomicBool::new(false),
            imported_as: None,
            loan: Weak::new(),
            history: History::default(),
        }
    }

    /// Storage that is the application's own memory, if every device is as fast on that as on its own.
    pub fn in_place(devices: &[DeviceRef], host: HostRegion, size: u64) -> Option<Self> {
        let loan = Arc::new(Loan::new(host.span(Extent::line(size))));
        let import = |&device: &DeviceRef| {
            let gpu = device.gpu().ok().filter(|_| device.capabilities().unified_memory)?;
            // SAFETY: the application keeps the memory valid for as long as the buffer is in use.
            let buffer = unsafe { Buffer::import(gpu, host.pointer(), size, Some(loan.clone())) }.ok()?;
            Some((device, Replica::Buffer(buffer)))
        };
        let replicas = devices.iter().map(import).collect::<Option<Vec<_>>>()?;
        Some(Self { is_exposed: false, loan: Arc::downgrade(&loan), ..Self::shared(size, replicas) })
    }

    fn slot(&self, device: DeviceRef) -> Option<usize> {
        self.replicas.iter().position(|(own, _)| *own == device)
    }

    /// The devices on which the storage has been allocated.
    pub fn homes(&self) -> impl Iterator<Item = DeviceRef> {
        self.replicas.iter().filter(|(_, replica)| replica.get().is_some()).map(|(device, _)| *device)
    }

    /// Names new storage for Vulkan debuggers.
    pub(crate) fn set_name(&self, name: &str) {
        self.homes().for_each(|device| match self.replica(device) {
            Replica::Buffer(buffer) => buffer.set_name(name),
            Replica::Image(image) => image.set_name(name),
        });
    }

    pub(super) fn levels(&self) -> u64 {
        self.image.map_or(1, |desc| desc.levels.into())
    }

    pub fn has_one_device(&self) -> bool {
        self.replicas.len() == 1
    }

    /// Allocates the replica on `device`, if it is not there yet.
    #[inline]
    pub fn prepare(&self, device: DeviceRef) -> Result<()> {
        let Some((_, cell)) = self.replicas.iter().find(|(own, _)| *own == device) else {
            crate::error::fail!(opencl_sys::CL_INVALID_OPERATION, "{} cannot reach this memory", device.name());
        };
        if cell.get().is_none() {
            let (streams, Policy { is_for_host, reuse, stream }) = (device.streams()?, self.policy);
            // A discrete GPU is too slow on the host's memory, and maps go through a window.
            let is_on_host = is_for_host && device.capabilities().unified_memory;
            let usage = if is_on_host { MemoryUsage::Host } else { MemoryUsage::Device };
            let allocate = |usage| Buffer::new(streams.device, self.size, device.base_alignment(), usage, reuse);
            let replica = match self.image {
                _ if self.size / self.levels() > device.max_allocation() => Err(vk_backend::Error::OutOfDeviceMemory)?,
                Some(desc) => Replica::Image(streams.get(stream)?.new_image(desc)?),
                None => Replica::Buffer(
                    allocate(usage)
                        .or_else(|error| if is_on_host { allocate(MemoryUsage::Device) } else { Err(error) })?,
                ),
            };
            cell.get_or_init(|| replica);
        }
        Ok(())
    }

    #[inline]
    fn replica(&self, device: DeviceRef) -> &Replica {
        self.slot(device).and_then(|slot| self.replicas[slot].1.get()).expect("storage is prepared before it is used")
    }

    #[inline]
    pub fn buffer(&self, device: DeviceRef) -> &Buffer {
        let Replica::Buffer(buffer) = self.replica(device) else { unreachable!("the storage is an image") };
        buffer
    }

    /// The pointer by which kernels know a buffer's storage.
    #[inline]
    pub fn address(&self, device: DeviceRef) -> u64 {
        self.shared_address.unwrap_or_else(|| self.buffer(device).address())
    }

    pub fn image(&self, device: DeviceRef) -> &Image {
        let Replica::Image(image) = self.replica(device) else { unreachable!("the storage is a buffer") };
        image
    }

    pub fn image_desc(&self) -> Option<&ImageDesc> {
        self.image.as_ref()
    }

    /// Counts the commands being recorded as a use of the storage.
    pub(crate) fn keep(&self, recorder: &Recorder, device: DeviceRef) {
        recorder.keep(&[match self.replica(device) {
            Replica::Buffer(buffer) => Access::buffer(buffer, 0..0, false),
            Replica::Image(image) => Access::image(image, false),
        }]);
    }

    /// The commands that every use of the storage on `device` must follow.
    #[inline]
    pub(crate) fn ready(&self, device: DeviceRef) -> &Frontier {
        match self.replica(device) {
            Replica::Buffer(buffer) => &buffer.ready,
            Replica::Image(image) => &image.ready,
        }
    }

    /// The last commands on each device that could have used the storage.
    pub(crate) fn last_uses(&self) -> impl Iterator<Item = (&'static Streams, Frontier)> {
        self.homes().filter_map(|device| {
            let frontier = match self.replica(device) {
                Replica::Buffer(buffer) => buffer.busy_until(),
                Replica::Image(image) => image.busy_until(),
            };
            Some((device.streams_if_open()?, frontier))
        })
    }

    /// Flushes whatever the host has written, for storage that is released while it is mapped.
    pub(super) fn flush_all(&self) {
        for device in self.homes().filter(|_| self.image.is_none()) {
            // Nothing reads these bytes any more, so only the memory's next user could notice a failure.
            let _ = self.buffer(device).flush(0..self.size);
        }
    }

    fn initialize(&mut self, from: HostRegion) -> Result<()> {
        let device = self.homes().next().expect("new storage is allocated somewhere");
        let written = self.write(device, from, 0..self.size)?;
        self.claim(device, 0..self.size);
        match self.replicas.iter_mut().find_map(|(_, replica)| replica.get_mut()) {
            Some(Replica::Buffer(Buffer { ready, .. }) | Replica::Image(Image { ready, .. })) => ready.merge(&written),
            None => unreachable!("the storage has a home"),
        }
        Ok(())
    }

    /// A range of a buffer as a box. Of an image, it is the whole level in which the range starts.
    fn part(&self, device: DeviceRef, range: Range<u64>) -> (DeviceRegion<'_>, Extent) {
        match self.image {
            Some(desc) => {
                let (origin, extent) = desc.level((range.start / (self.size / self.levels())) as u32);
                (DeviceRegion::Image(self.image(device), origin), extent)
            }
            None => {
                let extent = Extent::line(range.end - range.start);
                (DeviceRegion::Buffer(self.buffer(device), Layout::packed(range.start, extent)), extent)
            }
        }
    }

    /// Fills a part that no command uses, as it is new or stale. The result says when the device has the contents.
    fn write(&self, device: DeviceRef, from: HostRegion, range: Range<u64>) -> Result<Frontier> {
        let (to, extent) = self.part(device, range.clone());
        let can_flush = self.image.is_some() || self.buffer(device).can_flush_alone(&range, self.size);
        if let Some(on_host) = to.on_host().filter(|_| can_flush) {
            // SAFETY: the callers' sources are alive, and nothing else uses the target.
            unsafe { from.copy_to(on_host, extent) };
            to.flush(extent)?;
            return Ok(Frontier::default());
        }
        let transfer = device.transfer_stream(to).filter(|_| extent.bytes() > STAGING_BYTES);
        let stream = device.streams()?.get(transfer.unwrap_or(self.policy.stream))?;
        // SAFETY: as above.
        Ok(unsafe { stream.upload(from, to, extent) }?.into())
    }

    pub(crate) fn is_current(&self, device: DeviceRef, range: Range<u64>) -> bool {
        let tracked = self.residency.as_ref().zip(self.slot(device));
        tracked.is_none_or(|(residency, slot)| residency.lock().stale(slot, range).is_empty())
    }

    /// Notes that only `device` has the current contents of `range`.
    pub(crate) fn claim(&self, device: DeviceRef, range: Range<u64>) {
        if let Some((residency, slot)) = self.residency.as_ref().zip(self.slot(device)) {
            residency.lock().claim(range, slot);
        }
    }

    /// Makes `range` current on `device`, by way of the host.
    pub(crate) fn bring(&self, device: DeviceRef, range: Range<u64>) -> Result<()> {
        let Some((residency, slot)) = self.residency.as_ref().zip(self.slot(device)) else { return Ok(()) };
        let _migrating = self.migration.lock();
        let (stale, claims) = {
            let residency = residency.lock();
            (residency.stale(slot, range), residency.claims())
        };
        let step = if self.image.is_some() { self.size / self.levels() } else { MIGRATION_BYTES };
        for (run, holders) in stale {
            let source = self.replicas[holders.trailing_zeros() as usize].0;
            for start in run.clone().step_by(step as usize) {
                let piece = start..run.end.min(start + step);
                let (from, extent) = self.part(source, piece.clone());
                let pages = os::pages::Pages::new(extent.bytes())?;
                let stream = source.streams()?.get(source.transfer_stream(from).unwrap_or(StreamId::SERVICE))?;
                // SAFETY: the pages are as large as the box, ours alone, and kept until both copies have ended.
                let between = unsafe { HostRegion::new(pages.pointer(), extent.bytes(), Layout::packed(0, extent)) };
                // SAFETY: as above.
                unsafe { stream.download(from, between, extent) }?;
                device.streams()?.wait(&self.write(device, between, piece)?)?;
            }
            residency.lock().note_copy(run, holders | 1 << slot, claims);
        }
        Ok(())
    }
}
