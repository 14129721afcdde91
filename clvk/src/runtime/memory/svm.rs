//! Memory that the application knows by a pointer: shared virtual memory, and Intel's unified shared memory. This is a
//! context's list of such allocations. `shared_address` finds each an address.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use locks::{Mutex, RwLock};
use opencl_sys::*;
use vk_backend::{Extent, HostRegion, Layout};

use super::address_table::AddressTables;
use super::endpoint::Endpoint;
use super::mapping::Mappings;
use super::shared_address::{self, HostAccess};
use super::storage::{Storage, Store};
use super::window;
use crate::error::{Result, ensure};
use crate::runtime::context::Context;
use crate::runtime::device::DeviceRef;

/// The most allocations, and the most bytes, that are in quarantine.
const QUARANTINED: usize = 256;
const QUARANTINED_BYTES: u64 = 256 << 20;

pub struct Allocation {
    /// As it was asked for. The storage is whole pages.
    pub size: u64,
    pub storage: Arc<Storage>,
    pub mappings: Mappings,
    pub host_access: HostAccess,
    /// `None` for SVM.
    pub usm: Option<Usm>,
}

/// What the application said of an allocation of unified shared memory.
#[derive(Clone, Copy)]
pub struct Usm {
    pub kind: cl_unified_shared_memory_type_intel,
    pub device: Option<DeviceRef>,
    pub flags: cl_mem_alloc_flags_intel,
}

#[derive(Default)]
pub struct Allocations {
    by_address: RwLock<BTreeMap<u64, Arc<Allocation>>>,
    /// When kernels are checked, the latest allocations to be freed are kept, so that their addresses lead to no other.
    quarantine: Mutex<VecDeque<Arc<Allocation>>>,
    pub tables: AddressTables,
}

impl Context {
    pub fn svm(&self) -> &Allocations {
        self.state()
    }

    /// Makes an allocation that these devices reach. Its address is a multiple of the page size.
    pub fn allocate(&self, devices: &[DeviceRef], size: u64, host_access: HostAccess, usm: Option<Usm>) -> Result<u64> {
        let all = self.svm();
        let (address, mut storage) =
            self.with_room(|| shared_address::place(self, &all.tables, devices, size, host_access))?;
        storage.shared_address = Some(address);
        let allocation =
            Allocation { size, storage: Arc::new(storage), mappings: Mappings::default(), host_access, usm };
        all.by_address.write().insert(address, Arc::new(allocation));
        Ok(address)
    }
}

impl Allocation {
    pub fn is_on(&self, device: DeviceRef) -> bool {
        self.storage.homes().any(|home| home == device)
    }
}

impl Allocations {
    pub fn free(&self, address: u64) -> Result<()> {
        let freed = self.by_address.write().remove(&address);
        ensure!(freed.is_some(), CL_INVALID_VALUE, "{address:#x} is not an allocation of the context");
        if crate::settings::get().check.kernels.bounds {
            let mut kept = self.quarantine.lock();
            kept.extend(freed);
            let totals = kept
                .iter()
                .rev()
                .scan(0, |total, allocation| Some(*total + allocation.size).inspect(|&sum| *total = sum));
            let excess = kept.len() - totals.take(QUARANTINED).take_while(|&total| total <= QUARANTINED_BYTES).count();
            let oldest: Vec<_> = kept.drain(..excess).collect();
            drop(kept);
            drop(oldest);
        }
        Ok(())
    }

    /// Every allocation, and those in quarantine, each with whether it has been freed.
    pub fn live_and_released(&self) -> Vec<(Arc<Allocation>, bool)> {
        let mut all: Vec<_> = self.by_address.read().values().map(|allocation| (allocation.clone(), false)).collect();
        all.extend(self.quarantine.lock().iter().map(|allocation| (allocation.clone(), true)));
        all
    }

    pub fn is_empty(&self) -> bool {
        self.by_address.read().is_empty()
    }

    /// The allocation that contains these addresses, and their offset in it.
    pub fn find(&self, addresses: Range<u64>) -> Option<(Arc<Allocation>, u64)> {
        let all = self.by_address.read();
        let (start, allocation) = all.range(..=addresses.start).next_back()?;
        (addresses.end <= start + allocation.size).then(|| (allocation.clone(), addresses.start - start))
    }

    /// The allocation that has the byte at this address, and the byte's offset in it.
    pub fn at(&self, address: u64) -> Option<(Arc<Allocation>, u64)> {
        self.find(address..address.checked_add(1)?)
    }

    /// A box at the application's pointer, as the memory that it really is.
    pub fn endpoint(&self, place: HostRegion, extent: Extent, device: DeviceRef) -> Result<Endpoint> {
        let span = place.span(extent);
        let Some((allocation, offset)) = self.at(span.start) else {
            return Ok(window::pinned_endpoint(place, extent, device).unwrap_or(Endpoint::Host(place, None)));
        };
        let (bytes, size) = (span.end - span.start, allocation.size);
        ensure!(
            bytes <= size - offset,
            CL_INVALID_VALUE,
            "{bytes} bytes from byte {offset} overrun an allocation of {size}"
        );
        let store = Store::Bare(allocation.storage.clone());
        let is_on_host = match allocation.host_access {
            HostAccess::Never => false,
            HostAccess::WhileMapped => allocation.storage.window.get().is_some() && allocation.mappings.covers(&span),
            HostAccess::Always => !allocation.is_on(device),
        };
        Ok(if is_on_host {
            Endpoint::Host(place, Some(store))
        } else {
            Endpoint::Buffer(store, Layout { offset, ..place.layout() })
        })
    }
}
