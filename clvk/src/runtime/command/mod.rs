//! A command as a value: what it touches, where it runs, and how.

pub mod between_devices;
mod checked;
pub mod cost;
pub mod effects;
mod label;
pub mod launch;
mod map;
mod pointers;
mod printf;
pub mod range;
pub(super) mod replay;
mod report;
mod scratch;
mod slices;
pub mod startup;
pub mod transfer;

use std::ops::Range;
use std::sync::Arc;

use opencl_sys::*;
use vk_backend::{Frontier, Recorder, Stream};

use self::effects::Effect;
use self::launch::Launch;
use self::map::CacheMaintenance;
use self::report::Report;
use self::transfer::{Copy, Fill, ReadBack};
use crate::error::Result;
use crate::runtime::device::DeviceRef;
use crate::runtime::memory::storage::{Store, Use};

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
    Launch(Box<Launch>),
    Call(Arc<Call>),
    Step(Arc<dyn Step>),
}

/// Work for the device that an extension defines.
pub trait Step: Send + Sync {
    /// Names the storage that it touches. It has no effect on host memory.
    fn effects(&self, visit: &mut dyn FnMut(Effect));

    /// See [`Command::ready`]. A step with many effects does better to work this out once.
    fn ready(&self, device: DeviceRef) -> Frontier {
        effects::ready(device, |visit| self.effects(visit))
    }

    fn record(&self, recorder: &mut Recorder, device: DeviceRef) -> vk_backend::Result<Option<Epilogue>>;
}

/// Moves no data itself, but counts as a use of memory: a migration, or a map of memory that the host reaches anyway.
#[derive(Clone, Default)]
pub struct Touch {
    pub uses: Vec<(Store, Range<u64>, Use)>,
    pub host_reads: Option<Range<u64>>,
    pub host_writes: Option<Range<u64>>,
    pub cache: Option<CacheMaintenance>,
}

/// A function that runs on the host, between copies to and from where it finds its data.
pub struct Call {
    pub before: Vec<Action>,
    pub function: Box<dyn Fn() -> Result<()> + Send + Sync>,
    pub after: Vec<Action>,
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
    Invalidate(CacheMaintenance),
    Several(Vec<Epilogue>),
}

impl Epilogue {
    pub(super) fn run(&self) -> Result<()> {
        match self {
            Self::ReadBack(read_back) => read_back.run(),
            Self::Report(report) => report.run(),
            Self::Invalidate(cache) => Ok(cache.run()?),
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

    /// With an empty wait list, these wait for every earlier command.
    pub(super) fn is_marker(&self) -> bool {
        matches!(self.kind, CL_COMMAND_MARKER | CL_COMMAND_BARRIER)
    }

    /// Whether an application that asks for the command's event most likely means to wait for it.
    pub(super) fn is_for_the_host(&self) -> bool {
        matches!(
            self.kind,
            CL_COMMAND_MARKER
                | CL_COMMAND_READ_BUFFER
                | CL_COMMAND_READ_BUFFER_RECT
                | CL_COMMAND_READ_IMAGE
                | CL_COMMAND_MAP_BUFFER
                | CL_COMMAND_MAP_IMAGE
                | CL_COMMAND_SVM_MAP
        )
    }

    /// Waits for the pipelines that the command needs. Until they are there, it is placed on the host.
    pub(super) fn await_compilation(&self) -> Result<()> {
        if let Action::Launch(launch) = &self.action { launch.await_compilation() } else { Ok(()) }
    }

    /// `is_clear` tells whether all that the command follows has completed.
    pub(super) fn placement(&self, device: DeviceRef, is_clear: impl Fn() -> bool) -> Placement {
        match &self.action {
            Action::Copy(copy) => copy.placement(device, is_clear),
            Action::Fill(fill) if fill.is_on_host() => Placement::Host,
            Action::Call(_) => Placement::Host,
            Action::Launch(launch) if !launch.is_compiled() || launch.checking.is_some() || launch.needs_slices() => {
                Placement::Host
            }
            Action::Marker | Action::Touch(_) if self.is_blocking && is_clear() => Placement::Here,
            Action::Marker | Action::Touch(_) | Action::Fill(_) => Placement::Device,
            Action::Copies(_) | Action::Launch(_) | Action::Step(_) => Placement::Device,
        }
    }

    /// Whether the command is a copy that is better made beside kernels than among them.
    #[inline]
    pub(super) fn suits_transfer_stream(&self, device: DeviceRef) -> bool {
        matches!(&self.action, Action::Copy(copy) if copy.suits_transfer_stream(device))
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
                touch.cache.as_ref().map_or(Ok(None), CacheMaintenance::record)?
            }
            Action::Step(step) => step.record(recorder, device)?,
            Action::Marker => None,
            Action::Call(_) => unreachable!("calls are placed on the host"),
        })
    }

    /// Runs a command that was placed on the host, to its end. `stream` is its queue's.
    pub(super) fn run(&self, device: DeviceRef, stream: &'static Stream) -> Result<()> {
        self.action.run(device, stream)
    }
}

impl Action {
    fn run(&self, device: DeviceRef, stream: &'static Stream) -> Result<()> {
        match self {
            Self::Marker => Ok(()),
            Self::Touch(touch) => Ok(touch.cache.as_ref().map_or(Ok(()), CacheMaintenance::run)?),
            Self::Launch(launch) => match &launch.checking {
                Some(checking) => launch.run_checked(&checking.scene, stream),
                None => launch.run_in_slices(stream),
            },
            Self::Copy(copy) => copy.run(device, stream),
            Self::Fill(fill) => fill.run(),
            Self::Call(call) => {
                call.before.iter().try_for_each(|action| action.run(device, stream))?;
                locks::assert_none_held();
                os::float_mode::preserved(&call.function)?;
                call.after.iter().try_for_each(|action| action.run(device, stream))
            }
            Self::Copies(_) | Self::Step(_) => unreachable!("these are placed on the device"),
        }
    }
}
