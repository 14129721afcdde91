//! Replays: commands that are turned into a Vulkan command buffer once, and then run many times.

use std::sync::Arc;

use vk_backend::{Frontier, Recorder, Recording};

use super::effects::Effect;
use super::{Action, Command, Epilogue, Step};
use crate::error::Result;
use crate::runtime::device::DeviceRef;

/// Runs of commands, each with its Vulkan command buffer. A launch that reports to the host needs new memory for each
/// report, and one with a scratch buffer needs that of its stream. Such a launch has none, and is recorded again each time.
pub struct Replay {
    runs: Vec<(Vec<Command>, Option<Arc<Recording>>)>,
    ready: Frontier,
}

impl Replay {
    pub fn action(commands: &[Command], device: DeviceRef) -> Result<Action> {
        let streams = device.streams()?;
        commands.iter().try_for_each(Command::await_compilation)?;
        let varies = |command: &Command| matches!(&command.action, Action::Launch(launch) if launch.reports() || launch.uses_scratch());
        let mut runs = Vec::new();
        for run in commands.chunk_by(|a, b| varies(a) == varies(b)) {
            let record =
                |recorder: &mut Recorder| run.iter().try_for_each(|command| command.record(recorder, device).map(drop));
            let recording = if varies(&run[0]) { None } else { Some(Arc::new(streams.prerecord(record)?.1)) };
            runs.push((run.to_vec(), recording));
        }
        let ready = commands.iter().flat_map(|command| command.ready(device).tickets()).collect();
        Ok(Action::Step(Arc::new(Self { runs, ready })))
    }
}

impl Step for Replay {
    fn effects(&self, visit: &mut dyn FnMut(Effect)) {
        self.runs.iter().flat_map(|(commands, _)| commands).for_each(|command| command.action.effects(visit));
    }

    fn ready(&self, _: DeviceRef) -> Frontier {
        self.ready
    }

    fn record(&self, recorder: &mut Recorder, device: DeviceRef) -> vk_backend::Result<Option<Epilogue>> {
        let mut epilogues = Vec::new();
        for (commands, recording) in &self.runs {
            if let Some(recording) = recording {
                // SAFETY: `commands` holds all that the recording uses.
                unsafe { recorder.replay(recording) };
                continue;
            }
            for command in commands {
                epilogues.extend(command.record(recorder, device)?);
            }
        }
        recorder.submit_now();
        Ok((!epilogues.is_empty()).then_some(Epilogue::Several(epilogues)))
    }
}
