//! A kernel that changes every word of a buffer, and the same on the host. The result of several rounds depends on
//! their order, so a launch that is lost, repeated or early shows.

use test_kit::{Cl, Kernel};

const SOURCE: &str = "
kernel void scramble(global uint *words, uint round) {
    uint i = get_global_id(0);
    words[i] = (words[i] ^ round) * 2654435761u + i;
}";

/// Its arguments are the buffer and the number of the round, and it takes a work-item for each word.
pub fn kernel(cl: &Cl) -> Kernel {
    cl.kernel(SOURCE, "scramble")
}

pub fn on_host(words: &mut [u32], round: u32) {
    for (index, word) in words.iter_mut().enumerate() {
        *word = (*word ^ round).wrapping_mul(2_654_435_761).wrapping_add(index as u32);
    }
}
