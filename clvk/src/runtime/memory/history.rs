//! What `CLVK_CHECK` remembers of a storage: which bytes have been written, and which commands have used it.

use std::ops::Range;

use locks::Mutex;

#[derive(Default)]
pub struct History {
    /// A bit for each byte. `None` once all have been written, or if that is not followed.
    written: Mutex<Option<Vec<u32>>>,
    pub visits: Mutex<Vec<Visit>>,
}

/// A command's use of a storage.
#[derive(Clone)]
pub struct Visit {
    /// The queue's number in its context, and the command's in the queue.
    pub queue: usize,
    pub number: u64,
    pub bytes: Range<u64>,
    pub writes: bool,
    pub command: String,
}

impl History {
    /// For new storage that has no contents.
    pub fn unwritten(size: u64) -> Self {
        let mut bitmap = vec![0; size.div_ceil(32) as usize];
        set(&mut bitmap, size..size.next_multiple_of(32));
        History { written: Mutex::new(Some(bitmap)), ..History::default() }
    }

    pub fn bitmap(&self) -> Option<Vec<u32>> {
        self.written.lock().clone()
    }

    pub fn note_written(&self, bytes: Range<u64>) {
        self.update(|bitmap| set(bitmap, bytes));
    }

    /// Adds what a kernel has made of a copy of [`History::bitmap`].
    pub fn merge(&self, other: &[u32]) {
        self.update(|bitmap| bitmap.iter_mut().zip(other).for_each(|(own, other)| *own |= other));
    }

    fn update(&self, change: impl FnOnce(&mut [u32])) {
        let mut written = self.written.lock();
        let Some(bitmap) = &mut *written else { return };
        change(bitmap);
        // Buffers are mostly filled from the start.
        if bitmap.iter().rev().all(|&word| word == u32::MAX) {
            *written = None;
        }
    }
}

fn set(bitmap: &mut [u32], bits: Range<u64>) {
    let words = bitmap.iter_mut().zip((0..).step_by(32)).skip((bits.start / 32) as usize);
    for (word, first) in words.take_while(|&(_, first)| first < bits.end) {
        let below = |bit: u64| ((1u64 << bit.saturating_sub(first).min(32)) - 1) as u32;
        *word |= below(bits.end) & !below(bits.start);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bitmap_has_exactly_the_bytes_that_were_written() {
        let mut random = fastrand::Rng::with_seed(21);
        for size in 1..150 {
            let (history, mut model) = (History::unwritten(size), vec![false; size as usize]);
            while let Some(bitmap) = history.bitmap() {
                assert!(
                    model.iter().enumerate().all(|(byte, &set)| set == (bitmap[byte / 32] >> (byte % 32) & 1 == 1))
                );
                let start = random.u64(..size);
                let end = random.u64(start..=size);
                history.note_written(start..end);
                model[start as usize..end as usize].fill(true);
            }
            assert!(!model.contains(&false));
        }
    }
}
