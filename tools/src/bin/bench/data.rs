//! Random inputs and the checking of results, on all cores.

use std::fmt::Debug;
use std::thread;

use bytemuck::Pod;
use fastrand::Rng;

fn chunk_size(count: usize) -> usize {
    count.div_ceil(thread::available_parallelism().map_or(1, usize::from)).max(1)
}

pub fn random<T: Pod + Send>(count: usize, seed: u64, draw: impl Fn(&mut Rng) -> T + Sync) -> Vec<T> {
    let mut values = bytemuck::zeroed_vec(count);
    let mut parent = Rng::with_seed(seed);
    thread::scope(|scope| {
        for chunk in values.chunks_mut(chunk_size(count)) {
            let (mut rng, draw) = (parent.fork(), &draw);
            scope.spawn(move || chunk.fill_with(|| draw(&mut rng)));
        }
    });
    values
}

pub fn uniform(count: usize, seed: u64, low: f32, high: f32) -> Vec<f32> {
    random(count, seed, |rng| low + (high - low) * rng.f32())
}

/// For how many indices below `count` the test holds.
pub fn count_where(count: usize, wrong: impl Fn(usize) -> bool + Sync) -> usize {
    let (size, wrong) = (chunk_size(count), &wrong);
    thread::scope(|scope| {
        let start = |first: usize| scope.spawn(move || (first..count.min(first + size)).filter(|&i| wrong(i)).count());
        let threads: Vec<_> = (0..count).step_by(size).map(start).collect();
        threads.into_iter().map(|thread| thread.join().expect("a checking thread")).sum()
    })
}

/// Panics unless `agree(result, expected(index))` holds for every result.
pub fn check_with<T: Debug + Sync, E: Debug>(
    results: &[T],
    expected: impl Fn(usize) -> E + Sync,
    agree: impl Fn(&T, &E) -> bool + Sync,
) {
    let wrong = |i: usize| !agree(&results[i], &expected(i));
    let count = count_where(results.len(), wrong);
    if let Some(i) = (count > 0).then(|| (0..results.len()).find(|&i| wrong(i))).flatten() {
        panic!("{count} of {} results are wrong; [{i}] is {:?}, not {:?}", results.len(), results[i], expected(i));
    }
}

pub fn check_equal<T: Debug + PartialEq + Sync>(results: &[T], expected: impl Fn(usize) -> T + Sync) {
    check_with(results, expected, T::eq);
}

/// The tolerance is relative for values above 1, and absolute below.
pub fn close(result: f64, expected: f64, tolerance: f64) -> bool {
    (result - expected).abs() <= tolerance * expected.abs().max(1.0)
}

pub fn check_close(results: &[f32], tolerance: f64, expected: impl Fn(usize) -> f64 + Sync) {
    check_with(results, expected, |&result, &expected| close(result.into(), expected, tolerance));
}
