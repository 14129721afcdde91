//! Entry points of `cl_khr_command_buffer`. A recorded command is checked by the same function as an enqueued one.

use std::sync::Arc;

use locks::Mutex;
use opencl_sys::*;

use crate::api::ffi::args::{Handle, HostPointer, In, Out};
use crate::api::ffi::info::Info;
use crate::api::ffi::property_list::PropertyList;
use crate::api::memory::svm;
use crate::api::queue::event::Events;
use crate::api::queue::launch;
use crate::error::{Result, ensure, fail};
use crate::object::{Object, Ref};
use crate::runtime::command::{Action, Command};
use crate::runtime::program::kernel::Kernel;
use crate::runtime::schedule::command_buffer::{CommandBuffer, Dispatch, KernelCommand, RecordedCommand};
use crate::runtime::schedule::queue::Queue;

// opencl-sys gives these names the type of a list's entry.
const CL_COMMAND_BUFFER_FLAGS_KHR: cl_uint = opencl_sys::CL_COMMAND_BUFFER_FLAGS_KHR as cl_uint;
const CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR: cl_uint =
    opencl_sys::CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR as cl_uint;
const CL_MUTABLE_DISPATCH_ASSERTS_KHR: cl_uint = opencl_sys::CL_MUTABLE_DISPATCH_ASSERTS_KHR as cl_uint;

/// opencl-sys 0.6 has the wrong value.
const CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR: cl_uint = 0x12B7;

pub const UPDATABLE_FIELDS: cl_mutable_dispatch_fields_khr = CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR
    | CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_ARGUMENTS_KHR
    | CL_MUTABLE_DISPATCH_EXEC_INFO_KHR;

const NO_ADDITIONAL_WORK_GROUPS: u64 = CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR;

pub fn create(count: cl_uint, queues: In<Handle<Queue>>, properties: In<u64>) -> Result<Ref<CommandBuffer>> {
    let Some(queue) = queues.read().filter(|_| count == 1) else {
        fail!(CL_INVALID_VALUE, "a command buffer has one queue")
    };
    let queue = queue.get()?;
    let (mut list, mut flags, mut asserts) = (PropertyList::new(properties, CL_INVALID_VALUE), 0, 0);
    while let Some(name) = list.name()? {
        match name {
            CL_COMMAND_BUFFER_FLAGS_KHR => {
                flags = list.flags(CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | CL_COMMAND_BUFFER_MUTABLE_KHR)?
            }
            CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR => asserts = list.flags(NO_ADDITIONAL_WORK_GROUPS)?,
            _ => return Err(list.unknown()),
        }
    }
    Ok(CommandBuffer::new(queue, list.into_given(), flags & CL_COMMAND_BUFFER_MUTABLE_KHR != 0, asserts))
}

pub fn finalize(buffer: Handle<CommandBuffer>) -> Result<()> {
    buffer.get()?.finalize()
}

pub fn enqueue(count: cl_uint, queues: In<Handle<Queue>>, buffer: Handle<CommandBuffer>, events: Events) -> Result<()> {
    let buffer = buffer.get()?;
    let queue = match (count, queues.read()) {
        (0, None) => buffer.queue.clone(),
        (1, Some(queue)) => queue.get()?,
        _ => fail!(CL_INVALID_VALUE, "a command buffer runs on one queue, or on its own if the list is null"),
    };
    buffer.queue.context.check_owns(&queue)?;
    ensure!(
        queue.device == buffer.queue.device,
        CL_INVALID_DEVICE,
        "the command buffer was recorded for another device"
    );
    events.give(buffer.enqueue(&queue, events.waits(&queue)?, events.is_wanted())?);
    Ok(())
}

pub fn get_info(buffer: Handle<CommandBuffer>, name: cl_uint) -> Result<Info> {
    let buffer = buffer.get()?;
    Ok(match name {
        CL_COMMAND_BUFFER_NUM_QUEUES_KHR => Info::of(1u32),
        CL_COMMAND_BUFFER_QUEUES_KHR => Info::handle(&buffer.queue),
        CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => Info::of(buffer.references()),
        CL_COMMAND_BUFFER_STATE_KHR => Info::of(buffer.state()),
        CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => Info::list(&buffer.properties),
        CL_COMMAND_BUFFER_CONTEXT_KHR => Info::handle(&buffer.queue.context),
        _ => return Err(Info::unknown(name)),
    })
}

/// The arguments with which every `clCommand*KHR` opens and closes.
pub struct Recorded {
    pub buffer: Handle<CommandBuffer>,
    pub queue: Handle<Queue>,
    pub properties: In<u64>,
    pub count: cl_uint,
    pub list: In<cl_sync_point_khr>,
    pub point: Out<cl_sync_point_khr>,
    pub command: Out<Handle<KernelCommand>>,
}

impl Recorded {
    fn add(&self, make: impl FnOnce(&Ref<CommandBuffer>) -> Result<RecordedCommand>) -> Result<()> {
        let buffer = self.buffer.get()?;
        ensure!(
            self.queue.is_null(),
            CL_INVALID_COMMAND_QUEUE,
            "the queue must be null, since a command buffer has only one"
        );
        let agree = (self.count == 0) == self.list.is_null();
        ensure!(agree, CL_INVALID_SYNC_POINT_WAIT_LIST_KHR, "the list of sync points and its count disagree");
        // SAFETY: the application gave this count with `self.list`.
        self.point.set(buffer.add(unsafe { self.list.slice(self.count as usize) }, || make(&buffer))?);
        Ok(())
    }

    /// Records a command that cannot be changed later.
    pub fn fixed(self, make: impl FnOnce(&Ref<Queue>) -> Result<Command>) -> Result<()> {
        self.add(|buffer| {
            ensure!(self.properties.read().unwrap_or(0) == 0, CL_INVALID_VALUE, "this command has no properties");
            ensure!(self.command.is_null(), CL_INVALID_VALUE, "only a kernel command has a mutable handle");
            make(&buffer.queue).map(|command| RecordedCommand::Fixed(command.into()))
        })
    }
}

pub fn barrier(_: &Ref<Queue>) -> Result<Command> {
    Ok(Command::new(CL_COMMAND_BARRIER, Action::Marker))
}

pub fn svm_copy(queue: &Ref<Queue>, target: HostPointer, source: HostPointer, size: usize) -> Result<Command> {
    svm::copy(queue, CL_FALSE, target, source, size)
}

pub fn kernel(
    recorded: Recorded,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
) -> Result<()> {
    recorded.add(|buffer| {
        let (kernel, device) = (kernel.get()?, buffer.queue.device);
        buffer.queue.context.check_owns(&kernel)?;
        ensure!(
            !kernel.attachment.program().is_built_in(),
            CL_INVALID_OPERATION,
            "a built-in kernel cannot be recorded"
        );
        let mut list = PropertyList::new(recorded.properties, CL_INVALID_VALUE);
        let (mut updatable, mut asserts) = (UPDATABLE_FIELDS, buffer.asserts);
        while let Some(name) = list.name()? {
            match name {
                CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR => updatable = list.flags(UPDATABLE_FIELDS)?,
                CL_MUTABLE_DISPATCH_ASSERTS_KHR => asserts |= list.flags(NO_ADDITIONAL_WORK_GROUPS)?,
                _ => return Err(list.unknown()),
            }
        }
        ensure!(
            asserts == 0 || !local.is_null(),
            CL_INVALID_VALUE,
            "a promise about the number of work-groups needs their size"
        );
        let range = launch::nd_range(kernel.on(device)?, dimensions, offset, global, local)?;
        let may_be_incomplete = buffer.is_mutable && updatable & CL_MUTABLE_DISPATCH_ARGUMENTS_KHR != 0;
        let arguments = kernel.arguments.lock().clone();
        let dispatch = Mutex::new(Dispatch::new(&kernel, device, arguments, range, may_be_incomplete)?);
        let command = Object::new(KernelCommand {
            buffer: Arc::downgrade(buffer),
            kernel,
            properties: list.into_given(),
            updatable,
            dispatch,
        });
        recorded.command.set(Handle::of(&command));
        Ok(RecordedCommand::Kernel(command))
    })
}
