//! Chooses between a kernel's general shader and specialised ones. docs/runtime.md describes the tiers.
//!
//! `history` sees that a kernel is hot, and which quantities stay the same. A job in the background adds one of the
//! `candidates` for those, and compiles it. Its `contest` then finds out whether it is faster. The candidates and their
//! contests are kept in the disk cache, so a later process goes on where this one stopped.

mod candidates;
mod contest;
mod history;

use std::sync::Arc;
use std::time::Duration;

use locks::Mutex;
use spirv_lowering::{Shader, Variant};

use self::candidates::{Candidates, Readiness};
use self::contest::{Contest, Tier, Turn};
use self::history::History;
use super::DeviceProgram;
use super::pipelines::{self, KernelPipeline};
use crate::error::Result;
use crate::frontend::cache::{self, Key};
use crate::runtime::process::background;
use crate::settings::{self, Tiering};

/// The device time after which a small kernel is hot.
const HOT: Duration = Duration::from_micros(50);
/// The same, on a driver that compiles as it dispatches, and so holds up its queue for each new shader.
const HOT_IF_QUEUE_WAITS: Duration = Duration::from_millis(500);
/// A shader of this many words must run for twice as long, and the time grows with the square of the size.
const SMALL_SHADER_WORDS: usize = 4000;
/// A larger one would keep the exit waiting for too long.
const MAX_SHADER_WORDS: usize = 1 << 17;
/// By then a few more launches may have shown which quantities change.
const COMPILE_DELAY: Duration = Duration::from_millis(3);
/// A contest's samples come in bursts, and one write serves them all.
const SAVE_DELAY: Duration = Duration::from_millis(20);

/// What belongs to one general shader.
pub struct Tiers {
    kernel: usize,
    variant: Variant,
    key: Key,
    hot_time: Duration,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    candidates: Candidates,
    history: History,
    /// A job is on its way to look at the history, or to save the candidates.
    will_specialise: bool,
    will_save: bool,
}

/// A launch whose time the tiers want to know.
#[derive(Clone)]
pub struct Trial {
    tiers: Arc<Tiers>,
    purpose: Purpose,
}

#[derive(Clone, Copy)]
enum Purpose {
    /// With the launch's number in the history.
    History(u64),
    /// With the candidate's number.
    Contest(u64, Turn),
}

impl Tiers {
    /// `None` for a shader that is never specialised.
    pub(super) fn new(built: &DeviceProgram, kernel: usize, variant: &Variant, shader: &Shader) -> Option<Arc<Self>> {
        let (settings, adapter) = (settings::get(), &built.device.adapter);
        let is_wanted = match settings.tier {
            Tiering::General => false,
            Tiering::Auto => shader.words.len() <= MAX_SHADER_WORDS,
            Tiering::Specialised => true,
        };
        if !is_wanted || !variant.constants.is_empty() || shader.quantities.is_empty() {
            return None;
        }
        let usual = if adapter.quirks.compiles_at_dispatch { HOT_IF_QUEUE_WAITS } else { HOT };
        let usual = usual.mul_f64(1.0 + (shader.words.len() as f64 / SMALL_SHADER_WORDS as f64).powi(2));
        let hot_time = settings.hot_us.map_or(usual, |microseconds| Duration::from_micros(microseconds.into()));
        let device = (built.device.name(), adapter.identity.pipeline_cache_uuid, adapter.identity.driver_version);
        let key = Key::new("tiers", &(built.executable.key(), kernel, variant, device));
        let state = Mutex::new(State { candidates: cache::load(&key).unwrap_or_default(), ..State::default() });
        Some(Arc::new(Self { kernel, variant: variant.clone(), key, hot_time, state }))
    }

    /// The specialised pipeline for a launch, if it is to use one. `values` has one for each of `general`'s quantities.
    #[inline]
    pub fn choose(
        self: &Arc<Self>,
        built: &Arc<DeviceProgram>,
        general: &Shader,
        values: &[u32],
    ) -> Result<(Option<Arc<KernelPipeline>>, Option<Trial>)> {
        if settings::get().tier == Tiering::Specialised {
            let variant = self.specialised(general, &values.iter().copied().map(Some).collect::<Vec<_>>());
            return Ok((Some(pipelines::compiled(built, self.kernel, &variant)?), None));
        }
        let trial = |purpose| Trial { tiers: self.clone(), purpose };
        let mut guard = self.state.lock();
        let state = &mut *guard;
        let Some(candidate) = state.candidates.fitting(values) else {
            let launch = state.history.note_launch(values).filter(|_| state.candidates.has_room());
            return Ok((None, launch.map(|launch| trial(Purpose::History(launch)))));
        };
        let pipeline = match &candidate.readiness {
            _ if candidate.contest.winner == Some(Tier::General) => return Ok((None, None)),
            Readiness::Compiling => return Ok((None, None)),
            Readiness::Ready(pipeline) => pipeline.upgrade(),
            Readiness::Remembered => None,
        };
        let Some(pipeline) = pipeline else {
            candidate.readiness = Readiness::Compiling;
            let (number, variant) = (candidate.number, self.specialised(general, &candidate.values));
            drop(guard);
            self.recall(built, number, variant);
            return self.choose(built, general, values);
        };
        let (tier, turn) = candidate.contest.next();
        let trial = turn.map(|turn| trial(Purpose::Contest(candidate.number, turn)));
        drop(guard);
        Ok(((tier == Tier::Specialised).then_some(pipeline), trial))
    }

    fn specialised(&self, general: &Shader, values: &[Option<u32>]) -> Variant {
        let constants =
            general.quantities.iter().zip(values).filter_map(|(&quantity, &value)| Some((quantity, value?)));
        Variant { constants: constants.collect(), ..self.variant.clone() }
    }

    /// Gets a remembered candidate's pipeline: at once if the disk cache has it, and otherwise in the background.
    #[cold]
    fn recall(self: &Arc<Self>, built: &Arc<DeviceProgram>, number: u64, variant: Variant) {
        if pipelines::is_on_disk(built, self.kernel, &variant) {
            return self.compile(built, number, &variant, "loaded the shader for");
        }
        let (tiers, built) = (self.clone(), built.clone());
        background::push(Duration::ZERO, move || tiers.compile(&built, number, &variant, "compiled a shader for"));
    }

    fn compile(&self, built: &DeviceProgram, number: u64, variant: &Variant, deed: &str) {
        let outcome = pipelines::compiled(built, self.kernel, variant);
        if let Some(candidate) = self.state.lock().candidates.numbered(number) {
            match &outcome {
                Ok(pipeline) => candidate.readiness = Readiness::Ready(Arc::downgrade(pipeline)),
                Err(_) => candidate.contest.winner = Some(Tier::General),
            }
        }
        match outcome {
            Ok(_) => log::debug!("kernel `{}`: {deed} {:?}", self.name(built), variant.constants),
            Err(cause) => log::info!("a kernel stays in the general tier: {cause}"),
        }
    }

    /// The background's job for a hot kernel.
    fn specialise(&self, built: &DeviceProgram) {
        let general = pipelines::compiled(built, self.kernel, &self.variant);
        let mut guard = self.state.lock();
        let state = &mut *guard;
        state.will_specialise = false;
        let Ok(general) = &general else { return };
        let Some(candidate) = state.candidates.add(state.history.steady_values()) else { return };
        let baseline = state.history.restart().filter(|_| candidate.values.iter().all(Option::is_some));
        candidate.contest = Contest::new(baseline);
        let (number, variant) = (candidate.number, self.specialised(&general.shader, &candidate.values));
        drop(guard);
        self.compile(built, number, &variant, "compiled a shader for");
        self.save();
    }

    fn save(&self) {
        let mut state = self.state.lock();
        state.will_save = false;
        let candidates = state.candidates.clone();
        drop(state);
        cache::store(&self.key, &candidates);
    }

    fn name<'a>(&self, built: &'a DeviceProgram) -> &'a str {
        &built.executable.kernels()[self.kernel].name
    }
}

impl Trial {
    pub fn note(&self, built: &Arc<DeviceProgram>, taken: Duration) {
        let tiers = self.tiers.clone();
        let mut state = self.tiers.state.lock();
        match self.purpose {
            // That time is mostly the driver's compiler's.
            Purpose::History(1) if built.device.adapter.quirks.compiles_at_dispatch && !tiers.hot_time.is_zero() => {}
            Purpose::History(launch) => {
                let is_hot = state.history.note_time(launch, taken) > tiers.hot_time;
                if is_hot && !std::mem::replace(&mut state.will_specialise, true) {
                    drop(state);
                    let built = built.clone();
                    background::push(COMPILE_DELAY, move || tiers.specialise(&built));
                }
            }
            Purpose::Contest(number, turn) => {
                let Some(candidate) = state.candidates.numbered(number) else { return };
                if !candidate.contest.note(turn, taken) {
                    return;
                }
                let (winner, is_covered) = (candidate.contest.winner, std::mem::replace(&mut state.will_save, true));
                drop(state);
                if let Some(winner) = winner {
                    log::debug!("kernel `{}`: the faster tier is {winner:?}", tiers.name(built));
                }
                if !is_covered {
                    background::push(SAVE_DELAY, move || tiers.save());
                }
            }
        }
    }
}
