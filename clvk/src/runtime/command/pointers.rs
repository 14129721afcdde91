//! The allocations that a launch's pointer arguments lead to.

use std::sync::Arc;

use opencl_sys::*;
use smallvec::SmallVec;
use spirv_lowering::{LookedUp, MemoryUse, address_table};

use crate::error::{Result, fail};
use crate::runtime::context::Context;
use crate::runtime::device::DeviceRef;
use crate::runtime::memory::address_table::AddressTable;
use crate::runtime::memory::storage::Storage;
use crate::runtime::program::arguments::{Arguments, Value};

/// Code that counts from 1 passes a pointer to the element before an array, which is at most this large.
pub const LARGEST_ELEMENT: u64 = 128;

#[derive(Clone, Default)]
pub(super) struct Pointers {
    /// Each with whether the kernel writes it.
    pub reached: SmallVec<[(Arc<Storage>, bool); 4]>,
    pub table: Option<Arc<AddressTable>>,
}

impl Pointers {
    pub fn new(context: &Context, device: DeviceRef) -> Self {
        let table = if context.devices.len() > 1 { context.svm().tables.of(device).cloned() } else { None };
        Self { reached: SmallVec::new(), table }
    }

    #[inline]
    pub fn looked_up(&self, arguments: &Arguments) -> LookedUp {
        let is_listed = |value: &Value| matches!(value, Value::Pointer(at) if address_table::POINTERS.contains(at));
        let is_shared = |value: &Value| match value {
            Value::Memory(memory) => memory.upgrade().is_some_and(|memory| memory.storage.shared_address.is_some()),
            other => is_listed(other),
        };
        match self.table {
            None => LookedUp::None,
            Some(_) if arguments.values.iter().any(is_shared) => LookedUp::All,
            Some(_) => LookedUp::Untraced,
        }
    }

    /// Notes the kernel's use of a pointer argument, and says whether an allocation contains the address.
    pub fn add(&mut self, context: &Context, device: DeviceRef, address: u64, using: MemoryUse) -> Result<bool> {
        let all = context.svm();
        let Some((allocation, offset)) = all.at(address) else { return Ok(false) };
        // A pointer just past an allocation, or just before one, can lie in its neighbour.
        let before = if offset == 0 { all.at(address - 1) } else { None };
        let after = if allocation.size - offset <= LARGEST_ELEMENT { all.at(address + LARGEST_ELEMENT) } else { None };
        let candidates =
            [allocation].into_iter().chain(before.into_iter().chain(after).map(|(neighbour, _)| neighbour));
        let known = self.reached.len();
        let reached = candidates.filter(|allocation| allocation.is_on(device));
        self.reached.extend(reached.map(|allocation| (allocation.storage.clone(), using.writes)));
        if self.reached.len() == known {
            fail!(
                CL_INVALID_KERNEL_ARGS,
                "the pointer {address:#x} leads to another device's memory, which {} cannot reach",
                device.name()
            );
        }
        Ok(true)
    }
}
