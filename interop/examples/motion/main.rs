//! Finds the motion between two NV12 frames with the built-in kernel, and draws it. The costs are checked against a plain
//! search on the host.

#[path = "../common/mod.rs"]
#[allow(dead_code, reason = "other samples use the rest")]
mod common;

use std::path::PathBuf;
use std::ptr::{null, null_mut};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use opencl_sys::*;

use crate::common::{OpenCl, call, create, set_arg};

/// Macroblocks of 16 by 16, whole pixels, plain differences, and a radius of 16 by 12.
const SEARCH: [cl_uint; 4] = [CL_ME_MB_TYPE_16x16_INTEL, 0, 0, CL_ME_SEARCH_PATH_RADIUS_16_12_INTEL];
/// How far the left and the right half of the made-up scene move.
const SHIFTS: [[isize; 2]; 2] = [[5, -3], [-9, 7]];

/// Finds and draws the motion between two frames.
#[derive(Parser)]
struct Arguments {
    /// The earlier and the later frame, as raw NV12. Without them, a scene is made up whose motion is known.
    #[arg(num_args = 2)]
    frames: Vec<PathBuf>,
    /// A multiple of 4, as is the height.
    #[arg(long, default_value_t = 320, value_parser = clap::value_parser!(u16).range(4..))]
    width: u16,
    #[arg(long, default_value_t = 192, value_parser = clap::value_parser!(u16).range(4..))]
    height: u16,
    /// Writes the later frame, with the vectors, to this PNG file.
    #[arg(long)]
    out: Option<PathBuf>,
    /// A part of the name of the OpenCL platform to use.
    #[arg(long, default_value = "")]
    platform: String,
}

struct Frame {
    width: usize,
    height: usize,
    /// The rows of Y, then those of U and V.
    bytes: Vec<u8>,
}

impl Frame {
    fn made_up(width: usize, height: usize, time: isize) -> Self {
        let luma = |index: usize| {
            let [dx, dy] = SHIFTS[usize::from(index % width >= width / 2)];
            let (x, y) = ((index % width) as isize - time * dx, (index / width) as isize - time * dy);
            let grain = ((x * 7919 + y * 104_729) as u32).wrapping_pow(2).wrapping_mul(0x9E37_79B9) >> 28;
            (112.0 + 60.0 * (x as f32 / 13.0).sin() * (y as f32 / 9.0).cos()) as u8 + grain as u8
        };
        let chroma = |index: usize| if (index % width >= width / 2) == index.is_multiple_of(2) { 110 } else { 150 };
        Self {
            width,
            height,
            bytes: (0..width * height).map(luma).chain((0..width * height / 2).map(chroma)).collect(),
        }
    }

    fn luma(&self, x: isize, y: isize) -> u8 {
        self.bytes
            [y.clamp(0, self.height as isize - 1) as usize * self.width + x.clamp(0, self.width as isize - 1) as usize]
    }

    /// The sum of absolute differences between a macroblock and the other frame's that is `moved` from it.
    fn cost(&self, other: &Self, [left, top]: [isize; 2], moved: [isize; 2]) -> u16 {
        let pixels = (0..256).map(|index| (left + index % 16, top + index / 16));
        pixels.map(|(x, y)| u16::from(self.luma(x, y).abs_diff(other.luma(x + moved[0], y + moved[1])))).sum()
    }

    /// The NV12 image, and the image of its Y plane.
    fn upload(&self, cl: &OpenCl) -> Result<[cl_mem; 2]> {
        let format = |order| cl_image_format { image_channel_order: order, image_channel_data_type: CL_UNORM_INT8 };
        let (whole, from) = (common::image_2d(self.width, self.height), self.bytes.as_ptr().cast_mut().cast());
        let flags = CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS | CL_MEM_COPY_HOST_PTR;
        // SAFETY: the bytes are a whole frame, and are only read.
        unsafe {
            let image = create!(clCreateImage(cl.context, flags, &format(CL_NV12_INTEL), &whole, from))?;
            // The depth names the plane.
            let plane = cl_image_desc { image_depth: 0, buffer: image, ..whole };
            Ok([image, create!(clCreateImage(cl.context, CL_MEM_READ_ONLY, &format(CL_R), &plane, null_mut()))?])
        }
    }
}

fn main() -> Result<()> {
    let Arguments { frames: paths, width, height, out, platform } = Arguments::parse();
    let (width, height) = (usize::from(width), usize::from(height));
    let load = |time: usize| {
        let Some(path) = paths.get(time) else { return Ok(Frame::made_up(width, height, time as isize)) };
        let bytes = std::fs::read(path).with_context(|| format!("reading {}", path.display()))?;
        ensure!(bytes.len() == width * height * 3 / 2, "{} is not one NV12 frame of {width}x{height}", path.display());
        Ok(Frame { width, height, bytes })
    };
    let (earlier, later) = (load(0)?, load(1)?);
    let cl = OpenCl::open(&platform, "cl_intel_motion_estimation")?;
    let (found, pixels) = estimate(&cl, &earlier, &later)?;

    let across = width.div_ceil(16);
    for (index, &(vector, cost)) in found.iter().enumerate() {
        let (corner, moved) =
            ([index % across, index / across].map(|at| 16 * at as isize), vector.map(|at| at as isize / 4));
        let candidates = (-16..=16).flat_map(|x| (-12..=12).map(move |y| [x, y]));
        let least = candidates.map(|moved| later.cost(&earlier, corner, moved)).min();
        ensure!(
            least == Some(cost) && cost == later.cost(&earlier, corner, moved),
            "{vector:?} at {corner:?} is not the best"
        );
        // A block near an edge, or where the halves meet, has no exact match.
        let is_inner = |at: isize, side: usize| (16..side as isize - 32).contains(&at);
        if paths.is_empty() && is_inner(corner[0] % (width as isize / 2), width / 2) && is_inner(corner[1], height) {
            let known = SHIFTS[usize::from(corner[0] >= width as isize / 2)].map(|shift| -shift);
            ensure!(moved == known, "the block at {corner:?} came from {known:?}, not {moved:?}");
        }
    }
    println!("{} vectors are right", found.len());
    out.map_or(Ok(()), |path| common::write_png(&path, width as u32, &pixels))
}

/// A macroblock's vector, in quarters of a pixel, and its cost.
type Match = ([i16; 2], u16);

/// Each macroblock's match, and the picture of them.
fn estimate(cl: &OpenCl, earlier: &Frame, later: &Frame) -> Result<(Vec<Match>, Vec<[u8; 4]>)> {
    let (size, count) = ([later.width, later.height, 1], later.width.div_ceil(16) * later.height.div_ceil(16));
    let (mut vectors, mut costs, mut pixels) =
        (vec![[0i16; 2]; count], vec![0u16; count], vec![[0; 4]; size[0] * size[1]]);
    let ([before, before_luma], [after, after_luma]) = (earlier.upload(cl)?, later.upload(cl)?);
    let draw = cl.kernel(include_str!("draw.cl"), c"draw")?;
    let rgba = cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: CL_UNORM_INT8 };
    // SAFETY: the handles are live, and each read has room for what it asks for.
    unsafe {
        let name = c"block_motion_estimate_intel".as_ptr();
        let program = create!(clCreateProgramWithBuiltInKernels(cl.context, 1, &cl.device, name))?;
        let search = create!(clCreateKernel(program, name))?;
        let accelerator = create!(cl => clCreateAcceleratorINTEL as clCreateAcceleratorINTEL_fn(
            cl.context, CL_ACCELERATOR_TYPE_MOTION_ESTIMATION_INTEL, size_of_val(&SEARCH), SEARCH.as_ptr().cast()
        ))?;
        let vector_buffer = create!(clCreateBuffer(cl.context, 0, 4 * count, null_mut()))?;
        let cost_buffer = create!(clCreateBuffer(cl.context, 0, 2 * count, null_mut()))?;
        let picture = create!(clCreateImage(cl.context, 0, &rgba, &common::image_2d(size[0], size[1]), null_mut()))?;

        let searching = [accelerator, after_luma, before_luma, null_mut(), vector_buffer, cost_buffer];
        for (kernel, arguments) in [(search, &searching[..]), (draw, &[after, vector_buffer, picture])] {
            (0..).zip(arguments).try_for_each(|(index, &handle)| set_arg(kernel, index, handle))?;
            call!(clEnqueueNDRangeKernel(cl.queue, kernel, 2, null(), size.as_ptr(), null(), 0, null(), null_mut()))?;
            call!(clReleaseKernel(kernel))?;
        }
        let reads = [
            (vector_buffer, 4 * count, vectors.as_mut_ptr().cast()),
            (cost_buffer, 2 * count, costs.as_mut_ptr().cast()),
        ];
        for (buffer, bytes, to) in reads {
            call!(clEnqueueReadBuffer(cl.queue, buffer, CL_TRUE, 0, bytes, to, 0, null(), null_mut()))?;
        }
        let (origin, to) = ([0; 3], pixels.as_mut_ptr().cast());
        call!(clEnqueueReadImage(
            cl.queue,
            picture,
            CL_TRUE,
            origin.as_ptr(),
            size.as_ptr(),
            0,
            0,
            to,
            0,
            null(),
            null_mut()
        ))?;

        for memory in [before, before_luma, after, after_luma, vector_buffer, cost_buffer, picture] {
            call!(clReleaseMemObject(memory))?;
        }
        call!(clReleaseProgram(program))?;
        call!(cl => clReleaseAcceleratorINTEL as clReleaseAcceleratorINTEL_fn(accelerator))?;
    }
    Ok((vectors.into_iter().zip(costs).collect(), pixels))
}
