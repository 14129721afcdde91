//! Entry points of events, and the wait list and event that close every enqueue call.

use opencl_sys::*;

use crate::api::ffi::args::{Handle, In, Out, UserData};
use crate::api::ffi::info::Info;
use crate::error::{Result, ensure, error, fail};
use crate::object::Ref;
use crate::runtime::command::Command;
use crate::runtime::context::Context;
use crate::runtime::schedule::event::{Event, WaitList};
use crate::runtime::schedule::queue::{self, Queue};

pub type Notify = Option<extern "C" fn(Handle<Event>, cl_int, UserData)>;

/// The last three arguments of an enqueue call.
#[derive(Clone, Copy)]
pub struct Events {
    pub count: cl_uint,
    pub list: In<Handle<Event>>,
    pub out: Out<Handle<Event>>,
}

impl Events {
    pub fn waits(&self, queue: &Queue) -> Result<WaitList> {
        let waits = self.waits_with_fences(queue)?;
        let has_fence = waits.iter().any(|event| event.queue.is_none() && event.command_type != CL_COMMAND_USER);
        ensure!(!has_fence, CL_INVALID_EVENT, "only an acquire or a release can wait for a fence of OpenGL or EGL");
        Ok(waits)
    }

    pub fn waits_with_fences(&self, queue: &Queue) -> Result<WaitList> {
        let agree = self.list.is_null() == (self.count == 0);
        ensure!(agree, CL_INVALID_EVENT_WAIT_LIST, "the wait list does not match its count of {}", self.count);
        let mut waits = WaitList::new();
        // SAFETY: the application gave this count with `self.list`.
        for handle in unsafe { self.list.slice(self.count as usize) } {
            let event = handle.get_or(CL_INVALID_EVENT_WAIT_LIST)?;
            queue.context.check_owns(&event)?;
            waits.push(event);
        }
        Ok(waits)
    }

    /// Enqueues the command that `make` returns.
    #[inline]
    pub fn enqueue(self, queue: Handle<Queue>, make: impl FnOnce(&Ref<Queue>) -> Result<Command>) -> Result<()> {
        let queue = queue.get()?;
        let command = make(&queue)?;
        self.give(queue::enqueue(&queue, command, self.waits(&queue)?, self.is_wanted())?);
        Ok(())
    }

    pub fn is_wanted(&self) -> bool {
        !self.out.is_null()
    }

    /// Hands the command's event to the application, if it wants it.
    pub fn give(&self, event: Option<Ref<Event>>) {
        if let Some(event) = event.filter(|_| self.is_wanted()) {
            self.out.set(Handle::give(event));
        }
    }
}

/// A list of at least one event, all of one context.
pub fn event_list(count: cl_uint, list: In<Handle<Event>>) -> Result<WaitList> {
    ensure!(count > 0 && !list.is_null(), CL_INVALID_VALUE, "the list of events is empty");
    // SAFETY: the application gave this count with `list`.
    let events =
        unsafe { list.slice(count as usize) }.iter().map(|handle| handle.get()).collect::<Result<WaitList>>()?;
    events.iter().try_for_each(|event| events[0].context.check_owns(event))?;
    Ok(events)
}

pub fn wait(count: cl_uint, list: In<Handle<Event>>) -> Result<()> {
    let events = event_list(count, list)?;
    if events.len() > 1 {
        // Every device should be at work while the first is waited for. A lost one fails its events.
        events.iter().filter_map(|event| event.queue.as_ref()).for_each(|queue| drop(queue.flush()));
    }
    let worst = events.iter().map(|event| event.wait()).min().unwrap_or(CL_COMPLETE);
    ensure!(
        worst == CL_COMPLETE,
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
        "an event has failed with error {worst}"
    );
    Ok(())
}

pub fn create_user(context: Handle<Context>) -> Result<Ref<Event>> {
    Ok(Event::user(context.get()?))
}

pub fn set_user_status(event: Handle<Event>, status: cl_int) -> Result<()> {
    let event = event.get()?;
    ensure!(event.command_type == CL_COMMAND_USER, CL_INVALID_EVENT, "the event is not a user event");
    ensure!(status <= CL_COMPLETE, CL_INVALID_VALUE, "{status} is neither CL_COMPLETE nor an error");
    event.set_by_user(status)
}

pub fn set_callback(event: Handle<Event>, status: cl_int, notify: Notify, data: UserData) -> Result<()> {
    let event = event.get()?;
    let Some(notify) = notify else { fail!(CL_INVALID_VALUE, "the callback is null") };
    ensure!(
        (CL_COMPLETE..=CL_SUBMITTED).contains(&status),
        CL_INVALID_VALUE,
        "{status} is not a status with callbacks"
    );
    // The handle must stay valid until its callbacks have run.
    let held = event.clone();
    event.on_status(status, move |reached| notify(Handle::of(&held), reached, data));
    Ok(())
}

pub fn get_info(event: Handle<Event>, name: cl_uint) -> Result<Info> {
    let event = event.get()?;
    Ok(match name {
        CL_EVENT_COMMAND_QUEUE => Info::optional_handle(event.queue.as_deref()),
        CL_EVENT_CONTEXT => Info::handle(&event.context),
        CL_EVENT_COMMAND_TYPE => Info::of(event.command_type),
        CL_EVENT_COMMAND_EXECUTION_STATUS => Info::of(event.status()),
        CL_EVENT_REFERENCE_COUNT => Info::of(event.references()),
        _ => return Err(Info::unknown(name)),
    })
}

pub fn get_profiling_info(event: Handle<Event>, name: cl_uint) -> Result<Info> {
    let unavailable =
        || error!(CL_PROFILING_INFO_NOT_AVAILABLE, "the command is not complete, or its queue does not profile");
    let [queued, submitted, started, ended] = event.get()?.times().ok_or_else(unavailable)?;
    Ok(Info::of(match name {
        CL_PROFILING_COMMAND_QUEUED => queued,
        CL_PROFILING_COMMAND_SUBMIT => submitted,
        CL_PROFILING_COMMAND_START => started,
        CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => ended,
        _ => return Err(Info::unknown(name)),
    }))
}
