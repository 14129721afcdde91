//! NV12 images, and motion estimation against a plain search on the host.

use std::ffi::c_void;
use std::ptr::null_mut;

use tests::sys::*;
use tests::{Cl, Code, Kernel, Mem, Picture, Program, check, create, enqueue, open, read_image, require};

const UNRESTRICTED: u64 = CL_MEM_ACCESS_FLAGS_UNRESTRICTED_INTEL as u64;

fn nv12(size: [usize; 2]) -> Picture {
    Picture::new(CL_MEM_OBJECT_IMAGE2D, CL_NV12_INTEL, CL_UNORM_INT8, [size[0], size[1], 1])
}

fn plane(of: &Mem, index: usize, order: cl_channel_order) -> Picture {
    Picture { parent: of.raw(), ..Picture::new(CL_MEM_OBJECT_IMAGE2D, order, CL_UNSIGNED_INT8, [0, 0, index]) }
}

#[test]
fn an_nv12_image_and_its_planes_share_their_bytes() {
    let source = "kernel void swap(read_only image2d_t from, write_only image2d_t to) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imageui(to, at, read_imageui(from, at).yxzw);
    }
    kernel void whole(read_only image2d_t frame, global uchar4 *out) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        out[at.y * get_image_width(frame) + at.x] = convert_uchar4_rte(255 * read_imagef(frame, at));
    }";
    let cl = open();
    let chroma = Picture::new(CL_MEM_OBJECT_IMAGE2D, CL_RG, CL_UNSIGNED_INT8, [1; 3]);
    require!(chroma.try_create(&cl, CL_MEM_WRITE_ONLY, &[]).is_ok(), "kernels cannot write pairs of bytes");
    let program = cl.build(source, "");
    // The second's chroma starts where a texel buffer cannot.
    for (width, row_pitch) in [(16, 16), (12, 13)] {
        let bytes: Vec<u8> = (0..row_pitch * 6).map(|index| index as u8).collect();
        let flags = CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS | UNRESTRICTED;
        let frames =
            [(); 2].map(|()| Picture { row_pitch, ..nv12([width, 4]) }.try_create(&cl, flags, &bytes).unwrap());
        let [from, to] =
            frames.each_ref().map(|frame| plane(frame, 1, CL_RG).try_create(&cl, CL_MEM_READ_WRITE, &[]).unwrap());
        let luma = plane(&frames[1], 0, CL_R).create(&cl, &[]);
        let rows = |first: usize, count: usize| {
            bytes.chunks(row_pitch).skip(first).take(count).flat_map(|row| row[..width].to_vec())
        };
        assert_eq!(read_image(&cl, &luma, [width, 4, 1]), rows(0, 4).collect::<Vec<_>>());
        assert_eq!(read_image(&cl, &from, [width / 2, 2, 1]), rows(4, 2).collect::<Vec<_>>());

        let out = cl.zeros::<[u8; 4]>(4 * width);
        cl.run(program.kernel("swap").set(&[&from, &to]), &[width / 2, 2], &[]);
        cl.run(program.kernel("whole").set(&[&frames[1], &out]), &[width, 4], &[]);
        let texel = |index: usize| {
            let (x, y) = (index % width, index / width);
            let pair = (4 + y / 2) * row_pitch + x / 2 * 2;
            [bytes[pair], bytes[y * row_pitch + x], bytes[pair + 1], 255]
        };
        assert_eq!(cl.read::<[u8; 4]>(&out), (0..4 * width).map(texel).collect::<Vec<_>>());
    }
}

#[test]
fn a_wrong_nv12_image_or_plane_is_refused() {
    let cl = open();
    let code = |picture: Picture, flags| picture.try_create(&cl, flags, &[]).unwrap_err().0;
    let hidden = u64::from(CL_MEM_NO_ACCESS_INTEL) | CL_MEM_HOST_NO_ACCESS;
    assert_eq!(code(nv12([8, 8]), CL_MEM_READ_ONLY), CL_INVALID_VALUE);
    assert_eq!(code(nv12([8, 6]), hidden), CL_INVALID_IMAGE_DESCRIPTOR);
    let tallest = cl.device_info::<usize>(CL_DEVICE_PLANAR_YUV_MAX_HEIGHT_INTEL);
    assert_eq!(code(nv12([8, tallest + 4]), hidden), CL_INVALID_IMAGE_SIZE);
    let frame = nv12([8, tallest]).try_create(&cl, hidden, &[]).unwrap();
    assert_eq!(code(plane(&frame, 2, CL_RG), 0), CL_INVALID_IMAGE_DESCRIPTOR);
    assert_eq!(code(plane(&frame, 0, CL_RG), 0), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
    assert_eq!(code(plane(&frame, 0, CL_R), CL_MEM_READ_ONLY), CL_INVALID_VALUE);
    let (origin, size) = ([0; 3], [1; 3]);
    // SAFETY: the colour, the origin and the size have their lengths.
    let filled = unsafe {
        enqueue!(clEnqueueFillImage(cl.queue(), frame.raw(), [0f32; 4].as_ptr().cast(), origin.as_ptr(), size.as_ptr()))
    };
    assert_eq!(filled, Err(Code(CL_INVALID_OPERATION)));
}

const WIDTH: isize = 56;
const HEIGHT: isize = 40;

struct Frame(Vec<u8>);

impl Frame {
    fn random(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        Self((0..WIDTH * HEIGHT).map(|_| random.u8(..)).collect())
    }

    /// At a place in quarters of a pixel.
    fn at(&self, x: isize, y: isize) -> i32 {
        let pixel =
            |x: isize, y: isize| isize::from(self.0[(y.clamp(0, HEIGHT - 1) * WIDTH + x.clamp(0, WIDTH - 1)) as usize]);
        let row = |y| pixel(x >> 2, y) * (4 - (x & 3)) + pixel((x >> 2) + 1, y) * (x & 3);
        ((row(y >> 2) * (4 - (y & 3)) + row((y >> 2) + 1) * (y & 3) + 8) >> 4) as i32
    }

    fn moved(&self, [dx, dy]: [isize; 2]) -> Self {
        Self(
            (0..WIDTH * HEIGHT)
                .map(|index| self.at(4 * (index % WIDTH) + dx, 4 * (index / WIDTH) + dy) as u8)
                .collect(),
        )
    }

    fn cost(&self, reference: &Self, [left, top]: [isize; 2], side: isize, [dx, dy]: [isize; 2], is_haar: bool) -> u16 {
        const HAAR: [[i32; 4]; 4] = [[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, 0, 0], [0, 0, 1, -1]];
        let difference = |x: isize, y: isize| self.at(4 * x, 4 * y) - reference.at(4 * x + dx, 4 * y + dy);
        let term = |index: isize| {
            let (x, y) = (index % side, index / side);
            let weighted = |k: isize| {
                let weight = HAAR[x as usize % 4][k as usize % 4] * HAAR[y as usize % 4][k as usize / 4];
                weight * difference(left + x / 4 * 4 + k % 4, top + y / 4 * 4 + k / 4)
            };
            if is_haar { (0..16).map(weighted).sum() } else { difference(left + x, top + y) }
        };
        (0..side * side).map(|index| term(index).unsigned_abs()).sum::<u32>().min(0xffff) as u16
    }

    fn image(&self, cl: &Cl) -> Mem {
        Picture::new(CL_MEM_OBJECT_IMAGE2D, CL_R, CL_UNORM_INT8, [WIDTH as usize, HEIGHT as usize, 1])
            .try_create(cl, CL_MEM_READ_ONLY, &self.0)
            .unwrap()
    }
}

fn built_in(cl: &Cl, names: &std::ffi::CStr) -> Result<Program, Code> {
    // SAFETY: the names are terminated, and the new reference is ours.
    unsafe {
        create!(clCreateProgramWithBuiltInKernels(cl.context, 1, &cl.device, names.as_ptr()))
            .map(|raw| Program::from_raw(raw))
    }
}

/// Sets the kernel's accelerator, and releases that.
fn accelerate(cl: &Cl, kernel: &Kernel, description: [u32; 4]) -> Result<(), Code> {
    let mut code = 0;
    // SAFETY: these are the functions' types, and the description has its size.
    unsafe {
        let create = cl.extension::<clCreateAcceleratorINTEL_fn>(c"clCreateAcceleratorINTEL").unwrap();
        let accelerator: *mut c_void = create(cl.context, 0, 16, description.as_ptr().cast(), &mut code);
        check(code)?;
        kernel.try_set(0, &accelerator.addr())?;
        check(cl.extension::<clReleaseAcceleratorINTEL_fn>(c"clReleaseAcceleratorINTEL").unwrap()(accelerator))
    }
}

/// Each block's corner, vector and cost, for the 40 by 24 pixels from (8, 4) on.
fn estimate(
    cl: &Cl,
    description: [u32; 4],
    frames: [&Frame; 2],
    predicted: Option<[i16; 2]>,
) -> Vec<([isize; 2], [isize; 2], u16)> {
    let kernel = built_in(cl, c"block_motion_estimate_intel").unwrap().kernel("block_motion_estimate_intel");
    let (side, across) = (16 >> description[0], 3 << description[0]);
    let (vectors, costs) = (cl.zeros::<[i16; 2]>(across * across * 2 / 3), cl.zeros::<u16>(across * across * 2 / 3));
    let ([source, reference], predictions) =
        (frames.map(|frame| frame.image(cl)), predicted.map(|vector| cl.buffer(&[vector; 6])));
    accelerate(cl, &kernel, description).unwrap();
    let handles =
        [source.raw(), reference.raw(), predictions.as_ref().map_or(null_mut(), Mem::raw), vectors.raw(), costs.raw()];
    (1..).zip(handles).for_each(|(index, handle)| kernel.try_set(index, &handle.addr()).unwrap());
    cl.try_launch(&kernel, &[8, 4], &[40, 24], &[], None).unwrap();
    let found = cl.read::<[i16; 2]>(&vectors).into_iter().zip(cl.read::<u16>(&costs)).enumerate();
    let corner = |index: usize| [8 + index % across * side, 4 + index / across * side].map(|at| at as isize);
    found.map(|(index, (vector, cost))| (corner(index), vector.map(isize::from), cost)).collect()
}

#[test]
fn known_shifts_are_recovered_exactly() {
    let (cl, reference) = (open(), Frame::random(1));
    for (description, shift, predicted) in [
        ([0, 0, 0, 5], [-20, 12], None),
        ([1, 0, 1, 1], [16, -16], None),
        ([0, 1, 0, 0], [6, -2], None),
        ([0, 2, 0, 1], [-5, 11], None),
        ([0, 0, 0, 0], [-28, 4], Some([-24, 0])),
    ] {
        let found = estimate(&cl, description, [&reference.moved(shift), &reference], predicted);
        assert!(found.iter().all(|&(_, vector, cost)| (vector, cost) == (shift, 0)), "{description:?} gives {found:?}");
    }
}

#[test]
fn costs_agree_with_a_plain_search() {
    let (cl, source, reference) = (open(), Frame::random(2), Frame::random(3));
    for description @ [split, subpixel, haar, path] in [[0, 0, 0, 5], [1, 0, 1, 1], [2, 0, 0, 1], [2, 2, 1, 0]] {
        let [rx, ry] = if path == 5 { [16, 12] } else { [2 << path; 2] };
        for (corner, vector, found) in estimate(&cl, description, [&source, &reference], None) {
            let cost = |vector| source.cost(&reference, corner, 16 >> split, vector, haar == 1);
            let least = (-rx..=rx).flat_map(|x| (-ry..=ry).map(move |y| [4 * x, 4 * y])).map(cost).min().unwrap();
            assert_eq!(found, cost(vector), "{description:?} at {corner:?}");
            assert!(
                found == least || (subpixel > 0 && found < least),
                "{description:?} at {corner:?}: {found}, not {least}"
            );
        }
    }
}

#[test]
fn a_wrong_motion_search_is_refused() {
    let cl = open();
    assert_eq!(built_in(&cl, c"block_motion_estimate_intel;other").unwrap_err(), Code(CL_INVALID_VALUE));
    let program = built_in(&cl, c"block_motion_estimate_intel").unwrap();
    let kernel = program.kernel(&cl.device_text(CL_DEVICE_BUILT_IN_KERNELS));
    let (frame, vectors) = (Frame::random(4).image(&cl), cl.zeros::<[i16; 2]>(4));
    assert_eq!(accelerate(&cl, &kernel, [0, 0, 0, 2]), Err(Code(CL_INVALID_ACCELERATOR_DESCRIPTOR_INTEL)));
    assert_eq!(kernel.try_set(0, &vectors), Err(Code(CL_INVALID_ACCELERATOR_INTEL)));
    let launch =
        |global: &[usize], local: &[usize]| cl.try_launch(&kernel, &[], global, local, None).map_err(|code| code.0);
    assert_eq!(launch(&[32, 32], &[]), Err(CL_INVALID_KERNEL_ARGS));
    accelerate(&cl, &kernel, [0; 4]).unwrap();
    (1..)
        .zip([frame.raw().addr(), frame.raw().addr(), 0, vectors.raw().addr(), 0])
        .for_each(|(index, handle)| kernel.try_set(index, &handle).unwrap());
    assert_eq!(launch(&[32], &[]), Err(CL_INVALID_WORK_DIMENSION));
    assert_eq!(launch(&[32, 32], &[16, 16]), Err(CL_INVALID_WORK_GROUP_SIZE));
    assert_eq!(launch(&[32, 48], &[]), Err(CL_INVALID_IMAGE_SIZE));
    assert_eq!(launch(&[48, 32], &[]), Err(CL_INVALID_BUFFER_SIZE));
    assert_eq!(launch(&[32, 32], &[]), Ok(()));
    let floats = Picture::new(CL_MEM_OBJECT_IMAGE2D, CL_R, CL_FLOAT, [32, 32, 1]).create(&cl, &[]);
    kernel.try_set(2, &floats).unwrap();
    assert_eq!(launch(&[32, 32], &[]), Err(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR));
}
