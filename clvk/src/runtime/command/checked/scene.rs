//! The memory that a checked launch may reach, as it is when the launch is enqueued.

use std::sync::Arc;

use opencl_sys::*;

use crate::object::Ref;
use crate::runtime::command::pointers::LARGEST_ELEMENT;
use crate::runtime::context::Context;
use crate::runtime::device::DeviceRef;
use crate::runtime::memory::Memory;
use crate::runtime::memory::storage::Storage;
use crate::runtime::memory::svm::Allocation;
use crate::runtime::program::arguments::{Arguments, Value};
use crate::runtime::program::kernel::DeviceKernel;
use crate::runtime::program::{Origin, Program};

/// A buffer, a sub-buffer or an allocation.
#[derive(Clone)]
pub struct Region {
    /// `None` for a program's own variables.
    pub storage: Option<Arc<Storage>>,
    /// Where it starts, in the storage and among the device's addresses.
    pub offset: u64,
    pub address: u64,
    pub size: u64,
    pub is_writable: bool,
    pub is_released: bool,
}

/// What a pointer argument is set to.
pub struct Argument {
    pub name: String,
    pub address: u64,
    pub region: Option<Region>,
}

pub struct Scene {
    /// One for each of the kernel's arguments.
    pub arguments: Vec<Argument>,
    /// Where a pointer from memory may lead, in the order of addresses.
    pub listed: Vec<Region>,
    pub program: Option<Ref<Program>>,
    /// The work-groups of the whole range.
    pub groups: u64,
}

impl Region {
    fn of_buffer(memory: &Memory, device: DeviceRef) -> Self {
        let (offset, storage) = (memory.layout.offset, memory.storage.clone());
        let (address, is_writable) =
            (storage.address(device) + offset, memory.flags & (CL_MEM_READ_ONLY | CL_MEM_IMMUTABLE_EXT) == 0);
        Region { storage: Some(storage), offset, address, size: memory.size, is_writable, is_released: false }
    }

    fn of_allocation(allocation: &Allocation, is_released: bool) -> Self {
        let (storage, size) = (allocation.storage.clone(), allocation.size);
        let address = storage.shared_address.unwrap_or_default();
        Region { storage: Some(storage), offset: 0, address, size, is_writable: true, is_released }
    }

    fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.address) < self.size
    }
}

impl Scene {
    /// `memory` has each argument's memory object, if it is one.
    pub fn new(
        entry: &DeviceKernel,
        program: Option<&Ref<Program>>,
        arguments: &Arguments,
        memory: &[Option<Ref<Memory>>],
        groups: u64,
    ) -> Self {
        let device = entry.built.device;
        let buffer = |memory: &Option<Ref<Memory>>| {
            memory.as_ref().filter(|memory| memory.image.is_none()).map(|memory| Region::of_buffer(memory, device))
        };
        let data = entry.built.resources.data().map(|data| {
            let (address, size) = (data.address(), entry.built.executable.data().bytes.len() as u64);
            Region { storage: None, offset: 0, address, size, is_writable: true, is_released: false }
        });
        let mut listed: Vec<Region> = program.iter().flat_map(|program| exposed(&program.context, device)).collect();
        listed.extend(memory.iter().filter_map(buffer).chain(data));
        let listed = without_overlaps(listed);

        let describe = |(index, (value, memory)): (usize, (&Value, &Option<Ref<Memory>>))| {
            let name = name_of(entry.info(), index);
            match (value, buffer(memory)) {
                (&Value::Pointer(address @ 1..), _) => {
                    // A pointer may also be just past its array, or one element before it.
                    let near = [address, address - 1, address.saturating_add(LARGEST_ELEMENT)];
                    let region = near.into_iter().find_map(|near| listed.iter().find(|region| region.contains(near)));
                    Argument { name, address, region: region.cloned() }
                }
                (_, region) => Argument { name, address: region.as_ref().map_or(0, |region| region.address), region },
            }
        };
        let arguments = arguments.values.iter().zip(memory).enumerate().map(describe).collect();
        Scene { arguments, listed, program: program.cloned(), groups }
    }

    /// The text that the program was made from, if it was.
    pub fn source(&self) -> Option<&[u8]> {
        if let Origin::Source(text) = &self.program.as_ref()?.origin { Some(text) } else { None }
    }
}

pub fn name_of(kernel: &spirv_lowering::Kernel, argument: usize) -> String {
    Some(kernel.args[argument].name.clone())
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| format!("argument {argument}"))
}

/// The memory whose addresses the application knows.
fn exposed(context: &Context, device: DeviceRef) -> Vec<Region> {
    let allocations = context.svm().live_and_released().into_iter().filter(|(allocation, _)| allocation.is_on(device));
    let allocations = allocations.map(|(allocation, is_released)| Region::of_allocation(&allocation, is_released));
    allocations.chain(context.addressed_buffers().iter().map(|memory| Region::of_buffer(memory, device))).collect()
}

/// Sorts regions, and joins those that overlap. Those are parts of one storage.
fn without_overlaps(mut regions: Vec<Region>) -> Vec<Region> {
    regions.sort_by_key(|region| region.address);
    regions.dedup_by(|later, earlier| {
        let overlaps = earlier.contains(later.address);
        if overlaps {
            earlier.size = earlier.size.max(later.address - earlier.address + later.size);
            earlier.is_writable |= later.is_writable;
        }
        overlaps
    });
    regions
}
