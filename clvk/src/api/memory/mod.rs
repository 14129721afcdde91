//! Entry points that create buffers, and those common to all memory objects.

pub mod flags;
pub mod image;
pub mod image_transfer;
mod planar;
pub mod sampler;
pub mod svm;
pub mod transfer;

use std::ffi::c_void;

use opencl_sys::*;
use vk_backend::{Extent, Layout};

use crate::api::ext::external::{CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, MemoryProperties};
use crate::api::ffi::args::{Callback, Handle, HostPointer, In, UserData};
use crate::api::ffi::info::Info;
use crate::api::queue::event::Events;
use crate::error::{Result, ensure, error, fail};
use crate::object::Ref;
use crate::runtime::command::{Action, Command, Touch};
use crate::runtime::context::Context;
use crate::runtime::memory::shared_address::HostAccess;
use crate::runtime::memory::storage::{Store, Use};
use crate::runtime::memory::{self, Memory};
use crate::runtime::schedule::queue::Queue;

impl Handle<Memory> {
    /// The memory object, for a command on `queue`.
    pub fn on(self, queue: &Queue) -> Result<Ref<Memory>> {
        let memory = self.get()?;
        queue.context.check_owns(&memory)?;
        Ok(memory)
    }

    pub fn buffer_on(self, queue: &Queue) -> Result<Ref<Memory>> {
        let buffer = self.on(queue)?;
        ensure!(buffer.image.is_none(), CL_INVALID_MEM_OBJECT, "the memory object is an image, not a buffer");
        Ok(buffer)
    }
}

/// Refuses a range of a buffer that is empty or does not lie within it.
pub fn checked_range(buffer: &Memory, offset: usize, size: usize) -> Result<std::ops::Range<u64>> {
    let end = offset.checked_add(size).map(|end| end as u64).filter(|&end| size > 0 && end <= buffer.size);
    let outside = || {
        error!(CL_INVALID_VALUE, "{size} bytes at offset {offset} are not a part of a buffer of {} bytes", buffer.size)
    };
    Ok(offset as u64..end.ok_or_else(outside)?)
}

pub fn create_buffer(
    context: Handle<Context>,
    flags: cl_mem_flags,
    size: usize,
    host: HostPointer,
) -> Result<Ref<Memory>> {
    create_buffer_with_properties(context, In::NULL, flags, size, host)
}

pub fn create_buffer_with_properties(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    size: usize,
    host: HostPointer,
) -> Result<Ref<Memory>> {
    let (context, size) = (context.get()?, size as u64);
    let properties = MemoryProperties::read(&context, properties, true)?;
    flags::check(flags)?;
    let limit = context.max_allocation();
    ensure!((1..=limit).contains(&size), CL_INVALID_BUFFER_SIZE, "a buffer has 1 to {limit} bytes, not {size}");
    if properties.is_import() {
        let flags = flags::for_import(flags, host)?;
        let storage = std::sync::Arc::new(properties.import()?.buffer(size)?);
        return Ok(properties.publish(Memory::over(context, flags, storage)));
    }
    let flags = flags::for_new(flags, host)?;
    let host = (!host.is_null()).then(|| host.place(Layout::default(), Extent::line(size))).transpose()?;
    if let Some((allocation, offset)) = host.and_then(|host| context.svm().at(host.address())) {
        let is_readable = flags & CL_MEM_USE_HOST_PTR != 0 || allocation.host_access != HostAccess::Never;
        ensure!(is_readable, CL_INVALID_HOST_PTR, "the host pointer is that of a device allocation");
        ensure!(
            offset + size <= allocation.size,
            CL_INVALID_BUFFER_SIZE,
            "the buffer is larger than its SVM allocation"
        );
    }
    let buffer = Memory::buffer(context, flags, size, host, properties.has_address)?;
    Ok(properties.publish(buffer))
}

pub fn create_sub_buffer(
    parent: Handle<Memory>,
    flags: cl_mem_flags,
    kind: cl_uint,
    region: In<[usize; 2]>,
) -> Result<Ref<Memory>> {
    let parent = parent.get()?;
    ensure!(
        parent.image.is_none() && parent.parent.is_none(),
        CL_INVALID_MEM_OBJECT,
        "only a whole buffer has sub-buffers"
    );
    let flags = flags::for_child(flags, &parent)?;
    ensure!(kind == CL_BUFFER_CREATE_TYPE_REGION, CL_INVALID_VALUE, "{kind:#x} is not a way to create a sub-buffer");
    let Some([offset, size]) = region.read() else { fail!(CL_INVALID_VALUE, "the region is null") };
    ensure!(size > 0, CL_INVALID_BUFFER_SIZE, "the region is empty");
    let range = checked_range(&parent, offset, size)?;
    let align = parent.context.devices.iter().map(|device| device.base_alignment()).min().unwrap_or(1);
    ensure!(
        range.start.is_multiple_of(align),
        CL_MISALIGNED_SUB_BUFFER_OFFSET,
        "{offset} is not a multiple of {align}"
    );
    Ok(Memory::child(&parent, flags, range).publish())
}

pub fn on_destruction(handle: Handle<Memory>, callback: Callback<Memory>, data: UserData) -> Result<()> {
    let memory = handle.get()?;
    let Some(callback) = callback else { fail!(CL_INVALID_VALUE, "the callback is null") };
    memory.destructors.push(move || callback(handle, data));
    Ok(())
}

pub fn get_info(memory: Handle<Memory>, name: cl_uint) -> Result<Info> {
    let memory = memory.get()?;
    let address = memory.host_address;
    Ok(match name {
        CL_MEM_TYPE => Info::of(
            memory
                .image
                .as_ref()
                .map_or(CL_MEM_OBJECT_BUFFER, |image| crate::api::memory::image::type_of(image.geometry.shape)),
        ),
        CL_MEM_FLAGS => Info::of(memory.flags),
        CL_MEM_SIZE => Info::of(memory.size as usize),
        CL_MEM_HOST_PTR => Info::of(address as usize),
        CL_MEM_MAP_COUNT => Info::of(memory.mappings.count() as cl_uint),
        CL_MEM_REFERENCE_COUNT => Info::of(memory.references()),
        CL_MEM_CONTEXT => Info::handle(&memory.context),
        CL_MEM_ASSOCIATED_MEMOBJECT => Info::optional_handle(memory.parent.as_deref()),
        CL_MEM_OFFSET => {
            Info::of(memory.parent.as_ref().map_or(0, |parent| memory.layout.offset - parent.layout.offset) as usize)
        }
        CL_MEM_USES_SVM_POINTER => {
            Info::flag(memory.context.svm().at(address).is_some_and(|(found, _)| found.usm.is_none()))
        }
        CL_MEM_PROPERTIES => Info::list(&memory.properties),
        CL_MEM_DEVICE_ADDRESS_EXT => {
            let root = memory.parent.as_ref().unwrap_or(&memory);
            let has_address = memory.image.is_none()
                && root.properties.chunks(2).any(|pair| pair == [CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT.into(), 1]);
            ensure!(
                has_address,
                CL_INVALID_OPERATION,
                "the buffer was not made with CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT"
            );
            let address = |device| memory.storage.address(device) + memory.layout.offset;
            Info::list(&memory.context.devices.iter().copied().map(address).collect::<Vec<_>>())
        }
        _ => return Err(Info::unknown(name)),
    })
}

pub fn check_migration_flags(flags: cl_mem_migration_flags) -> Result<()> {
    let known = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    ensure!(flags & !known == 0, CL_INVALID_VALUE, "{flags:#x} is not a valid set of migration flags");
    Ok(())
}

pub fn migrate(
    queue: &Ref<Queue>,
    count: cl_uint,
    list: In<Handle<Memory>>,
    flags: cl_mem_migration_flags,
) -> Result<Command> {
    ensure!(count > 0 && !list.is_null(), CL_INVALID_VALUE, "the list of memory objects is empty");
    // SAFETY: the application gave this count with `list`.
    let objects =
        unsafe { list.slice(count as usize) }.iter().map(|handle| handle.on(queue)).collect::<Result<Vec<_>>>()?;
    check_migration_flags(flags)?;
    let mut touch = Touch::default();
    // The host keeps no copy of its own, so there is nothing to move towards it.
    for memory in objects.into_iter().filter(|_| flags & CL_MIGRATE_MEM_OBJECT_HOST == 0) {
        memory.storage.prepare(queue.device)?;
        let how = if flags == 0 { Use::Read } else { Use::Replace };
        touch.uses.push((Store::Memory(memory.clone()), memory.range(), how));
    }
    Ok(Command::new(CL_COMMAND_MIGRATE_MEM_OBJECTS, Action::Touch(touch)))
}

/// Enqueues a map whose box and flags have been checked.
pub fn map(
    queue: Handle<Queue>,
    memory: &Ref<Memory>,
    (origin, extent): ([u64; 3], Extent),
    blocking: cl_bool,
    map_flags: cl_map_flags,
    events: Events,
) -> Result<*mut c_void> {
    let kind = if memory.image.is_some() { CL_COMMAND_MAP_IMAGE } else { CL_COMMAND_MAP_BUFFER };
    let (action, mapping) = memory::view(memory, origin, extent).map(queue.get()?.device, map_flags)?;
    events.enqueue(queue, |_| Ok(Command::new(kind, action).blocking(blocking)))?;
    memory.mappings.add(mapping);
    Ok(mapping.place.pointer().cast())
}

pub fn map_buffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    events: Events,
) -> Result<*mut c_void> {
    let buffer = buffer.buffer_on(&*queue.get()?)?;
    let range = checked_range(&buffer, offset, size)?;
    flags::check_map_of(&buffer, flags)?;
    map(queue, &buffer, ([range.start, 0, 0], Extent::line(size as u64)), blocking, flags, events)
}

pub fn unmap(queue: Handle<Queue>, memory: Handle<Memory>, pointer: HostPointer, events: Events) -> Result<()> {
    let memory = memory.on(&*queue.get()?)?;
    memory.mappings.end(pointer.address(), |mapping| {
        events.enqueue(queue, |queue| {
            let action = memory::mapped_view(&memory, mapping).unmap(queue.device, mapping)?;
            Ok(Command::new(CL_COMMAND_UNMAP_MEM_OBJECT, action))
        })
    })
}
