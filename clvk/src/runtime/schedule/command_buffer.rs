//! Command buffers: commands that are checked and turned into Vulkan's once, and then replayed.
//!
//! Commands run in the order in which they were added, with a barrier wherever they touch the same memory. That meets
//! any sync points, so those are only checked.

use std::sync::{Arc, Weak};

use locks::{Mutex, rank};
use opencl_sys::*;

use super::event::{Event, WaitList};
use super::queue::{self, Queue};
use crate::error::{Result, ensure};
use crate::object::{ApiObject, Object, Ref};
use crate::runtime::command::effects::HostEffects;
use crate::runtime::command::launch::Launch;
use crate::runtime::command::range::NdRange;
use crate::runtime::command::replay::Replay;
use crate::runtime::command::{Action, Command, Placement, startup};
use crate::runtime::context::Context;
use crate::runtime::device::DeviceRef;
use crate::runtime::program::arguments::{Arguments, Value};
use crate::runtime::program::kernel::Kernel;

pub struct CommandBuffer {
    pub queue: Ref<Queue>,
    /// As the application gave them, with the closing 0.
    pub properties: Vec<u64>,
    pub is_mutable: bool,
    /// What the application promises of every update.
    pub asserts: cl_mutable_dispatch_asserts_khr,
    state: Mutex<State, { rank::COMMAND_BUFFER }>,
}

#[derive(Default)]
struct State {
    entries: Vec<RecordedCommand>,
    is_finalized: bool,
    /// What a replay enqueues. An update drops it, and replays that are under way keep their own.
    plan: Option<Arc<[Command]>>,
}

pub enum RecordedCommand {
    Fixed(Box<Command>),
    Kernel(Ref<KernelCommand>),
}

/// A recorded kernel, to which the application may hold a handle.
pub struct KernelCommand {
    pub buffer: Weak<Object<CommandBuffer>>,
    pub kernel: Ref<Kernel>,
    /// As the application gave them, with the closing 0.
    pub properties: Vec<u64>,
    pub updatable: cl_mutable_dispatch_fields_khr,
    pub dispatch: Mutex<Dispatch, { rank::MUTABLE_DISPATCH }>,
}

#[derive(Clone)]
pub struct Dispatch {
    pub arguments: Arguments,
    pub range: NdRange,
    /// `None` while an argument has no value.
    action: Option<Action>,
}

impl ApiObject for CommandBuffer {
    const INVALID: cl_int = CL_INVALID_COMMAND_BUFFER_KHR;
    const NAME: &'static str = "command buffer";

    fn context(&self) -> Option<&Context> {
        Some(&self.queue.context)
    }
}

impl ApiObject for KernelCommand {
    const INVALID: cl_int = CL_INVALID_MUTABLE_COMMAND_KHR;
    const NAME: &'static str = "mutable command";

    fn context(&self) -> Option<&Context> {
        Some(self.kernel.owner())
    }
}

impl Dispatch {
    /// The range has been checked. With `may_be_incomplete`, arguments can be left for a later update.
    pub fn new(
        kernel: &Kernel,
        device: DeviceRef,
        arguments: Arguments,
        range: NdRange,
        may_be_incomplete: bool,
    ) -> Result<Self> {
        startup::start(&kernel.on(device)?.built)?;
        let action = if may_be_incomplete && arguments.values.iter().any(|value| matches!(value, Value::Unset)) {
            None
        } else if range.is_empty() {
            Some(Action::Marker)
        } else {
            Some(Action::Launch(Launch::new(kernel, device, &arguments, &range)?))
        };
        Ok(Self { arguments, range, action })
    }
}

impl RecordedCommand {
    fn command(&self) -> Option<Command> {
        match self {
            Self::Fixed(command) => Some(Command::clone(command)),
            Self::Kernel(command) => {
                Some(Command::new(CL_COMMAND_NDRANGE_KERNEL, command.dispatch.lock().action.clone()?))
            }
        }
    }
}

impl State {
    /// Returns the latest sync point.
    fn check_recording(&self) -> Result<cl_sync_point_khr> {
        ensure!(!self.is_finalized, CL_INVALID_OPERATION, "the command buffer has been finalized");
        Ok(self.entries.len() as cl_sync_point_khr)
    }
}

impl CommandBuffer {
    pub fn new(
        queue: Ref<Queue>,
        properties: Vec<u64>,
        is_mutable: bool,
        asserts: cl_mutable_dispatch_asserts_khr,
    ) -> Ref<Self> {
        Object::new(Self { queue, properties, is_mutable, asserts, state: Mutex::default() })
    }

    pub fn state(&self) -> cl_command_buffer_state_khr {
        let state = self.state.lock();
        let is_complete = |entry: &RecordedCommand| !matches!(entry, RecordedCommand::Kernel(command) if command.dispatch.lock().action.is_none());
        match state.is_finalized {
            false => CL_COMMAND_BUFFER_STATE_RECORDING_KHR,
            true if state.entries.iter().all(is_complete) => CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR,
            true => CL_COMMAND_BUFFER_STATE_FINALIZED_KHR,
        }
    }

    /// Adds what `make` gives, and returns its sync point. These count from 1.
    pub fn add(
        &self,
        follows: &[cl_sync_point_khr],
        make: impl FnOnce() -> Result<RecordedCommand>,
    ) -> Result<cl_sync_point_khr> {
        let known = 1..=self.state.lock().check_recording()?;
        let all_known = follows.iter().all(|point| known.contains(point));
        ensure!(all_known, CL_INVALID_SYNC_POINT_WAIT_LIST_KHR, "a sync point is not one of this command buffer's");
        // Making a launch may wait for its program's constructors.
        let command = make()?;
        let mut state = self.state.lock();
        let point = state.check_recording()? + 1;
        state.entries.push(command);
        Ok(point)
    }

    pub fn finalize(&self) -> Result<()> {
        let mut state = self.state.lock();
        state.check_recording()?;
        state.plan = self.plan(&state.entries)?;
        state.is_finalized = true;
        Ok(())
    }

    /// Replaces the dispatches that `make` returns. It sees the old ones, and if it fails nothing changes.
    pub fn update(&self, make: impl FnOnce() -> Result<Vec<(Ref<KernelCommand>, Dispatch)>>) -> Result<()> {
        let mut state = self.state.lock();
        ensure!(state.is_finalized, CL_INVALID_OPERATION, "the command buffer has not been finalized");
        ensure!(self.is_mutable, CL_INVALID_OPERATION, "the command buffer lacks CL_COMMAND_BUFFER_MUTABLE_KHR");
        let mut changes = make()?;
        changes.iter_mut().for_each(|(command, dispatch)| std::mem::swap(&mut *command.dispatch.lock(), dispatch));
        let stale = state.plan.take_if(|_| !changes.is_empty());
        // Letting go of old arguments can run the application's destructor callbacks.
        drop(state);
        drop((stale, changes));
        Ok(())
    }

    /// `queue` has the device and the context of the command buffer's own.
    pub fn enqueue(&self, queue: &Ref<Queue>, mut follows: WaitList, wants_event: bool) -> Result<Option<Ref<Event>>> {
        let mut state = self.state.lock();
        ensure!(state.is_finalized, CL_INVALID_OPERATION, "the command buffer has not been finalized");
        if state.plan.is_none() {
            state.plan = self.plan(&state.entries)?;
        }
        let plan = state.plan.clone();
        drop(state);
        let Some([earlier @ .., last]) = plan.as_deref() else {
            crate::error::fail!(CL_INVALID_OPERATION, "a kernel in the command buffer has an argument with no value");
        };
        for command in earlier {
            follows = queue::enqueue(queue, command.clone(), follows, true)?.into_iter().collect();
        }
        queue::enqueue(queue, last.clone(), follows, wants_event)
    }

    /// One replay for each run of commands that only the device takes part in. `None` while an argument has no value.
    fn plan(&self, entries: &[RecordedCommand]) -> Result<Option<Arc<[Command]>>> {
        let Some(commands) = entries.iter().map(RecordedCommand::command).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let device = self.queue.device;
        let needs_host = |command: &Command| {
            let HostEffects { reads, writes } = command.host_effects();
            // A replay is one submission however long it runs.
            let must_be_timed = device.capabilities().watchdog.is_some() && matches!(command.action, Action::Launch(_));
            must_be_timed
                || command.placement(device, || false) != Placement::Device
                || reads.is_some()
                || writes.is_some()
        };
        let mut actions = Vec::new();
        for run in commands.chunk_by(|a, b| !needs_host(a) && !needs_host(b)) {
            actions.push(if needs_host(&run[0]) { run[0].action.clone() } else { Replay::action(run, device)? });
        }
        actions.extend(actions.is_empty().then_some(Action::Marker));
        Ok(Some(actions.into_iter().map(|action| Command::new(CL_COMMAND_COMMAND_BUFFER_KHR, action)).collect()))
    }
}
