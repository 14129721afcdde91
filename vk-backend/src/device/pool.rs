//! Keeps released buffers for reuse. Allocating a large one takes milliseconds, and array libraries make and release
//! one for every operation.
//!
//! A buffer can be reused while its old commands still run, since the new ones can be made to follow them.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use ash::vk;
use locks::Mutex;

use super::Device;
use super::heaps::{Backing, Mapping};
use super::ticket::Frontier;
use crate::adapter::capabilities::Capabilities;
use crate::adapter::memory_types::MemoryUsage;

/// Smaller buffers come from slabs, so reusing one saves only a few Vulkan calls. That is not worth rounding its size or
/// following its old commands.
const LARGE_BYTES: u64 = 64 << 10;
/// How many small buffers are kept.
const MAX_SMALL: usize = 64;
/// A buffer that nothing has wanted for this long is given back to the system.
const LIFE: Duration = Duration::from_secs(2);
/// This much staging memory is kept however long it is unused.
const HOST_RESERVE_BYTES: u64 = 64 << 20;
/// How many of the oldest buffers of a size are looked at.
const SEARCH_LENGTH: usize = 8;

/// Which released buffers a new one may take over. An owner is any number that tells one user of the device from
/// another, and never waits for another's commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reuse {
    /// Only those that the device has finished with.
    Idle { owner: u64 },
    /// Failing that, for a large buffer, the oldest that the same owner has released, if more than `spare` of those are
    /// busy.
    InOrder { owner: u64, spare: usize },
}

impl Reuse {
    /// For buffers that the driver makes for itself.
    pub const IDLE: Self = Self::Idle { owner: 0 };

    pub(crate) fn owner(self) -> u64 {
        let (Self::Idle { owner } | Self::InOrder { owner, .. }) = self;
        owner
    }
}

/// A `VkBuffer` with its memory.
#[derive(Default)]
pub(crate) struct BoundBuffer {
    pub raw: vk::Buffer,
    pub capacity: u64,
    pub address: u64,
    pub mapping: Option<Mapping>,
    pub backings: Vec<Backing>,
}

impl BoundBuffer {
    pub(crate) fn destroy_after(self, device: &Device, last_uses: Frontier) {
        // SAFETY: this runs once the last commands that could use the buffer have finished.
        device.destroy_after(last_uses, move |device| unsafe {
            device.raw.destroy_buffer(self.raw, None);
            self.backings.into_iter().for_each(|backing| backing.free(device));
        });
    }
}

pub(crate) struct Spare {
    pub buffer: BoundBuffer,
    pub last_uses: Frontier,
    owner: u64,
    released: Instant,
}

pub(crate) struct Pool {
    max_bytes: u64,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    /// By usage and capacity, oldest first. No list is empty.
    spares: BTreeMap<(MemoryUsage, u64), VecDeque<Spare>>,
    bytes: u64,
    small_count: usize,
    /// The part of that which is not for [`MemoryUsage::Device`].
    host_bytes: u64,
}

/// What to allocate for a buffer of this size. Sixteen steps for each doubling let similar sizes share buffers.
pub(crate) fn capacity_for(bytes: u64) -> u64 {
    if bytes < LARGE_BYTES { bytes } else { bytes.next_multiple_of(1 << (bytes.ilog2() - 4)) }
}

impl Pool {
    pub(super) fn new(device: &Capabilities) -> Self {
        // Unified memory is also the application's.
        let max_bytes = device.memory_bytes / if device.unified_memory { 8 } else { 3 };
        Self { max_bytes, contents: Mutex::default() }
    }
}

impl Contents {
    fn remove(&mut self, key: (MemoryUsage, u64), index: usize) -> Option<Spare> {
        let list = self.spares.get_mut(&key)?;
        let spare = list.remove(index)?;
        if list.is_empty() {
            self.spares.remove(&key);
        }
        self.bytes -= key.1;
        self.small_count -= usize::from(key.1 < LARGE_BYTES);
        self.host_bytes -= if key.0 == MemoryUsage::Device { 0 } else { key.1 };
        Some(spare)
    }

    /// The key of the oldest buffer among those that `is_candidate` picks.
    fn oldest(&self, is_candidate: impl Fn(MemoryUsage, &Spare) -> bool) -> Option<(MemoryUsage, u64)> {
        let candidates = self.spares.iter().filter(|(key, list)| is_candidate(key.0, &list[0]));
        candidates.min_by_key(|(_, list)| list[0].released).map(|(key, _)| *key)
    }
}

impl Device {
    pub(crate) fn take_spare(&self, usage: MemoryUsage, capacity: u64, align: u64, reuse: Reuse) -> Option<Spare> {
        let mut contents = self.pool.contents.lock();
        let list = contents.spares.get(&(usage, capacity))?;
        let suitable = || {
            list.iter().enumerate().take(SEARCH_LENGTH).filter(|(_, spare)| spare.buffer.address.is_multiple_of(align))
        };
        let idle = suitable().find(|(_, spare)| self.is_all_completed(&spare.last_uses));
        let busy = || {
            let Reuse::InOrder { owner, spare: to_spare } = reuse else { return None };
            // The host's own accesses would not wait for the old commands.
            let own = || suitable().filter(|(_, spare)| spare.owner == owner && spare.buffer.mapping.is_none());
            own().next().filter(|_| capacity >= LARGE_BYTES && own().count() > to_spare)
        };
        let (index, _) = idle.or_else(busy)?;
        contents.remove((usage, capacity), index)
    }

    pub(crate) fn keep_spare(&self, usage: MemoryUsage, buffer: BoundBuffer, last_uses: Frontier, owner: u64) {
        if buffer.capacity > self.pool.max_bytes {
            return buffer.destroy_after(self, last_uses);
        }
        let mut contents = self.pool.contents.lock();
        contents.bytes += buffer.capacity;
        contents.small_count += usize::from(buffer.capacity < LARGE_BYTES);
        contents.host_bytes += if usage == MemoryUsage::Device { 0 } else { buffer.capacity };
        let list = contents.spares.entry((usage, buffer.capacity)).or_default();
        list.push_back(Spare { buffer, last_uses, owner, released: Instant::now() });
        drop(contents);
        self.evict(|contents| match contents {
            _ if contents.bytes > self.pool.max_bytes => contents.oldest(|_, _| true),
            _ if contents.small_count > MAX_SMALL => contents.oldest(|_, spare| spare.buffer.capacity < LARGE_BYTES),
            _ => None,
        });
    }

    /// Gives back the buffers that have gone unused.
    pub fn trim_pool(&self) {
        let is_surplus =
            |contents: &Contents, usage| usage == MemoryUsage::Device || contents.host_bytes > HOST_RESERVE_BYTES;
        let now = Instant::now();
        self.evict(|contents| {
            contents.oldest(|usage, spare| is_surplus(contents, usage) && now > spare.released + LIFE)
        });
    }

    /// Gives back every buffer, each as soon as its commands have finished.
    pub(crate) fn empty_pool(&self) {
        self.evict(|contents| contents.spares.keys().next().copied());
    }

    fn evict(&self, choose: impl Fn(&Contents) -> Option<(MemoryUsage, u64)>) {
        let next = || {
            let mut contents = self.pool.contents.lock();
            choose(&contents).and_then(|key| contents.remove(key, 0))
        };
        while let Some(spare) = next() {
            spare.buffer.destroy_after(self, spare.last_uses);
        }
    }
}
