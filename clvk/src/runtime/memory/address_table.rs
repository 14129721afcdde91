//! Host memory that several devices import, each at an address of its own. Kernels find those addresses in a table,
//! whose layout is that of [`spirv_lowering::address_table`].

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use opencl_sys::*;
use os::pages::Pages;
use spirv_lowering::address_table::{POINTERS, SLOT_BYTES, SLOTS};
use vk_backend::Buffer;

use super::storage::{Replica, Storage};
use crate::error::{Result, ensure, error};
use crate::runtime::device::{DeviceRef, MAX_DEVICES};

/// A context's table on each device, by the device's index. One is made when it gets its first entry.
pub struct AddressTables([OnceLock<Arc<AddressTable>>; MAX_DEVICES]);

pub struct AddressTable {
    pub buffer: Buffer,
    entries: Arc<Pages>,
}

/// An allocation's pages and its entries. It lasts until every device has let go of the memory.
struct Listed {
    tables: Vec<Arc<Pages>>,
    slots: Range<u64>,
    /// Last, so that the slots are not free before their entries are cleared.
    pages: Pages,
}

impl Default for AddressTables {
    fn default() -> Self {
        Self([const { OnceLock::new() }; MAX_DEVICES])
    }
}

impl AddressTables {
    #[inline]
    pub fn of(&self, device: DeviceRef) -> Option<&Arc<AddressTable>> {
        self.0[device.index].get()
    }

    pub(super) fn allocate(&self, devices: &[DeviceRef], bytes: u64) -> Result<(u64, Storage)> {
        let tables = devices.iter().map(|device| self.entries(device)).collect::<Result<Vec<_>>>()?;
        let (slots, pages) = free_slots(bytes)?;
        let listed = Arc::new(Listed { tables, slots, pages });
        let address = listed.pages.pointer().addr() as u64;
        let import = |(&device, table): (&DeviceRef, &Arc<Pages>)| {
            // SAFETY: the buffer keeps the pages.
            let buffer = unsafe { Buffer::import(device.gpu()?, listed.pages.pointer(), bytes, Some(listed.clone())) }?;
            listed.set_entries(table, buffer.address().wrapping_sub(address));
            Ok((device, Replica::Buffer(buffer)))
        };
        let replicas = devices.iter().zip(&listed.tables).map(import).collect::<Result<Vec<_>>>()?;
        Ok((address, Storage::shared(bytes, replicas)))
    }

    fn entries(&self, device: DeviceRef) -> Result<Arc<Pages>> {
        if let Some(table) = self.of(device) {
            return Ok(table.entries.clone());
        }
        let can_import = device.capabilities().host_import_alignment.is_some();
        ensure!(
            can_import,
            CL_OUT_OF_RESOURCES,
            "{} cannot import the host's memory, and so shares none with other devices",
            device.name()
        );
        let bytes = SLOTS * size_of::<u64>() as u64;
        let entries = Arc::new(Pages::new(bytes)?);
        // SAFETY: the buffer keeps the pages.
        let buffer = unsafe { Buffer::import(device.gpu()?, entries.pointer(), bytes, Some(entries.clone())) }?;
        Ok(self.0[device.index].get_or_init(|| Arc::new(AddressTable { buffer, entries })).entries.clone())
    }
}

/// Pages at the start of a slot. An allocation that has any byte of a slot has its first, so the system's refusal to
/// map an address twice is all that keeps slots apart.
fn free_slots(bytes: u64) -> Result<(Range<u64>, Pages)> {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    // The system has room for this much, so a refusal below is for the address.
    drop(Pages::new(bytes)?);
    let count = bytes.div_ceil(SLOT_BYTES);
    let attempt = |_| {
        let first = NEXT.fetch_add(count, Relaxed) % SLOTS;
        let slots = Some(first..first + count).filter(|slots| first > 0 && slots.end <= SLOTS)?;
        Some((slots, Pages::at(POINTERS.start + first * SLOT_BYTES, bytes, None)?))
    };
    let found = (0..SLOTS / count).find_map(attempt);
    found.ok_or_else(|| error!(CL_OUT_OF_RESOURCES, "no address is free for {bytes} bytes that several devices share"))
}

impl Listed {
    fn set_entries(&self, table: &Pages, difference: u64) {
        for slot in self.slots.clone() {
            // SAFETY: the table has an entry for each slot, and these slots are this allocation's alone.
            unsafe { table.pointer().cast::<u64>().add(slot as usize).write_volatile(difference) };
        }
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        self.tables.iter().for_each(|table| self.set_entries(table, 0));
    }
}
