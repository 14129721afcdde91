//! Which devices hold the current contents of each part of a memory object.

use std::collections::BTreeMap;
use std::ops::Range;

pub struct Residency {
    /// Each entry starts a run of bytes, and has a mask of the devices whose copy of it is current. No mask is empty.
    runs: BTreeMap<u64, u64>,
    /// How many writes there have been.
    claims: u64,
}

impl Residency {
    pub fn new(devices: u64) -> Self {
        Self { runs: BTreeMap::from([(0, devices)]), claims: 0 }
    }

    pub fn claims(&self) -> u64 {
        self.claims
    }

    /// Notes that only the device in `slot` has the current contents of `range`.
    pub fn claim(&mut self, range: Range<u64>, slot: usize) {
        self.claims += 1;
        self.set(range, 1 << slot);
    }

    /// Notes that `devices` have the contents of `range`, unless something has been written since the copy began.
    pub fn note_copy(&mut self, range: Range<u64>, devices: u64, claims_before: u64) {
        if self.claims == claims_before {
            self.set(range, devices);
        }
    }

    fn at(&self, offset: u64) -> u64 {
        self.runs.range(..=offset).next_back().map_or(0, |(_, &devices)| devices)
    }

    /// The parts of `range` that the device in `slot` lacks, each with the mask of those that have it.
    pub fn stale(&self, slot: usize, range: Range<u64>) -> Vec<(Range<u64>, u64)> {
        let inner = || self.runs.range(range.clone()).map(|(&start, _)| start).filter(|&start| start != range.start);
        let runs = [range.start].into_iter().chain(inner()).zip(inner().chain([range.end]));
        runs.map(|(start, end)| (start..end, self.at(start))).filter(|(_, devices)| devices >> slot & 1 == 0).collect()
    }

    fn set(&mut self, range: Range<u64>, devices: u64) {
        let (before, after) = (range.start.checked_sub(1).map(|offset| self.at(offset)), self.at(range.end));
        while let Some((&start, _)) = self.runs.range(range.start..=range.end).next() {
            self.runs.remove(&start);
        }
        self.runs.extend((before != Some(devices)).then_some((range.start, devices)));
        self.runs.extend((after != devices).then_some((range.end, after)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_mask_for_each_byte() {
        let mut random = fastrand::Rng::with_seed(3);
        let (mut residency, mut model) = (Residency::new(7), [7; 32]);
        for _ in 0..2000 {
            let [written, asked] = [(); 2].map(|()| {
                let start = random.u64(..32);
                start..random.u64(start + 1..=32)
            });
            let (devices, slot) = (random.u64(1..8), random.usize(..3));
            residency.set(written.clone(), devices);
            model[written.start as usize..written.end as usize].fill(devices);
            let stale = residency.stale(slot, asked.clone());
            let found: Vec<_> = stale.into_iter().flat_map(|(run, mask)| run.map(move |byte| (byte, mask))).collect();
            let expected = asked.map(|byte| (byte, model[byte as usize])).filter(|(_, mask)| mask >> slot & 1 == 0);
            assert_eq!(found, expected.collect::<Vec<_>>());
        }
    }
}
