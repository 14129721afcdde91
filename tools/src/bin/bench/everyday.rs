//! Kernels that nobody has tuned: loops over sizes that are arguments, integer division, bytes and special functions.

use tests::Kernel;

use crate::data::{check_close, check_equal, random, uniform};
use crate::worker::Bench;

fn kernel(bench: &Bench) -> Kernel {
    bench.cl.kernel(include_str!("kernels/everyday.cl"), bench.name)
}

pub fn matrix_vector(bench: &Bench) {
    let (cl, rows, columns) = (bench.cl, bench.size(1 << 10, 1 << 15), 2000);
    let (matrix, x) = (uniform(rows * columns, 1, -1.0, 1.0), uniform(columns, 2, -1.0, 1.0));
    let (y, inputs, kernel) = (cl.zeros::<f32>(rows), [&matrix, &x].map(|values| cl.buffer(values)), kernel(bench));
    kernel.set(&[&y, &inputs[0], &inputs[1], &(rows as i32), &(columns as i32)]);
    bench.time_kernels(&[(&kernel, &[rows], &[128])]);
    check_close(&cl.read(&y), 1e-3, |row| matrix[row * columns..].iter().zip(&x).map(|(a, b)| f64::from(a * b)).sum());
}

pub fn moving_average(bench: &Bench) {
    const REACH: usize = 10;
    let (cl, n) = (bench.cl, bench.size(1 << 18, 1 << 25));
    let samples = uniform(n, 1, 0.0, 1.0);
    let (means, input, kernel) = (cl.zeros::<f32>(n), cl.buffer(&samples), kernel(bench));
    bench.time_kernels(&[(kernel.set(&[&means, &input, &(n as i32), &(REACH as i32)]), &[n], &[256])]);
    let sample = |shifted: usize| f64::from(samples[shifted.saturating_sub(REACH).min(n - 1)]);
    check_close(&cl.read(&means), 1e-5, |i| (i..=i + 2 * REACH).map(sample).sum::<f64>() / (2 * REACH + 1) as f64);
}

pub fn digit_sums(bench: &Bench) {
    let (cl, n, base, digits) = (bench.cl, bench.size(1 << 15, 1 << 22), 36u32, 6u32);
    let numbers = random(n, 1, |rng| rng.u32(..1 << 31));
    let (sums, input, kernel) = (cl.zeros::<u32>(n), cl.buffer(&numbers), kernel(bench));
    bench.time_kernels(&[(kernel.set(&[&sums, &input, &base, &digits]), &[n], &[256])]);
    let sum = |number: u32| (0..digits).map(|digit| number / base.pow(digit) % base).sum::<u32>();
    check_equal(&cl.read::<u32>(&sums), |i| (numbers[i]..numbers[i] + 16).map(sum).sum());
}

pub fn longest_match(bench: &Bench) {
    let (cl, n, window, longest) = (bench.cl, bench.size(1 << 15, 1 << 22), 32, 8);
    let bytes = random(n + window + longest, 1, |rng| rng.u8(..3));
    let (lengths, input, kernel) = (cl.zeros::<u32>(n), cl.buffer(&bytes), kernel(bench));
    bench.time_kernels(&[(kernel.set(&[&lengths, &input, &(window as i32), &(longest as i32)]), &[n], &[256])]);
    let length = |a: usize, b: usize| (0..longest).take_while(|k| bytes[a + k] == bytes[b + k]).count() as u32;
    check_equal(&cl.read::<u32>(&lengths), |i| (i + 1..=i + window).map(|other| length(i, other)).fold(0, u32::max));
}

unsafe extern "C" {
    safe fn erf(x: f64) -> f64;
}

pub fn activations(bench: &Bench) {
    let (cl, n, layers) = (bench.cl, bench.size(1 << 15, 1 << 22), 8);
    let values = uniform(n, 1, -4.0, 4.0);
    let (out, input, kernel) = (cl.zeros::<f32>(n), cl.buffer(&values), kernel(bench));
    bench.time_kernels(&[(kernel.set(&[&out, &input, &layers]), &[n], &[256])]);
    let layer = |x: f64, _| (0.5 * x * (1.0 + erf(x / 2f64.sqrt()))).tanh() + 0.25 * x.exp().ln_1p().powf(0.7) - 0.3;
    check_close(&cl.read(&out), 1e-4, |i| (0..layers).fold(values[i].into(), layer));
}

pub fn wide_products(bench: &Bench) {
    let (cl, n, key, rounds) = (bench.cl, bench.size(1 << 15, 1 << 22), 0x9e37_79b9_7f4a_7c15_u64, 64);
    let values = random(n, 1, |rng| rng.u64(..));
    let (out, input, kernel) = (cl.zeros::<u64>(n), cl.buffer(&values), kernel(bench));
    bench.time_kernels(&[(kernel.set(&[&out, &input, &key, &rounds]), &[n], &[256])]);
    let round = |state: u64, _| {
        let product = u128::from(state) * u128::from(state ^ key);
        (product ^ product >> 64) as u64
    };
    check_equal(&cl.read::<u64>(&out), |i| (0..rounds).fold(values[i], round));
}
