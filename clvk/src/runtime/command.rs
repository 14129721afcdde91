//! A command as a value: what it touches, where it runs, and how.

use std::ops::Range;
use std::sync::Arc;

use opencl_sys::*;
use vk_backend::Recorder;

use super::device::DeviceRef;
use super::launch::{Launch, Report};
use super::storage::Store;
use super::transfer::{Copy, Fill, ReadBack};
use crate::error::Result;

#[derive(Clone)]
pub struct Command {
    pub kind: cl_command_type,
    pub is_blocking: bool,
    pub action: Action,
}

#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "boxing a launch would cost each an allocation")]
pub enum Action {
    /// Only takes its place in the order.
    Marker,
    Touch(Touch),
    Copy(Copy),
    /// Several copies on the device, for a box whose two sides differ in shape.
    Copies(Vec<Copy>),
    Fill(Fill),
    Launch(Launch),
    Call(Arc<Call>),
    Step(Arc<dyn Step>),
}

/// Work for the device that an extension defines.
pub trait Step: Send + Sync {
    /// Names the memory that must be current on the device.
    fn uses(&self, _visit: &mut dyn FnMut(&Store, Range<u64>, Use)) {}

    fn record(&self, recorder: &mut Recorder, device: DeviceRef) -> vk_backend::Result<Option<Epilogue>>;
}

/// Moves no data itself, but counts as a use of memory: a migration, or a map of memory that the host reaches anyway.
#[derive(Clone, Default)]
pub struct Touch {
    pub uses: Vec<(Store, Range<u64>, Use)>,
    pub host_reads: Option<Range<u64>>,
    pub host_writes: Option<Range<u64>>,
}

/// A function that runs on the host, between copies to and from where it finds its data.
pub struct Call {
    pub before: Vec<Action>,
    pub function: Box<dyn Fn() -> Result<()> + Send + Sync>,
    pub after: Vec<Action>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Read,
    Update,
    /// Every byte is written, and none is read.
    Replace,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    Device,
    /// On the host, once all that it follows has completed.
    Host,
    /// The same, and so brief that the enqueuing thread should do it.
    Here,
}

/// What the host does once the device has run a command.
pub enum Epilogue {
    ReadBack(ReadBack),
    Report(Report),
    Several(Vec<Epilogue>),
}

impl Epilogue {
    pub(super) fn run(&self) -> Result<()> {
        match self {
            Self::ReadBack(read_back) => read_back.run(),
            Self::Report(report) => report.run(),
            Self::Several(all) => all.iter().map(Self::run).fold(Ok(()), Result::and),
        }
    }
}

impl Command {
    pub fn new(kind: cl_command_type, action: Action) -> Self {
        Self { kind, is_blocking: false, action }
    }

    pub fn blocking(self, blocking: cl_bool) -> Self {
        Self { is_blocking: blocking != CL_FALSE, ..self }
    }

    pub(super) fn label(&self) -> &str {
        match &self.action {
            Action::Launch(launch) => &launch.info().name,
            Action::Copy(_) | Action::Copies(_) => "copy",
            Action::Fill(_) => "fill",
            _ => "other command",
        }
    }

    /// With an empty wait list, these wait for every earlier command.
    pub(super) fn is_marker(&self) -> bool {
        matches!(self.kind, CL_COMMAND_MARKER | CL_COMMAND_BARRIER)
    }

    /// `is_clear` tells whether all that the command follows has completed.
    pub(super) fn placement(&self, device: DeviceRef, is_clear: impl Fn() -> bool) -> Placement {
        match &self.action {
            Action::Copy(copy) => copy.placement(device, is_clear),
            Action::Fill(fill) if fill.is_on_host() => Placement::Host,
            Action::Call(_) => Placement::Host,
            Action::Marker | Action::Touch(_) if self.is_blocking && is_clear() => Placement::Here,
            _ => Placement::Device,
        }
    }

    /// The host addresses that must be up to date when the command is recorded.
    pub(super) fn host_reads(&self) -> Option<Range<u64>> {
        match &self.action {
            Action::Touch(touch) => touch.host_reads.clone(),
            Action::Copy(copy) => copy.from.host_span(copy.extent),
            _ => None,
        }
    }

    /// The host addresses that are up to date only once the recorded command has landed.
    pub(super) fn host_writes(&self) -> Option<Range<u64>> {
        match &self.action {
            Action::Touch(touch) => touch.host_writes.clone(),
            Action::Copy(copy) => copy.to.host_span(copy.extent),
            _ => None,
        }
    }

    pub(super) fn is_resident(&self, device: DeviceRef) -> bool {
        let mut all = true;
        self.action.uses(&mut |store, range, how| all &= how == Use::Replace || store.is_current(device, range));
        all
    }

    /// Brings what the command reads from the other devices of its context.
    pub(super) fn make_resident(&self, device: DeviceRef) -> Result<()> {
        let mut outcome = Ok(());
        self.action.uses(&mut |store, range, how| {
            if how != Use::Replace && outcome.is_ok() {
                outcome = store.bring(device, range);
            }
        });
        outcome
    }

    /// Marks the other devices' copies of what the command writes as stale.
    pub(super) fn claim_writes(&self, device: DeviceRef) {
        self.action.uses(&mut |store, range, how| {
            if how != Use::Read {
                store.claim(device, range);
            }
        });
    }

    /// Records a command that was placed on the device.
    #[inline]
    pub fn record(&self, recorder: &mut Recorder, device: DeviceRef) -> vk_backend::Result<Option<Epilogue>> {
        Ok(match &self.action {
            Action::Launch(launch) => launch.record(recorder)?.map(Epilogue::Report),
            Action::Copy(copy) => copy.record(recorder, device)?.map(Epilogue::ReadBack),
            Action::Copies(all) => {
                all.iter().try_for_each(|copy| copy.record(recorder, device).map(drop)).map(|()| None)?
            }
            Action::Fill(fill) => fill.record(recorder, device).map(|()| None)?,
            Action::Touch(touch) => {
                touch.uses.iter().for_each(|(store, ..)| store.keep(recorder, device));
                None
            }
            Action::Step(step) => step.record(recorder, device)?,
            Action::Marker => None,
            Action::Call(_) => unreachable!("calls are placed on the host"),
        })
    }

    /// Runs a command that was placed on the host, to its end.
    pub(super) fn run(&self, device: DeviceRef) -> Result<()> {
        self.action.run(device)
    }
}

impl Action {
    pub(super) fn uses(&self, visit: &mut dyn FnMut(&Store, Range<u64>, Use)) {
        match self {
            Self::Marker => {}
            Self::Touch(touch) => touch.uses.iter().for_each(|(store, range, how)| visit(store, range.clone(), *how)),
            Self::Copy(copy) => copy.uses(visit),
            Self::Copies(all) => all.iter().for_each(|copy| copy.uses(visit)),
            Self::Fill(fill) => fill.target.visit(fill.extent, true, visit),
            Self::Launch(launch) => launch.uses(visit),
            Self::Step(step) => step.uses(visit),
            Self::Call(call) => call.before.iter().chain(&call.after).for_each(|action| action.uses(visit)),
        }
    }

    fn run(&self, device: DeviceRef) -> Result<()> {
        match self {
            Self::Marker | Self::Touch(_) => Ok(()),
            Self::Copy(copy) => copy.run(device),
            Self::Fill(fill) => fill.run(),
            Self::Call(call) => {
                call.before.iter().try_for_each(|action| action.run(device))?;
                os::float_mode::preserved(&call.function)?;
                call.after.iter().try_for_each(|action| action.run(device))
            }
            Self::Launch(_) | Self::Copies(_) | Self::Step(_) => unreachable!("these are placed on the device"),
        }
    }
}
