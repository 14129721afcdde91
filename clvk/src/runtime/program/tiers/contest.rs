//! Finds out which of two shaders is faster, by timing the application's own launches.
//!
//! A process's first launches use the shader that is ahead, so that one which launches a kernel only a few times gets
//! the better guess. Later launches take turns in pairs, since the work may differ from launch to launch.

use std::time::Duration;

use serde::{Deserialize, Serialize};

const LEADING_LAUNCHES: u64 = 4;
const PAIRS: usize = 8;
/// Samples can be lost, so an open contest has another round after this many launches.
const ROUND_PERIOD: u64 = 1024;
/// This many pairs decide if they all show this much of a difference, in the same direction.
const CLEAR_PAIRS: usize = 3;
const CLEAR_MARGIN: f32 = 1.08;
/// Without pairs, the specialised shader falls behind if so many samples are all slower by this much.
const LEADING_SAMPLES: usize = 2;
const LEADING_MARGIN: f32 = 1.03;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tier {
    General,
    Specialised,
}

/// Why a launch is timed.
#[derive(Clone, Copy, Debug)]
pub enum Turn {
    /// It is one of the first launches of the specialised shader.
    Leading,
    /// It is one side of the pair with this number.
    Paired(u64, Tier),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Contest {
    pub winner: Option<Tier>,
    /// The general shader's time, if it is known for a launch that has exactly the same quantities.
    baseline: Option<Duration>,
    leading: Vec<Duration>,
    /// For each pair, the specialised shader's time over the general one's.
    ratios: Vec<f32>,
    /// In this process.
    #[serde(skip)]
    launches: u64,
    /// The sample whose partner has not come in.
    #[serde(skip)]
    unpaired: Option<(u64, Duration)>,
}

impl Contest {
    pub fn new(baseline: Option<Duration>) -> Self {
        Self { baseline, ..Self::default() }
    }

    /// Whether the specialised shader has ever been timed.
    pub fn has_begun(&self) -> bool {
        !self.leading.is_empty() || !self.ratios.is_empty()
    }

    /// The shader for the next launch, and whether to time it.
    #[inline]
    pub fn next(&mut self) -> (Tier, Option<Turn>) {
        if let Some(winner) = self.winner {
            return (winner, None);
        }
        self.launches += 1;
        let (leader, launch) = (self.leader(), self.launches - 1);
        match launch.checked_sub(LEADING_LAUNCHES) {
            None => {
                let is_timed = leader == Tier::Specialised && self.leading.len() < LEADING_SAMPLES;
                (leader, is_timed.then_some(Turn::Leading))
            }
            // The Thue-Morse order favours neither side under a trend, or under a pattern that repeats.
            Some(turn) if turn % ROUND_PERIOD < 2 * PAIRS as u64 => {
                let tier = if turn.count_ones() % 2 == 0 { Tier::Specialised } else { Tier::General };
                (tier, Some(Turn::Paired(turn / 2, tier)))
            }
            Some(_) => (leader, None),
        }
    }

    fn leader(&self) -> Tier {
        let mut ratios = self.ratios.clone();
        ratios.sort_by(f32::total_cmp);
        let is_behind = match (ratios.len(), self.baseline) {
            (count @ 2.., _) => ratios[(count - 1) / 2] * ratios[count / 2] >= 1.0,
            (_, Some(baseline)) if self.leading.len() >= LEADING_SAMPLES => {
                self.leading.iter().all(|&taken| taken > baseline.mul_f32(LEADING_MARGIN))
            }
            _ => false,
        };
        if is_behind { Tier::General } else { Tier::Specialised }
    }

    /// Returns whether there is something new to remember.
    pub fn note(&mut self, turn: Turn, taken: Duration) -> bool {
        match turn {
            _ if self.winner.is_some() => return false,
            Turn::Leading => self.leading.push(taken),
            Turn::Paired(pair, tier) => {
                let Some((_, other)) = self.unpaired.take().filter(|&(earlier, _)| earlier == pair) else {
                    self.unpaired = Some((pair, taken));
                    return false;
                };
                let [own, other] = [taken, other].map(|time| time.as_nanos().max(1) as f32);
                self.ratios.push(if tier == Tier::Specialised { own / other } else { other / own });
                let all = |is_clear: fn(f32) -> bool| self.ratios.iter().all(|&ratio| is_clear(ratio));
                let is_clear = all(|ratio| ratio > CLEAR_MARGIN) || all(|ratio| ratio < 1.0 / CLEAR_MARGIN);
                if self.ratios.len() >= if is_clear { CLEAR_PAIRS } else { PAIRS } {
                    self.winner = Some(self.leader());
                }
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs one process's launches, and returns the tier of the last.
    fn run(contest: &mut Contest, launches: u32, mut microseconds: impl FnMut(u32, Tier) -> f32) -> Tier {
        *contest = postcard::from_bytes(&postcard::to_stdvec(contest).unwrap()).unwrap();
        let launch = |launch| {
            let (tier, turn) = contest.next();
            turn.map(|turn| contest.note(turn, Duration::from_secs_f32(microseconds(launch, tier) * 1e-6)));
            tier
        };
        (0..launches).map(launch).reduce(|_, last| last).unwrap()
    }

    #[test]
    fn the_faster_shader_wins_under_noise_trends_and_patterns() {
        let mut random = fastrand::Rng::with_seed(19);
        for _ in 0..500 {
            let faster = if random.bool() { Tier::General } else { Tier::Specialised };
            let (trend, pattern, outlier) = (0.8 + 0.4 * random.f32(), 1.0 + 3.0 * random.f32(), random.u32(..24));
            let mut contest = Contest::new(None);
            run(&mut contest, 40, |launch, tier| {
                let work = 1e4 * trend.powi(launch as i32) * if launch % 2 == 0 { pattern } else { 1.0 };
                let noise = if launch == outlier && pattern < 1.05 { 9.0 } else { 1.0 + 0.02 * random.f32() };
                work * noise * if tier == faster { 1.0 } else { 1.15 }
            });
            assert_eq!(contest.winner, Some(faster), "trend {trend}, pattern {pattern}");
        }
    }

    #[test]
    fn processes_that_launch_once_settle_on_the_faster_shader() {
        for (specialised, expected) in [(50.0, Tier::Specialised), (200.0, Tier::General)] {
            let mut contest = Contest::new(Some(Duration::from_micros(100)));
            let time = |_, tier| if tier == Tier::General { 100.0 } else { specialised };
            let tiers: Vec<Tier> = (0..6).map(|_| run(&mut contest, 1, time)).collect();
            assert_eq!(tiers[..2], [Tier::Specialised; 2]);
            assert_eq!(tiers[2..], [expected; 4]);
        }
    }
}
