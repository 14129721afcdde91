//! Rounds up the sizes of `local` arguments, so that the general tier has one shader for many of them.

use spirv_lowering::ArgFacts;

const SMALLEST: u32 = 256;
/// Up to here sizes are powers of two. Past it, unused bytes would keep work-groups off a compute unit.
const LARGEST_COARSE: u32 = 4096;
const STEPS_PER_DOUBLING: u32 = 4;
/// What aligning one argument may cost.
const PADDING: u64 = 128;

fn rounded(bytes: u32) -> u32 {
    match bytes {
        ..=LARGEST_COARSE => bytes.next_power_of_two().max(SMALLEST),
        _ => bytes.next_multiple_of((1 << bytes.ilog2()) / STEPS_PER_DOUBLING),
    }
}

/// The arguments fit in `room` bytes, and still do afterwards. Returns whether any has grown.
#[inline]
pub fn round_up(args: &mut [ArgFacts], room: u64) -> bool {
    let size = |facts: &ArgFacts| if let ArgFacts::Local { bytes } = facts { u64::from(*bytes) + PADDING } else { 0 };
    let mut spare = room.saturating_sub(args.iter().map(size).sum()).min(u32::MAX.into()) as u32;
    let before = spare;
    for facts in args {
        if let ArgFacts::Local { bytes } = facts {
            let growth = (rounded(*bytes) - *bytes).min(spare);
            (*bytes, spare) = (*bytes + growth, spare - growth);
        }
    }
    spare != before
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after<const N: usize>(sizes: [u32; N], room: u64) -> [u32; N] {
        let mut args = sizes.map(|bytes| ArgFacts::Local { bytes });
        round_up(&mut args, room);
        args.map(|facts| if let ArgFacts::Local { bytes } = facts { bytes } else { 0 })
    }

    #[test]
    fn sizes_grow_within_the_limit() {
        let mut random = fastrand::Rng::with_seed(19);
        for _ in 0..2000 {
            let sizes = [(); 3].map(|()| random.u32(1..20_000));
            let room = sizes.iter().sum::<u32>() + random.u32(..6000);
            let grown = after(sizes, room.into());
            assert!(grown.iter().zip(sizes).all(|(&grown, size)| grown >= size), "{sizes:?}");
            assert!(grown.iter().sum::<u32>() <= room, "{sizes:?} in {room}");
        }
    }

    #[test]
    fn one_argument_has_few_sizes() {
        let sizes: std::collections::BTreeSet<_> = (1..=48_000).map(|bytes| after([bytes], 49_000)).collect();
        assert!(sizes.len() <= 20, "{sizes:?}");
    }
}
