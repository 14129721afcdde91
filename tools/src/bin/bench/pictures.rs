//! Image processing and rendering.

use std::array;
use std::ptr::{null, null_mut};

use tests::sys::*;
use tests::{Mem, create, ok};

use crate::data::{check_equal, check_with, close, count_where, random, uniform};
use crate::worker::Bench;

/// The pixel at an offset from pixel `i` of a square picture, clamped to its edges.
fn neighbour(n: usize, i: usize, dx: isize, dy: isize) -> usize {
    let step = |from: usize, by| from.saturating_add_signed(by).min(n - 1);
    step(i / n, dy) * n + step(i % n, dx)
}

pub fn sobel(bench: &Bench) {
    let (cl, n) = (bench.cl, bench.size(2048, 8192));
    let picture = random(n * n, 1, |rng| rng.u8(..));
    let (input, out) = (cl.buffer(&picture), cl.zeros::<u8>(n * n));
    let kernel = cl.kernel(include_str!("kernels/sobel.cl"), "sobel");
    bench.time_kernels(&[(kernel.set(&[&input, &out, &(n as i32), &(n as i32)]), &[n, n], &[32, 8])]);
    check_equal(&cl.read(&out), |i| {
        let at = |dx, dy| i32::from(picture[neighbour(n, i, dx, dy)]);
        let weights = [(-1, 1), (0, 2), (1, 1)];
        let gx: i32 = weights.iter().map(|&(d, weight)| weight * (at(1, d) - at(-1, d))).sum();
        let gy: i32 = weights.iter().map(|&(d, weight)| weight * (at(d, 1) - at(d, -1))).sum();
        ((gx.abs() + gy.abs()) / 2).min(255) as u8
    });
}

pub fn convolution(bench: &Bench) {
    const RADIUS: isize = 2;
    const SIDE: isize = 2 * RADIUS + 1;
    let (cl, n) = (bench.cl, bench.size(512, 4096));
    if cl.device_info::<cl_bool>(CL_DEVICE_IMAGE_SUPPORT) == CL_FALSE {
        return bench.skip("the device has no images");
    }
    let picture = random(n * n, 1, |rng| rng.u32(..).to_le_bytes());
    let weights = uniform((SIDE * SIDE) as usize, 2, 0.0, 0.08);
    let format = cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: CL_UNORM_INT8 };
    // SAFETY: the host pointer is null, or has a whole picture to copy.
    let image = |flags, from: *const [u8; 4]| unsafe {
        let image = create!(clCreateImage2D(cl.context, flags, &format, n, n, 0, from.cast_mut().cast()));
        Mem::from_raw(image.expect("clCreateImage2D"))
    };
    let input = image(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, picture.as_ptr());
    let (out, weight_buffer) = (image(CL_MEM_WRITE_ONLY, null()), cl.buffer(&weights));
    let kernel = cl.kernel(include_str!("kernels/convolution.cl"), "convolution");
    bench.time_kernels(&[(kernel.set(&[&input, &out, &weight_buffer, &(RADIUS as i32)]), &[n, n], &[16, 16])]);

    let mut results = vec![[0u8; 4]; n * n];
    let (queue, origin, region, to) = (cl.queue(), [0; 3], [n, n, 1], results.as_mut_ptr().cast());
    // SAFETY: the call blocks, and there is room for the region.
    unsafe {
        ok!(clEnqueueReadImage(queue, out.raw(), 1, origin.as_ptr(), region.as_ptr(), 0, 0, to, 0, null(), null_mut()));
    }
    let expected = |i| {
        (0..).zip(&weights).fold([0f32; 4], |sum, (k, weight)| {
            let pixel = picture[neighbour(n, i, k % SIDE - RADIUS, k / SIDE - RADIUS)];
            array::from_fn(|c| sum[c] + weight * f32::from(pixel[c]))
        })
    };
    check_with(&results, expected, |result, sum| {
        (0..4).all(|c| (f32::from(result[c]) - sum[c].min(255.0)).abs() < 1.0)
    });
}

type Vector = [f32; 3];

fn dot(a: Vector, b: Vector) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn along(from: Vector, t: f32, direction: Vector) -> Vector {
    array::from_fn(|k| from[k] + t * direction[k])
}

fn unit(v: Vector) -> Vector {
    v.map(|x| x / dot(v, v).sqrt())
}

/// The distance to the nearest surface, and its material.
fn scene(p: Vector) -> (f32, u8) {
    let cell = [p[0], p[2]].map(|x| (x / 3.0).floor());
    let q = [p[0] - 3.0 * cell[0] - 1.5, p[1] - 0.8, p[2] - 3.0 * cell[1] - 1.5];
    let outside = q.map(|x| (x.abs() - 0.5).max(0.0));
    let is_ball = (cell[0] + cell[1]) as i32 & 1 == 1;
    let solid = if is_ball { (dot(q, q).sqrt() - 0.8, 1) } else { (dot(outside, outside).sqrt() - 0.1, 2) };
    if p[1] < solid.0 { (p[1], 0) } else { solid }
}

fn march(from: Vector, direction: Vector) -> Option<(Vector, u8)> {
    let (mut t, mut steps) = (0.02, 0);
    while steps < 96 && t < 40.0 {
        let point = along(from, t, direction);
        let (distance, material) = scene(point);
        if distance < 0.002 {
            return Some((point, material));
        }
        (t, steps) = (t + distance, steps + 1);
    }
    None
}

fn shade(from: Vector, direction: Vector, may_bounce: bool) -> f32 {
    const LIGHT: Vector = [0.48, 0.8, -0.36];
    let Some((point, material)) = march(from, direction) else { return 0.7 };
    let axes = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
    let normal = unit(axes.map(|axis| scene(along(point, 0.01, axis)).0 - scene(point).0));
    let facing = dot(normal, LIGHT);
    let lit = if facing < 0.0 || march(point, LIGHT).is_some() { 0.0 } else { facing };
    let mirrored = along(direction, -2.0 * dot(direction, normal), normal);
    let reflection = if material == 1 && may_bounce { shade(point, mirrored, false) } else { 0.0 };
    0.1 + lit * (0.3 + 0.2 * f32::from(material)) + 0.5 * reflection
}

pub fn ray_march(bench: &Bench) {
    let (cl, n) = (bench.cl, bench.size(256, 2048));
    let out = cl.zeros::<f32>(n * n);
    let kernel = cl.kernel(include_str!("kernels/ray_march.cl"), "ray_march");
    bench.time_kernels(&[(kernel.set(&[&out, &(n as i32)]), &[n, n], &[16, 8])]);
    let picture: Vec<f32> = cl.read(&out);
    let wrong = count_where(n * n, |i| {
        let direction = unit([(i % n) as f32 / n as f32 - 0.5, 0.1 - (i / n) as f32 / n as f32, 1.0]);
        !close(picture[i].into(), shade([0.2, 3.0, 0.0], direction, true).into(), 0.01)
    });
    // At an edge, the last bit of a distance decides between a hit and a miss.
    assert!(wrong <= n * n / 1000, "{wrong} of {} pixels are wrong", n * n);
}
