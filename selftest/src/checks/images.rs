//! Images as kernels read, write and sample them. Every device of this driver has images.

use anyhow::Result;
use bytemuck::{cast_slice, pod_collect_to_vec};
use opencl_sys::*;
use test_kit::{Cl, Picture, Verdict, read_image};

use super::noise;
use crate::compare::{equal, within};

/// Copies an image of each shape with a kernel, which inverts every bit.
pub fn shapes(cl: &Cl) -> Result<Verdict> {
    const SOURCE: &str = "
    kernel void invert(read_only IMAGE from, write_only IMAGE to) {
        int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
        write_imageui(to, at.AXES, ~read_imageui(from, at.AXES));
    }";
    let shapes = [
        (CL_MEM_OBJECT_IMAGE1D, "image1d_t", "x", [67, 1, 1]),
        (CL_MEM_OBJECT_IMAGE1D_ARRAY, "image1d_array_t", "xy", [67, 5, 1]),
        (CL_MEM_OBJECT_IMAGE2D, "image2d_t", "xy", [301, 203, 1]),
        (CL_MEM_OBJECT_IMAGE2D_ARRAY, "image2d_array_t", "xyzw", [33, 17, 3]),
        (CL_MEM_OBJECT_IMAGE3D, "image3d_t", "xyzw", [33, 17, 9]),
    ];
    for (kind, type_name, axes, size) in shapes {
        let channels = noise::<u32>(1, 4 * size.iter().product::<usize>());
        let picture = Picture::new(kind, CL_RGBA, CL_UNSIGNED_INT32, size);
        let (from, to) = (picture.create(cl, cast_slice(&channels)), picture.create(cl, &[]));
        let program = cl.build(SOURCE, &format!("-cl-std=CL3.0 -D IMAGE={type_name} -D AXES={axes}"));
        cl.enqueue(program.kernel("invert").set(&[&from, &to]), &size, &[]);
        let expected: Vec<u32> = channels.iter().map(|channel| !channel).collect();
        equal(type_name, &pod_collect_to_vec(&read_image(cl, &to, size)), &expected)?;
    }
    Ok(Verdict::Passed)
}

/// A kernel reads texels as floats, and writes those to another image, which must then hold the same bytes.
pub fn formats(cl: &Cl) -> Result<Verdict> {
    const SOURCE: &str = "
    kernel void convert(read_only image2d_t from, write_only image2d_t to, global float4 *colors) {
        int2 at = (int2)(get_global_id(0), 0);
        colors[at.x] = read_imagef(from, at);
        write_imagef(to, at, colors[at.x]);
    }";
    let bytes: Vec<u8> = (0..=255).collect();
    let shorts = noise::<u16>(1, bytes.len());
    let of_bytes: Vec<f32> = bytes.iter().map(|&byte| f32::from(byte) / 255.0).collect();
    let of_shorts: Vec<f32> = shorts.iter().map(|&short| f32::from(short) / 65535.0).collect();
    let swapped: Vec<f32> = of_bytes.chunks(4).flat_map(|bgra| [bgra[2], bgra[1], bgra[0], bgra[3]]).collect();
    // The half with the bits 0x3c00 is 1, and each step from there adds 1/1024.
    let halves: Vec<u16> = bytes.iter().map(|&byte| 0x3c00 + u16::from(byte)).collect();
    let of_halves: Vec<f32> = bytes.iter().map(|&byte| 1.0 + f32::from(byte) / 1024.0).collect();
    let formats: [(&str, _, _, &[u8], &[f32]); 5] = [
        ("RGBA, UNORM_INT8", CL_RGBA, CL_UNORM_INT8, &bytes, &of_bytes),
        ("BGRA, UNORM_INT8", CL_BGRA, CL_UNORM_INT8, &bytes, &swapped),
        ("RGBA, UNORM_INT16", CL_RGBA, CL_UNORM_INT16, cast_slice(&shorts), &of_shorts),
        ("RGBA, HALF_FLOAT", CL_RGBA, CL_HALF_FLOAT, cast_slice(&halves), &of_halves),
        ("RGBA, FLOAT", CL_RGBA, CL_FLOAT, cast_slice(&of_shorts), &of_shorts),
    ];
    let (kernel, size) = (cl.kernel(SOURCE, "convert"), [bytes.len() / 4, 1, 1]);
    let mut lacking = Vec::new();
    for (name, order, channel_type, texels, expected) in formats {
        let picture = Picture::new(CL_MEM_OBJECT_IMAGE2D, order, channel_type, size);
        let (from, to) = match picture.try_create(cl, CL_MEM_WRITE_ONLY, &[]) {
            Err(code) if code == CL_IMAGE_FORMAT_NOT_SUPPORTED => {
                lacking.push(name);
                continue;
            }
            to => (picture.try_create(cl, CL_MEM_READ_ONLY, texels)?, to?),
        };
        let colors = cl.zeros::<f32>(expected.len());
        cl.enqueue(kernel.set(&[&from, &to, &colors]), &size, &[]);
        within(2.0 * f32::EPSILON, &format!("the colours read from {name}"), &cl.read(&colors), expected)?;
        equal(&format!("the bytes written to {name}"), &read_image(cl, &to, size), texels)?;
    }
    if !lacking.is_empty() {
        return Ok(Verdict::Skipped(format!("the device cannot write {}; the others pass", lacking.join(" or "))));
    }
    Ok(Verdict::Passed)
}

/// Samples a row of bytes, inside it and past both ends, with each way of addressing and filtering.
pub fn samplers(cl: &Cl) -> Result<Verdict> {
    const SOURCE: &str = "
    constant sampler_t sampler = CLK_NORMALIZED_COORDS_TRUE | ADDRESSING | FILTER;
    kernel void sample(read_only image2d_t image, global const float *places, global float *reds) {
        reds[get_global_id(0)] = 255 * read_imagef(image, sampler, (float2)(places[get_global_id(0)], 0.5f)).x;
    }";
    const REDS: [u8; 8] = [10, 200, 30, 90, 255, 0, 140, 61];
    /// The texel that a coordinate stands for, or `None` for the border, which is black.
    type Addressing = fn(i32) -> Option<i32>;
    let modes: [(&str, Addressing); 4] = [
        ("CLAMP", |x| (0..8).contains(&x).then_some(x)),
        ("CLAMP_TO_EDGE", |x| Some(x.clamp(0, 7))),
        ("REPEAT", |x| Some(x.rem_euclid(8))),
        ("MIRRORED_REPEAT", |x| Some(x.rem_euclid(16).min(15 - x.rem_euclid(16)))),
    ];
    let picture = Picture::new(CL_MEM_OBJECT_IMAGE2D, CL_RGBA, CL_UNORM_INT8, [REDS.len(), 1, 1]);
    let image = picture.try_create(cl, CL_MEM_READ_ONLY, REDS.map(|red| [red, 0, 0, 255]).as_flattened())?;
    // Each place is a quarter of the way from the centre of texel `x` to that of the next. Every GPU's filter has
    // enough bits for that weight.
    let columns = -10..18;
    let places: Vec<f32> = columns.clone().map(|x| (x as f32 + 0.75) / 8.0).collect();
    let (places_buffer, reds) = (cl.buffer(&places), cl.zeros::<f32>(places.len()));
    for (mode, address) in modes {
        let red = |x| address(x).map_or(0.0, |x| f32::from(REDS[x as usize]));
        for (filter, weight) in [("NEAREST", 0.0), ("LINEAR", 0.25)] {
            let program = cl.build(SOURCE, &format!("-D ADDRESSING=CLK_ADDRESS_{mode} -D FILTER=CLK_FILTER_{filter}"));
            cl.enqueue(program.kernel("sample").set(&[&image, &places_buffer, &reds]), &[places.len()], &[]);
            let expected: Vec<f32> = columns.clone().map(|x| (1.0 - weight) * red(x) + weight * red(x + 1)).collect();
            // A filter that rounds its result to a byte is off by up to 0.5, and needs a workaround.
            within(0.3, &format!("samples with {mode} and {filter}"), &cl.read(&reds), &expected)?;
        }
    }
    Ok(Verdict::Passed)
}
