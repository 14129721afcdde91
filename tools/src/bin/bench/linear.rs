//! Dense and sparse linear algebra.

use bytemuck::Pod;

use crate::data::{check_close, check_equal, random, uniform};
use crate::glsl::Dispatch;
use crate::worker::Bench;

/// `work` is the side of the square that a work-item computes.
fn gemm<T: Pod + Send + From<f32> + Into<f64>>(bench: &Bench, real: &str, name: &str, work: usize) {
    let (cl, n) = (bench.cl, bench.size(384, 4096));
    // With these few bits every sum is exact, so the check can be too.
    let matrix = |seed| random(n * n, seed, |rng| T::from(f32::from(rng.i8(-32..=32)) / 32.0));
    let (a, b) = (matrix(1), matrix(2));
    let (inputs, out) = ([cl.buffer(&a), cl.buffer(&b)], cl.zeros::<T>(n * n));
    let kernel = cl.build(include_str!("kernels/gemm.cl"), &format!("-D real={real} -D WORK={work}")).kernel(name);
    bench.time_kernel_or_shader(
        (kernel.set(&[&(n as i32), &inputs[0], &inputs[1], &out]), &[n / work; 2], &[16, 16]),
        Dispatch { buffers: &[&inputs[0], &inputs[1], &out], constants: &[n as u32], groups: [n / 16, n / 16, 1] },
    );

    // Freivalds's test: C r = A (B r) for a random r covers every entry in quadratic time.
    let times = |matrix: &[T], vector: &[f64]| -> Vec<f64> {
        matrix.chunks(n).map(|row| row.iter().zip(vector).map(|(&entry, x)| entry.into() * x).sum()).collect()
    };
    let r = random(n, 3, |rng| f64::from(rng.u8(1..)));
    let expected = times(&a, &times(&b, &r));
    check_equal(&times(&cl.read(&out), &r), |row| expected[row]);
}

pub fn sgemm_tiled(bench: &Bench) {
    gemm::<f32>(bench, "float", "tiled", 1);
}

pub fn sgemm_blocked(bench: &Bench) {
    if bench.cl.device_info::<u64>(tests::sys::CL_DEVICE_LOCAL_MEM_SIZE) <= 16 << 10 {
        return bench.skip("its tiles need more than 16 KiB of local memory");
    }
    gemm::<f32>(bench, "float", "blocked", 8);
}

pub fn dgemm(bench: &Bench) {
    if !bench.cl.has("cl_khr_fp64") {
        return bench.skip("the device has no doubles");
    }
    gemm::<f64>(bench, "double", "blocked", 4);
}

pub fn transpose(bench: &Bench) {
    let (cl, n) = (bench.cl, bench.size(2048, 8192));
    let matrix = uniform(n * n, 1, -1.0, 1.0);
    let (out, input) = (cl.zeros::<f32>(n * n), cl.buffer(&matrix));
    let kernel = cl.kernel(include_str!("kernels/transpose.cl"), "transpose");
    bench.time_kernels(&[(kernel.set(&[&out, &input, &(n as i32)]), &[n, n / 4], &[32, 8])]);
    check_equal(&cl.read(&out), |i| matrix[i % n * n + i / n]);
}

pub fn spmv(bench: &Bench) {
    let (cl, rows) = (bench.cl, bench.size(1 << 17, 1 << 21));
    // Rows of 4 to 28 entries, in a band around the diagonal.
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut starts, mut columns) = (vec![0u32], Vec::new());
    for row in 0..rows {
        let band = row.saturating_sub(2000)..rows.min(row + 2000);
        columns.extend((0..rng.usize(4..=28)).map(|_| rng.usize(band.clone()) as u32));
        starts.push(columns.len() as u32);
    }
    let (values, x) = (uniform(columns.len(), 2, -1.0, 1.0), uniform(rows, 3, -1.0, 1.0));
    let [a, b, c, d] = [cl.buffer(&starts), cl.buffer(&columns), cl.buffer(&values), cl.buffer(&x)];
    let y = cl.zeros::<f32>(rows);
    let kernel = cl.kernel(include_str!("kernels/spmv.cl"), "spmv");
    bench.time_kernel_or_shader(
        (kernel.set(&[&a, &b, &c, &d, &y, &(rows as i32)]), &[rows], &[128]),
        Dispatch { buffers: &[&a, &b, &c, &d, &y], constants: &[rows as u32], groups: [rows / 128, 1, 1] },
    );
    let term = |k: u32| f64::from(values[k as usize]) * f64::from(x[columns[k as usize] as usize]);
    check_close(&cl.read(&y), 1e-5, |row| (starts[row]..starts[row + 1]).map(term).sum());
}
