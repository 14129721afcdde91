//! The contents of a buffer or an image: a replica on each device that uses it, and moving them between those.

use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use vk_backend::{Access, Buffer, Extent, HostPlace, Image, ImageDesc, Layout, Location, Place, Recorder, Ticket};

use super::Memory;
use super::lent::Loan;
use super::residency::Residency;
use super::window::Window;
use crate::error::Result;
use crate::object::Ref;
use crate::runtime::device::DeviceRef;

/// How much moves between two devices at a time.
const MIGRATION_BYTES: u64 = 32 << 20;

pub struct Storage {
    pub size: u64,
    pub(super) image: Option<ImageDesc>,
    replicas: Vec<(DeviceRef, OnceLock<Replica>)>,
    /// `None` where there is one replica, or all are the same memory.
    residency: Option<Mutex<Residency>>,
    /// Where maps go, if not to the replicas themselves.
    pub(super) window: OnceLock<Window>,
    /// Something other than a kernel's argument may lead to this memory.
    pub is_exposed: bool,
    /// The kind of handle that it was imported from.
    pub imported_as: Option<interop::MemoryKind>,
    /// Alive for as long as Vulkan has the application's memory, if the storage is that.
    pub(super) loan: Weak<Loan>,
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
    /// Storage with undefined contents, which is allocated at once on the first device that can hold it, and on the
    /// others when they use it.
    pub fn new(devices: &[DeviceRef], size: u64, image: Option<ImageDesc>) -> Result<Self> {
        let replicas = devices.iter().map(|&device| (device, OnceLock::new())).collect();
        let residency = (devices.len() > 1).then(|| Mutex::new(Residency::new(u64::MAX)));
        let storage = Self { image, replicas, residency, is_exposed: false, ..Self::shared(size, []) };
        devices[1..]
            .iter()
            .fold(storage.prepare(devices[0]), |first, device| first.or_else(|_| storage.prepare(device)))?;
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
            window: OnceLock::new(),
            is_exposed: true,
            imported_as: None,
            loan: Weak::new(),
        }
    }

    /// Storage that is the application's own memory, if every device is as fast on that as on its own.
    pub fn in_place(devices: &[DeviceRef], host: HostPlace, size: u64) -> Option<Self> {
        let loan = Arc::new(Loan::new(host.0.span(Extent::line(size))));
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
            let gpu = device.gpu()?;
            let fits = self.size <= device.max_allocation();
            let replica = match self.image {
                _ if !fits => Err(vk_backend::Error::OutOfDeviceMemory)?,
                Some(desc) => Replica::Image(Image::new(gpu, desc)?),
                None => Replica::Buffer(Buffer::new(gpu, self.size, device.base_alignment(), Location::Device)?),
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

    /// The last commands on each device that could have used the storage.
    pub(crate) fn last_uses(&self) -> impl Iterator<Item = (&'static vk_backend::Device, Ticket)> {
        self.homes().filter_map(|device| {
            let ticket = match self.replica(device) {
                Replica::Buffer(buffer) => buffer.busy_until(),
                Replica::Image(image) => image.busy_until(),
            };
            Some((device.gpu_if_open()?, ticket))
        })
    }

    /// Gives new storage its first contents, from a box in the application's memory that is as large.
    pub fn initialize(&self, from: HostPlace) -> Result<()> {
        let device = self.homes().next().expect("new storage is allocated somewhere");
        let (to, extent) = self.part(device, 0..self.size);
        self.write(device, from, to, extent)?;
        self.claim(device, 0..self.size);
        Ok(())
    }

    /// A range of a buffer as a box. An image is always whole.
    fn part(&self, device: DeviceRef, range: Range<u64>) -> (Place<'_>, Extent) {
        match self.image {
            Some(ImageDesc { size: [width, height, depth], texel_bytes, .. }) => (
                Place::Image(self.image(device), [0; 3]),
                Extent([u64::from(width) * texel_bytes, height.into(), depth.into()]),
            ),
            None => {
                let extent = Extent::line(range.end - range.start);
                (Place::Buffer(self.buffer(device), Layout::packed(range.start, extent)), extent)
            }
        }
    }

    fn write(&self, device: DeviceRef, from: HostPlace, to: Place, extent: Extent) -> Result<()> {
        if let Some(to) = to.on_host() {
            // SAFETY: the callers' sources are valid, and no command uses a part that is new or stale.
            unsafe { from.copy_to(to, extent) };
        } else {
            // SAFETY: as above.
            unsafe { device.gpu()?.upload(from, to, extent) }?;
        }
        Ok(())
    }

    pub(crate) fn is_current(&self, device: DeviceRef, range: Range<u64>) -> bool {
        let tracked = self.residency.as_ref().zip(self.slot(device));
        tracked.is_none_or(|(residency, slot)| residency.lock().stale(slot, range).is_empty())
    }

    /// Notes that only `device` has the current contents of `range`.
    pub(crate) fn claim(&self, device: DeviceRef, range: Range<u64>) {
        if let Some((residency, slot)) = self.residency.as_ref().zip(self.slot(device)) {
            residency.lock().set(range, 1 << slot);
        }
    }

    /// Makes `range` current on `device`, by way of the host.
    pub(crate) fn bring(&self, device: DeviceRef, range: Range<u64>) -> Result<()> {
        let Some((residency, slot)) = self.residency.as_ref().zip(self.slot(device)) else { return Ok(()) };
        let mut residency = residency.lock();
        let step = if self.image.is_some() { self.size } else { MIGRATION_BYTES };
        for (run, holders) in residency.stale(slot, range) {
            let source = self.replicas[holders.trailing_zeros() as usize].0;
            for start in run.clone().step_by(step as usize) {
                let piece = start..run.end.min(start + step);
                let (from, extent) = self.part(source, piece.clone());
                let pages = os::pages::Pages::new(extent.bytes())?;
                let between = HostPlace::new(pages.pointer(), Layout::packed(0, extent));
                // SAFETY: the pages are as large as the box, and ours alone.
                unsafe { source.gpu()?.download(from, between, extent) }?;
                self.write(device, between, self.part(device, piece).0, extent)?;
            }
            residency.set(run, holders | 1 << slot);
        }
        Ok(())
    }
}
