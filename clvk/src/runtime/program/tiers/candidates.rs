//! The specialised shaders of one general shader, and the rules that keep their number small.

use std::sync::Weak;

use serde::{Deserialize, Serialize};

use super::contest::Contest;
use crate::runtime::program::pipelines::KernelPipeline;

/// The most that one process adds.
const MAX_NEW: usize = 8;
/// The most that are remembered.
const MAX_KEPT: usize = 16;
/// A quantity is no longer specialised on once it has had this many other values, in this process or in shaders that
/// were never launched.
const MAX_OTHER_VALUES: usize = 3;

#[derive(Clone, Default)]
pub enum Readiness {
    /// An earlier process made it.
    #[default]
    Remembered,
    Compiling,
    Ready(Weak<KernelPipeline>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Candidate {
    /// Later ones have higher numbers.
    pub number: u64,
    /// One for each of the general shader's quantities. `None` stands for any value.
    pub values: Vec<Option<u32>>,
    pub contest: Contest,
    #[serde(skip)]
    pub readiness: Readiness,
    /// This process added it.
    #[serde(skip)]
    is_new: bool,
}

/// Those with the most constants come first.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Candidates(Vec<Candidate>);

impl Candidates {
    #[inline]
    pub fn fitting(&mut self, values: &[u32]) -> Option<&mut Candidate> {
        let fits = |(constant, value): (&Option<u32>, &u32)| constant.is_none_or(|constant| constant == *value);
        self.0.iter_mut().find(|candidate| candidate.values.iter().zip(values).all(fits))
    }

    pub fn numbered(&mut self, number: u64) -> Option<&mut Candidate> {
        self.0.iter_mut().find(|candidate| candidate.number == number)
    }

    #[inline]
    pub fn has_room(&self) -> bool {
        self.0.iter().filter(|candidate| candidate.is_new).count() < MAX_NEW
    }

    /// Adds one for those of `values` that do not keep changing, unless that would be nothing new.
    pub fn add(&mut self, mut values: Vec<Option<u32>>) -> Option<&mut Candidate> {
        for (index, value) in values.iter_mut().enumerate() {
            let unproven = self.0.iter().filter(|other| other.is_new || !other.contest.has_begun());
            let others = unproven.filter(|other| other.values[index].is_some() && other.values[index] != *value);
            *value = value.filter(|_| others.count() < MAX_OTHER_VALUES);
        }
        if !self.has_room() || values.iter().all(Option::is_none) || self.0.iter().any(|other| other.values == values) {
            return None;
        }
        let numbers = || self.0.iter().map(|other| other.number);
        let (oldest, number) = (numbers().min(), numbers().max().map_or(0, |latest| latest + 1));
        if self.0.len() >= MAX_KEPT {
            self.0.retain(|other| Some(other.number) != oldest);
        }
        let (contest, readiness) = (Contest::default(), Readiness::Compiling);
        self.0.push(Candidate { number, values, contest, readiness, is_new: true });
        self.0.sort_by_key(|candidate| candidate.values.iter().filter(|value| value.is_none()).count());
        self.numbered(number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quantity_that_keeps_changing_is_given_up() {
        let mut candidates = Candidates::default();
        for step in 0..1000 {
            if candidates.fitting(&[step, 64]).is_none() {
                candidates.add(vec![Some(step), Some(64)]);
            }
        }
        assert_eq!(candidates.0.len(), MAX_OTHER_VALUES + 1);
        assert_eq!(candidates.fitting(&[1, 64]).unwrap().values, [Some(1), Some(64)]);
        assert_eq!(candidates.fitting(&[5000, 64]).unwrap().values, [None, Some(64)]);
    }

    #[test]
    fn no_sequence_of_values_passes_the_limits() {
        let (mut random, mut candidates) = (fastrand::Rng::with_seed(19), Candidates::default());
        for _ in 0..20 {
            candidates = postcard::from_bytes(&postcard::to_stdvec(&candidates).unwrap()).unwrap();
            let mut values = || (0..12).map(|_| random.bool().then(|| random.u32(..2))).collect();
            assert!((0..100).filter(|_| candidates.add(values()).is_some()).count() <= MAX_NEW);
            assert!(candidates.0.len() <= MAX_KEPT);
        }
    }
}
