//! Entry points of command queues, markers and barriers.

pub mod event;
pub mod launch;

use opencl_sys::*;

use crate::api::ffi::args::{Handle, In, Out};
use crate::api::ffi::info::Info;
use crate::api::ffi::property_list::PropertyList;
use crate::api::queue::event::{Events, event_list};
use crate::error::{Result, ensure, error, fail};
use crate::object::Ref;
use crate::runtime::command::{Action, Command};
use crate::runtime::context::Context;
use crate::runtime::device::Device;
use crate::runtime::schedule::event::Event;
use crate::runtime::schedule::queue::{self, Queue};

const HOST_PROPERTIES: cl_command_queue_properties = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

fn check_properties(properties: cl_command_queue_properties) -> Result<()> {
    let on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    let is_device_queue = properties & !(CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_PROFILING_ENABLE) == on_device;
    ensure!(!is_device_queue, CL_INVALID_QUEUE_PROPERTIES, "device-side queues are not supported");
    ensure!(
        properties & !HOST_PROPERTIES == 0,
        CL_INVALID_VALUE,
        "{properties:#x} is not a valid set of queue properties"
    );
    Ok(())
}

pub fn create(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: cl_command_queue_properties,
) -> Result<Ref<Queue>> {
    let (context, device) = (context.get()?, device.device()?);
    context.slot(device)?;
    check_properties(properties)?;
    Queue::new(context, device, properties, Vec::new())
}

pub fn create_with_properties(
    context: Handle<Context>,
    device: Handle<Device>,
    list: In<cl_queue_properties>,
) -> Result<Ref<Queue>> {
    let (context, device) = (context.get()?, device.device()?);
    context.slot(device)?;
    let (mut list, mut properties) = (PropertyList::new(list, CL_INVALID_VALUE), 0);
    let mut others = Ok(());
    while let Some(name) = list.name()? {
        match name {
            CL_QUEUE_PROPERTIES => properties = list.value(),
            // A device-side queue has its own error, which comes first.
            CL_QUEUE_SIZE => {
                others = Err(error!(CL_INVALID_VALUE, "only a device-side queue has a size, such as {}", list.value()))
            }
            _ => return Err(list.unknown()),
        }
    }
    check_properties(properties).and(others)?;
    Queue::new(context, device, properties, list.into_given())
}

pub fn set_property(
    queue: Handle<Queue>,
    properties: cl_command_queue_properties,
    enable: cl_bool,
    earlier: Out<cl_command_queue_properties>,
) -> Result<()> {
    let queue = queue.get()?;
    check_properties(properties)?;
    let old = queue.properties();
    let new = if enable == CL_FALSE { old & !properties } else { old | properties };
    if (old ^ new) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
        queue.finish()?;
    }
    queue.set_properties(new);
    earlier.set(old);
    Ok(())
}

pub fn release(queue: Handle<Queue>) -> Result<()> {
    // C++ wrappers retain and release a queue around every call. The watcher submits within a millisecond anyway.
    let object = queue.get()?;
    if object.references() == 1 {
        // The queue must be released even if its device has been lost.
        let _ = object.flush();
    }
    queue.release()
}

pub fn get_info(queue: Handle<Queue>, name: cl_uint) -> Result<Info> {
    let queue = queue.get()?;
    Ok(match name {
        CL_QUEUE_CONTEXT => Info::handle(&queue.context),
        CL_QUEUE_DEVICE => Info::handle(queue.device),
        CL_QUEUE_REFERENCE_COUNT => Info::of(queue.references()),
        CL_QUEUE_PROPERTIES => Info::of(queue.properties()),
        CL_QUEUE_PROPERTIES_ARRAY => Info::list(&queue.property_list),
        CL_QUEUE_DEVICE_DEFAULT => Info::optional_handle::<Queue>(None),
        CL_QUEUE_SIZE => fail!(CL_INVALID_COMMAND_QUEUE, "only device-side queues have a size"),
        _ => return Err(Info::unknown(name)),
    })
}

pub fn flush(queue: Handle<Queue>) -> Result<()> {
    queue.get()?.flush()
}

pub fn finish(queue: Handle<Queue>) -> Result<()> {
    queue.get()?.finish()
}

pub fn marker(_: &Ref<Queue>) -> Result<Command> {
    Ok(Command::new(CL_COMMAND_MARKER, Action::Marker))
}

pub fn barrier(_: &Ref<Queue>) -> Result<Command> {
    Ok(Command::new(CL_COMMAND_BARRIER, Action::Marker))
}

pub fn old_marker(queue: Handle<Queue>, out: Out<Handle<Event>>) -> Result<()> {
    queue.get()?;
    ensure!(!out.is_null(), CL_INVALID_VALUE, "a marker needs somewhere to put its event");
    Events { count: 0, list: In::NULL, out }.enqueue(queue, marker)
}

pub fn old_barrier(queue: Handle<Queue>) -> Result<()> {
    let queue = queue.get()?;
    queue::enqueue(&queue, barrier(&queue)?, Default::default(), false).map(drop)
}

pub fn wait_for_events(queue: Handle<Queue>, count: cl_uint, list: In<Handle<Event>>) -> Result<()> {
    let (queue, waits) = (queue.get()?, event_list(count, list)?);
    queue.context.check_owns(&waits[0])?;
    queue::enqueue(&queue, barrier(&queue)?, waits, false).map(drop)
}
