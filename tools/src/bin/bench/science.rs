//! Simulation, signal processing and finance.

use std::array;
use std::f64::consts::TAU;

use tests::Local;

use crate::data::{check_close, close, count_where, random, uniform};
use crate::glsl::Dispatch;
use crate::worker::Bench;

pub fn stencil(bench: &Bench) {
    let (cl, n) = (bench.cl, bench.size(128, 384));
    let grid = uniform(n * n * n, 1, 0.0, 1.0);
    let (out, input) = (cl.zeros::<f32>(grid.len()), cl.buffer(&grid));
    let kernel = cl.kernel(include_str!("kernels/stencil.cl"), "stencil");
    bench.time_kernel_or_shader(
        (kernel.set(&[&out, &input, &(n as i32), &0.25f32, &0.125f32]), &[n; 3], &[32, 4, 2]),
        Dispatch {
            buffers: &[&out, &input],
            constants: &[n as u32, 0.25f32.to_bits(), 0.125f32.to_bits()],
            groups: [n / 32, n / 4, n / 2],
        },
    );
    let (at, strides) = (|i: usize| f64::from(grid[i]), [1, n, n * n]);
    check_close(&cl.read(&out), 1e-6, |i| {
        if strides.iter().any(|stride| [0, n - 1].contains(&(i / stride % n))) {
            return at(i);
        }
        0.25 * at(i) + 0.125 * strides.iter().map(|stride| at(i - stride) + at(i + stride)).sum::<f64>()
    });
}

pub fn nbody(bench: &Bench) {
    const SOFTENING: f32 = 0.01;
    let (cl, n) = (bench.cl, bench.size(1 << 12, 1 << 17));
    let bodies = random(n, 1, |rng| [rng.f32(), rng.f32(), rng.f32(), (0.5 + rng.f32()) / n as f32]);
    let (input, out) = (cl.buffer(&bodies), cl.zeros::<[f32; 4]>(n));
    let kernel = cl.kernel(include_str!("kernels/nbody.cl"), "nbody");
    bench.time_kernel_or_shader(
        (kernel.set(&[&input, &out, &Local(256 * 16), &(n as i32), &SOFTENING]), &[n], &[256]),
        Dispatch { buffers: &[&input, &out], constants: &[n as u32, SOFTENING.to_bits()], groups: [n / 256, 1, 1] },
    );

    // Redoing every sum would take the host too long, so a sample is redone, and the forces on all must cancel.
    let results: Vec<[f32; 4]> = cl.read(&out);
    let wrong = count_where(2048, |sample| {
        let body = sample * 2_654_435_761 % n;
        let mut sum = [0.0; 3];
        for other in &bodies {
            let d: [f64; 3] = array::from_fn(|k| f64::from(other[k] - bodies[body][k]));
            let square = d.iter().map(|d| d * d).sum::<f64>() + f64::from(SOFTENING);
            let scale = f64::from(other[3]) / (square * square.sqrt());
            sum = array::from_fn(|k| sum[k] + d[k] * scale);
        }
        !(0..3).all(|k| close(results[body][k].into(), sum[k], 1e-3))
    });
    assert_eq!(wrong, 0, "accelerations are wrong");
    for k in 0..3 {
        let force: f64 = results.iter().zip(&bodies).map(|(result, body)| f64::from(result[k] * body[3])).sum();
        assert!(force.abs() < 1e-5, "the forces add up to {force}");
    }
}

/// A radix-2 transform in place. `roots` are the first half of the roots of unity.
fn transform(data: &mut [[f64; 2]], roots: &[(f64, f64)]) {
    let n = data.len();
    for i in 0..n {
        let j = i.reverse_bits() >> (usize::BITS - n.ilog2());
        if i < j {
            data.swap(i, j);
        }
    }
    for half in (0..n.ilog2()).map(|level| 1 << level) {
        for pair in data.chunks_mut(2 * half) {
            for k in 0..half {
                let ((sin, cos), a, b) = (roots[k * n / (2 * half)], pair[k], pair[k + half]);
                let b = [b[0] * cos - b[1] * sin, b[0] * sin + b[1] * cos];
                (pair[k], pair[k + half]) = ([a[0] + b[0], a[1] + b[1]], [a[0] - b[0], a[1] - b[1]]);
            }
        }
    }
}

pub fn fft(bench: &Bench) {
    const N: usize = 1024;
    let (cl, batch) = (bench.cl, bench.size(1 << 9, 1 << 15));
    let signal = random(batch * N, 1, |rng| [rng.f32() - 0.5, rng.f32() - 0.5]);
    let (input, out) = (cl.buffer(&signal), cl.zeros::<[f32; 2]>(batch * N));
    let kernel = cl.kernel(include_str!("kernels/fft.cl"), "fft");
    bench.time_kernels(&[(kernel.set(&[&input, &out]), &[batch * N / 4], &[N / 4])]);
    let results: Vec<[f32; 2]> = cl.read(&out);
    let roots: Vec<_> = (0..N / 2).map(|k| (-TAU * k as f64 / N as f64).sin_cos()).collect();
    let wrong = count_where(batch, |row| {
        let mut expected: Vec<_> = signal[row * N..][..N].iter().map(|value| value.map(f64::from)).collect();
        transform(&mut expected, &roots);
        let mut pairs = results[row * N..].as_flattened().iter().zip(expected.as_flattened());
        !pairs.all(|(&result, &expected)| close(result.into(), expected, 2e-4))
    });
    assert_eq!(wrong, 0, "transforms are wrong");
}

unsafe extern "C" {
    safe fn erfc(x: f64) -> f64;
}

pub fn black_scholes(bench: &Bench) {
    const RATE: f64 = 0.02;
    const VOLATILITY: f64 = 0.3;
    let (cl, n) = (bench.cl, bench.size(1 << 20, 1 << 25));
    let inputs = [uniform(n, 1, 5.0, 30.0), uniform(n, 2, 1.0, 100.0), uniform(n, 3, 0.25, 10.0)];
    let [prices, strikes, years] = inputs.each_ref().map(|values| cl.buffer(values));
    let (calls, puts) = (cl.zeros::<f32>(n), cl.zeros::<f32>(n));
    let kernel = cl.kernel(include_str!("kernels/black_scholes.cl"), "black_scholes");
    kernel.set(&[&calls, &puts, &prices, &strikes, &years, &(RATE as f32), &(VOLATILITY as f32)]);
    bench.time_kernels(&[(&kernel, &[n], &[256])]);

    let option = |i: usize| inputs.each_ref().map(|values| f64::from(values[i]));
    let normal = |d: f64| 0.5 * erfc(-d / 2f64.sqrt());
    let calls = cl.read(&calls);
    check_close(&calls, 1e-4, |i| {
        let [s, x, t] = option(i);
        let deviation = VOLATILITY * t.sqrt();
        let d = ((s / x).ln() + RATE * t) / deviation + deviation / 2.0;
        s * normal(d) - x * (-RATE * t).exp() * normal(d - deviation)
    });
    // Put-call parity.
    check_close(&cl.read(&puts), 1e-4, |i| {
        let [s, x, t] = option(i);
        f64::from(calls[i]) - s + x * (-RATE * t).exp()
    });
}
