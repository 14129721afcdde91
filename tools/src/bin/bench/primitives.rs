//! Bandwidth, arithmetic rate, and the parallel building blocks.

use std::array;

use tests::Local;

use crate::data::{check_close, check_equal, random, uniform};
use crate::glsl::Dispatch;
use crate::worker::Bench;

pub fn triad(bench: &Bench) {
    let (cl, n) = (bench.cl, bench.size(1 << 22, 1 << 26));
    let (b, c) = (uniform(n, 1, -1.0, 1.0), uniform(n, 2, -1.0, 1.0));
    let (out, inputs) = (cl.zeros::<f32>(n), [cl.buffer(&b), cl.buffer(&c)]);
    let kernel = cl.kernel(include_str!("kernels/triad.cl"), "triad");
    bench.time_kernel_or_shader(
        (kernel.set(&[&out, &inputs[0], &inputs[1], &3f32]), &[n], &[]),
        Dispatch { buffers: &[&out, &inputs[0], &inputs[1]], constants: &[3f32.to_bits()], groups: [n / 256, 1, 1] },
    );
    check_close(&cl.read(&out), 1e-6, |i| f64::from(b[i]) + 3.0 * f64::from(c[i]));
}

pub fn polynomial(bench: &Bench) {
    const STEPS: i32 = 512;
    let (cl, n) = (bench.cl, bench.size(1 << 15, 1 << 23));
    let x = uniform(n, 1, -0.999, 0.9);
    let (out, input) = (cl.zeros::<f32>(n), cl.buffer(&x));
    let kernel = cl.kernel(include_str!("kernels/polynomial.cl"), "polynomial");
    bench.time_kernels(&[(kernel.set(&[&out, &input, &0.25f32, &STEPS]), &[n], &[256])]);
    check_close(&cl.read(&out), 1e-3, |i| {
        let x = f64::from(x[i]);
        let power = x.powi(STEPS);
        7.0 * power + (x + 0.75) * (1.0 - power) / (1.0 - x)
    });
}

pub fn reduce(bench: &Bench) {
    let (cl, n, groups) = (bench.cl, bench.size(1 << 22, 1 << 27), bench.size(256, 2048));
    let values = uniform(n, 1, 0.0, 1.0);
    let (input, partial, total) = (cl.buffer(&values), cl.zeros::<f32>(groups), cl.zeros::<f32>(1));
    let program = cl.build(include_str!("kernels/reduce.cl"), "");
    let (first, second) = (program.kernel("reduce"), program.kernel("reduce"));
    bench.time_kernels(&[
        (first.set(&[&input, &partial, &Local(1024), &(n as u32)]), &[groups * 256], &[256]),
        (second.set(&[&partial, &total, &Local(1024), &(groups as u32)]), &[256], &[256]),
    ]);
    let sum = |values: &[f32]| values.iter().copied().map(f64::from).sum::<f64>();
    check_close(&cl.read(&partial), 2e-6, |group| values.chunks(256).skip(group).step_by(groups).map(sum).sum());
    check_close(&cl.read(&total), 2e-6, |_| sum(&values));
}

pub fn scan(bench: &Bench) {
    const BLOCK: usize = 1024;
    let (cl, n) = (bench.cl, bench.size(1 << 21, 1 << 26));
    let mut values = random(n, 1, |rng| rng.u32(..));
    // Three levels: the values, their blocks' totals, and the totals of those.
    let counts = [n, n / BLOCK, (n / BLOCK / BLOCK).next_multiple_of(4), 1];
    let inputs = [cl.buffer(&values), cl.zeros::<u32>(counts[1]), cl.zeros::<u32>(counts[2]), cl.zeros::<u32>(1)];
    let outputs = counts.map(|count| cl.zeros::<u32>(count));
    let program = cl.build(include_str!("kernels/scan.cl"), "");
    let kernels = ["scan_blocks", "scan_blocks", "scan_blocks", "add_totals", "add_totals"].map(|k| program.kernel(k));
    let ranges = counts.map(|count| [count.next_multiple_of(BLOCK) / 4]);
    let mut launches = Vec::new();
    for level in 0..3 {
        kernels[level].set(&[&inputs[level], &outputs[level], &inputs[level + 1], &(counts[level] as u32 / 4)]);
        launches.push((&kernels[level], &ranges[level][..], &[256][..]));
    }
    for level in [1, 0] {
        launches.push((kernels[3 + level].set(&[&outputs[level], &outputs[level + 1]]), &ranges[level], &[256]));
    }
    bench.time_kernels(&launches);
    (1..n).for_each(|i| values[i] = values[i].wrapping_add(values[i - 1]));
    check_equal(&cl.read(&outputs[0]), |i| values[i]);
}

pub fn histogram(bench: &Bench) {
    let (cl, n, groups) = (bench.cl, bench.size(1 << 20, 1 << 26), bench.size(64, 2048));
    let words = random(n, 1, |rng| rng.u32(..));
    let (data, bins) = (cl.buffer(&words), cl.zeros::<u32>(256));
    let program = cl.build(include_str!("kernels/histogram.cl"), "");
    let (clear, count) = (program.kernel("clear"), program.kernel("histogram"));
    bench.time_kernels(&[
        (clear.set(&[&bins]), &[256], &[256]),
        (count.set(&[&data, &bins, &(n as u32)]), &[groups * 256], &[256]),
    ]);
    let mut expected = [0u32; 256];
    bytemuck::cast_slice::<u32, u8>(&words).iter().for_each(|&byte| expected[usize::from(byte)] += 1);
    check_equal(&cl.read(&bins), |i| expected[i]);
}

/// SHA-256 of one 32-byte message, with the constants worked out from their definition.
struct Sha256 {
    initial: [u32; 8],
    round_constants: [u32; 64],
}

impl Sha256 {
    fn new() -> Self {
        let primes: Vec<f64> = (2..312u32).filter(|&p| (2..p).all(|q| p % q != 0)).map(f64::from).collect();
        let fraction = |root: f64| (root.fract() * 2f64.powi(32)) as u32;
        Self {
            initial: array::from_fn(|i| fraction(primes[i].sqrt())),
            round_constants: array::from_fn(|i| fraction(primes[i].cbrt())),
        }
    }

    fn hash(&self, message: [u32; 8]) -> [u32; 8] {
        let sum = |terms: &[u32]| terms.iter().fold(0, |sum: u32, &term| sum.wrapping_add(term));
        let mix = |x: u32, a, b| x.rotate_right(a) ^ x.rotate_right(b);
        let mut w = [0; 64];
        w[..8].copy_from_slice(&message);
        (w[8], w[15]) = (1 << 31, 256);
        for i in 16..64 {
            let (x, y) = (w[i - 15], w[i - 2]);
            w[i] = sum(&[w[i - 16], mix(x, 7, 18) ^ (x >> 3), w[i - 7], mix(y, 17, 19) ^ (y >> 10)]);
        }
        let state = w.iter().zip(self.round_constants).fold(self.initial, |[a, b, c, d, e, f, g, h], (&w, k)| {
            let t1 = sum(&[h, mix(e, 6, 11) ^ e.rotate_right(25), (e & f) ^ (!e & g), k, w]);
            let t2 = sum(&[mix(a, 2, 13) ^ a.rotate_right(22), (a & b) ^ (a & c) ^ (b & c)]);
            [sum(&[t1, t2]), a, b, c, sum(&[d, t1]), e, f, g]
        });
        array::from_fn(|i| state[i].wrapping_add(self.initial[i]))
    }
}

pub fn sha256(bench: &Bench) {
    const ROUNDS: i32 = 8;
    let (cl, n) = (bench.cl, bench.size(1 << 14, 1 << 20));
    let messages: Vec<[u32; 8]> = random(n, 1, |rng| array::from_fn(|_| rng.u32(..)));
    let (input, digests) = (cl.buffer(&messages), cl.zeros::<[u32; 8]>(n));
    let kernel = cl.kernel(include_str!("kernels/sha256.cl"), "sha256");
    bench.time_kernels(&[(kernel.set(&[&input, &digests, &ROUNDS]), &[n], &[128])]);
    let sha = Sha256::new();
    check_equal(&cl.read(&digests), |i| (0..ROUNDS).fold(messages[i], |message, _| sha.hash(message)));
}
