//! Small shaders that measure a driver's arithmetic, and the verdicts on their results.
//!
//! There is one [`Probe`] for each width of float. `experiments` says what it computes and what an ideal driver gives,
//! and `shader` writes it. The caller runs it.

mod experiments;
mod format;
mod shader;

use self::experiments::{Claim, Experiment, ROWS};
use self::format::Format;
use crate::error::Result;
use crate::ir::Ty;
use crate::{FloatBehavior, Shader, Target};

/// Each experiment has three columns of operands in the buffer, and one of results. A row of one is a 64-bit word.
const COLUMNS: usize = 4;
const RESULTS: usize = 3;

/// A shader whose only binding is one storage buffer, and which has no push constants.
pub struct Probe {
    pub shader: Shader,
    format: Format,
    experiments: Vec<Experiment>,
    /// Denormals are kept because shaders ask for it.
    preserves_denormals: bool,
}

impl Probe {
    pub const LOCAL_SIZE: [u32; 3] = [64, 1, 1];
    pub const GROUPS: [u32; 3] = [ROWS as u32 / Self::LOCAL_SIZE[0], 1, 1];

    /// The probes for the widths that the target has. Only its features and its workarounds count.
    pub fn all(target: &Target) -> Result<Vec<Probe>> {
        let widths = [(Ty::F16, target.features.float16), (Ty::F32, true), (Ty::F64, target.features.float64)];
        let probe = |(ty, _): (Ty, bool)| {
            let (format, preserves_denormals) = (Format(ty), target.features.preserve_denormals.widths.of(ty.bits()));
            let experiments = experiments::all(format, ty == Ty::F16 || ty == Ty::F32 && target.features.float64);
            Ok(Probe { shader: shader::write(ty, &experiments, target)?, format, experiments, preserves_denormals })
        };
        widths.into_iter().filter(|&(_, is_present)| is_present).map(probe).collect()
    }

    /// A shader with a probe's interface that takes almost no compiling. Each `value` gives another.
    pub fn trivial_shader(value: u32, target: &Target) -> Result<Shader> {
        shader::storing(value, target)
    }

    /// What the buffer must hold before the shader runs.
    pub fn input(&self) -> Vec<u64> {
        let mut buffer = Vec::with_capacity(self.experiments.len() * COLUMNS * ROWS);
        for experiment in &self.experiments {
            for column in 0..RESULTS {
                buffer.extend(experiment.rows.iter().map(|row| self.format.encode(row[column])));
            }
            buffer.extend([0; ROWS]);
        }
        buffer
    }

    /// Notes in `behavior` what the buffer shows afterwards. Returns false, and notes nothing, if the shader did not
    /// run: some drivers accept work and drop it.
    #[must_use]
    pub fn judge(&self, buffer: &[u64], behavior: &mut FloatBehavior) -> bool {
        let holds = |claim: Claim, with_denormals: bool| {
            let columns = self.experiments.iter().zip(buffer.chunks_exact(COLUMNS * ROWS));
            let mut relevant = columns.filter(|(experiment, _)| experiment.claim == claim).peekable();
            relevant.peek().is_some()
                && relevant.all(|(experiment, columns)| {
                    experiment.passes(self.format, &columns[RESULTS * ROWS..], with_denormals)
                })
        };
        if !holds(Claim::Runs, false) {
            return false;
        }
        let keeps_denormals = holds(Claim::KeepsDenormals, true);
        let with_denormals = keeps_denormals || self.preserves_denormals;
        let bits = self.format.0.bits();
        behavior.keeps_denormals.set(bits, keeps_denormals);
        behavior.fused_fma.set(bits, holds(Claim::FusedFma, with_denormals));
        behavior.exact_divide_sqrt.set(bits, holds(Claim::ExactDivideSqrt, with_denormals));
        behavior.precise_exp2 |= holds(Claim::PreciseExp2, with_denormals);
        true
    }
}

#[cfg(test)]
mod tests;
