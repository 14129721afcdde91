//! Entry points of `cl_khr_external_memory` and `cl_arm_import_memory`, and the properties that ask for an import.

use std::sync::Arc;

use interop::{Direction, HardwareBuffer, MemoryKind};
use opencl_sys::*;

use crate::api::ffi::args::{Handle, HostPointer, In};
use crate::api::ffi::offered::{Form, Offered};
use crate::api::ffi::property_list::PropertyList;
use crate::api::memory::flags;
use crate::error::{Result, ensure, error, fail};
use crate::object::Ref;
use crate::runtime::command::Command;
use crate::runtime::context::Context;
use crate::runtime::device::extensions::Extension;
use crate::runtime::device::{Device, DeviceRef};
use crate::runtime::memory::Memory;
use crate::runtime::memory::import::{self, Import};
use crate::runtime::schedule::queue::Queue;
use crate::runtime::sharing::ownership;

pub const CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT: cl_uint = 0x5000;
const CL_MEM_DEVICE_HANDLE_LIST_KHR: cl_uint = opencl_sys::CL_MEM_DEVICE_HANDLE_LIST_KHR as cl_uint;
const CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_NAME_KHR: cl_uint = 0x2069;

const KINDS: [(cl_uint, MemoryKind, Form); 5] = [
    (CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR, MemoryKind::OpaqueFd, Form::Descriptor),
    (CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR, MemoryKind::DmaBuf, Form::Descriptor),
    (CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_KHR, MemoryKind::OpaqueWin32, Form::Win32),
    (CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_KMT_KHR, MemoryKind::OpaqueWin32Kmt, Form::Win32),
    (CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_NAME_KHR, MemoryKind::OpaqueWin32, Form::Win32Name),
];

pub fn handle_types(device: &Device) -> Vec<cl_uint> {
    KINDS.iter().filter(|row| device.imports_memory(row.1)).map(|row| row.0).collect()
}

/// The properties of a new buffer or image.
pub struct MemoryProperties {
    /// As the application gave them.
    pub given: Vec<u64>,
    /// The buffer's device address can be asked for.
    pub has_address: bool,
    import: Option<(MemoryKind, Offered, Vec<DeviceRef>)>,
}

impl MemoryProperties {
    pub fn read(context: &Context, properties: In<u64>, is_buffer: bool) -> Result<Self> {
        let mut list = PropertyList::new(properties, CL_INVALID_PROPERTY);
        let (mut has_address, mut devices, mut handle) = (false, None, None);
        while let Some(name) = list.name()? {
            match (name, KINDS.iter().find(|row| row.0 == name)) {
                (CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, _) if is_buffer && context.has_device_addresses() => {
                    has_address = list.flags(1)? == 1
                }
                (CL_MEM_DEVICE_HANDLE_LIST_KHR, _) => devices = Some(list.devices(context)?),
                (_, Some(row)) => {
                    ensure!(handle.is_none(), CL_INVALID_PROPERTY, "there is more than one handle to import");
                    handle = Some((row.1, list.handle(row.2)));
                }
                _ => return Err(list.unknown()),
            }
        }
        ensure!(
            handle.is_some() || devices.is_none(),
            CL_INVALID_PROPERTY,
            "there is a list of devices, but no handle"
        );
        let mut import = None;
        if let Some((kind, handle)) = handle {
            let devices = devices.unwrap_or_else(|| context.devices.clone());
            if let Some(device) = devices.iter().find(|device| !device.imports_memory(kind)) {
                fail!(CL_INVALID_DEVICE, "{} imports no {kind:?} memory", device.name());
            }
            import = Some((kind, handle, devices));
        }
        Ok(Self { given: list.into_given(), has_address, import })
    }

    pub fn is_import(&self) -> bool {
        self.import.is_some()
    }

    pub fn import(&self) -> Result<Import<'_>> {
        let (kind, handle, devices) = self.import.as_ref().expect("the properties ask for an import");
        Ok(Import { kind: *kind, handle: handle.borrow()?, devices })
    }

    /// Makes the object's handle. Only now that nothing can fail does an import take the application's descriptor.
    pub fn publish(self, mut memory: Memory) -> Ref<Memory> {
        self.import.into_iter().for_each(|(_, handle, _)| handle.accept());
        memory.properties = self.given;
        memory.publish()
    }
}

fn check_support(devices: &[DeviceRef], extension: Extension) -> Result<()> {
    match devices.iter().find(|device| !device.has(extension)) {
        Some(device) => fail!(CL_INVALID_PROPERTY, "{} lacks {extension:?}", device.name()),
        None => Ok(()),
    }
}

pub fn acquire(queue: &Ref<Queue>, count: cl_uint, list: In<Handle<Memory>>) -> Result<Command> {
    Ok(ownership::transfer(imported(queue, count, list)?, Direction::Acquire))
}

pub fn release(queue: &Ref<Queue>, count: cl_uint, list: In<Handle<Memory>>) -> Result<Command> {
    Ok(ownership::transfer(imported(queue, count, list)?, Direction::Release))
}

fn imported(queue: &Queue, count: cl_uint, list: In<Handle<Memory>>) -> Result<Vec<Ref<Memory>>> {
    ensure!((count == 0) == list.is_null(), CL_INVALID_VALUE, "the list of memory objects and its count disagree");
    let checked = |handle: &Handle<Memory>| {
        let memory = handle.get()?;
        ensure!(
            memory.storage.imported_as.is_some(),
            CL_INVALID_MEM_OBJECT,
            "a memory object was not made from a handle"
        );
        let is_reached = memory.storage.homes().any(|device| device == queue.device);
        ensure!(is_reached, CL_INVALID_COMMAND_QUEUE, "a memory object was not imported for {}", queue.device.name());
        Ok(memory)
    };
    // SAFETY: the application gave this count with `list`.
    unsafe { list.slice(count as usize) }.iter().map(checked).collect()
}

/// What `clImportMemoryARM`'s properties say that the memory is.
fn arm_import_type(properties: In<isize>) -> Result<isize> {
    let mut import_type = CL_IMPORT_TYPE_HOST_ARM;
    let mut list = PropertyList::new(properties, CL_INVALID_PROPERTY);
    while let Some(name) = list.name()? {
        let (name, value) = (name as isize, list.value() as isize);
        match (name, value) {
            (CL_IMPORT_TYPE_ARM, _) => import_type = value,
            // A hardware buffer that Vulkan can use as a buffer has one plane and one layer.
            (CL_IMPORT_ANDROID_HARDWARE_BUFFER_PLANE_INDEX_ARM | CL_IMPORT_ANDROID_HARDWARE_BUFFER_LAYER_INDEX_ARM, 0)
            | (CL_IMPORT_TYPE_PROTECTED_ARM, 0)
            // Every submission makes its writes available to the host.
            | (CL_IMPORT_DMA_BUF_DATA_CONSISTENCY_WITH_HOST_ARM, 0 | 1) => {}
            _ => fail!(CL_INVALID_PROPERTY, "{name:#x} = {value:#x} is not a supported import property"),
        }
    }
    Ok(import_type)
}

pub fn import_arm(
    context: Handle<Context>,
    flags: cl_mem_flags,
    properties: In<isize>,
    memory: HostPointer,
    size: usize,
) -> Result<Ref<Memory>> {
    let context = context.get()?;
    let flags = flags::for_import(flags & !CL_MEM_USE_HOST_PTR, HostPointer::NULL)?;
    let import_type = arm_import_type(properties)?;
    ensure!(!memory.is_null(), CL_INVALID_VALUE, "the memory is null");
    let devices = &context.devices;
    // `whole` is the allocation's size, where that is known.
    let checked_size = |whole: Option<u64>| {
        let size = whole.filter(|_| size == usize::MAX).unwrap_or(size as u64);
        let limit = whole.unwrap_or(u64::MAX).min(context.max_allocation());
        (1..=limit)
            .contains(&size)
            .then_some(size)
            .ok_or_else(|| error!(CL_INVALID_BUFFER_SIZE, "1 to {limit} bytes can be imported, not {size}"))
    };
    let storage = match import_type {
        CL_IMPORT_TYPE_HOST_ARM => {
            check_support(devices, Extension::cl_arm_import_memory_host)?;
            // SAFETY: the extension has the application keep the memory for as long as the buffer.
            unsafe { import::host_memory(devices, memory.pointer(), checked_size(None)?) }?
        }
        CL_IMPORT_TYPE_DMA_BUF_ARM => {
            check_support(devices, Extension::cl_arm_import_memory_dma_buf)?;
            let descriptor = memory.as_input::<cl_int>().read().map_or(Offered::NONE, Offered::descriptor);
            let import = Import { kind: MemoryKind::DmaBuf, handle: descriptor.borrow()?, devices };
            import.buffer(checked_size(import.kind.size_of(import.handle)?)?)?
        }
        CL_IMPORT_TYPE_ANDROID_HARDWARE_BUFFER_ARM => {
            check_support(devices, Extension::cl_arm_import_memory_android_hardware_buffer)?;
            // SAFETY: the application says that this is a hardware buffer.
            let buffer = unsafe { HardwareBuffer::new(memory.pointer().cast()) }?;
            import::hardware_buffer(devices, &buffer, checked_size(Some(buffer.size()))?)?
        }
        _ => fail!(CL_INVALID_PROPERTY, "{import_type:#x} is not a type of import"),
    };
    Ok(Memory::over(context.clone(), flags, Arc::new(storage)).publish())
}
