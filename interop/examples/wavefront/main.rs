//! A task of many small dependent kernels, recorded once in a command buffer and replayed: cheapest paths over a 2D
//! image, one diagonal of tiles at a time. It compares the time with that of plain launches, changes an argument of
//! the recorded kernels, and checks each result against the host's.

#[path = "../common/mod.rs"]
#[allow(dead_code, reason = "other samples use the rest")]
mod common;

use std::ffi::c_void;
use std::path::PathBuf;
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Parser;
use opencl_sys::*;

use crate::common::{OpenCl, call, create, image_2d, set_arg};

/// As in diagonal.cl.
const TILE: u32 = 16;
const INDEX_ARG: u32 = 1;
const SEED_ARG: u32 = 2;

/// Replays a wavefront of dependent kernels from a command buffer.
#[derive(Parser)]
struct Arguments {
    /// The image's width and height, in tiles of 16 pixels.
    #[arg(long, default_value_t = 32, value_parser = clap::value_parser!(u32).range(1..=256))]
    tiles: u32,
    /// How many times each way is timed.
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Writes the result to this PNG file.
    #[arg(long)]
    out: Option<PathBuf>,
    /// A part of the name of the OpenCL platform to use.
    #[arg(long, default_value = "")]
    platform: String,
}

struct Wavefront {
    cl: OpenCl,
    tiles: u32,
    image: cl_mem,
    kernel: cl_kernel,
}

impl Wavefront {
    fn new(cl: OpenCl, tiles: u32) -> Result<Self> {
        let format = cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_UNSIGNED_INT32 };
        let kernel = cl.kernel(include_str!("diagonal.cl"), c"diagonal")?;
        // SAFETY: the handles are live.
        unsafe {
            let image = create!(clCreateImage(
                cl.context,
                CL_MEM_READ_WRITE,
                &format,
                &image_2d((tiles * TILE) as usize, (tiles * TILE) as usize),
                null_mut()
            ))?;
            set_arg(kernel, 0, image)?;
            Ok(Self { cl, tiles, image, kernel })
        }
    }

    /// Sets the kernel's arguments for each diagonal in turn, and passes its global size to `launch`.
    fn for_each_diagonal<T>(&self, seed: u32, mut launch: impl FnMut(&usize) -> Result<T>) -> Result<Vec<T>> {
        let count = 2 * self.tiles - 1;
        let diagonal = |index: u32| {
            // SAFETY: the kernel is live.
            unsafe { set_arg(self.kernel, INDEX_ARG, index).and(set_arg(self.kernel, SEED_ARG, seed)) }?;
            launch(&(((index + 1).min(count - index) * TILE) as usize))
        };
        (0..count).map(diagonal).collect()
    }

    fn launch(&self, seed: u32) -> Result<()> {
        // SAFETY: the handles are live, and the range has one dimension.
        let launch = |global: &usize| unsafe {
            call!(clEnqueueNDRangeKernel(
                self.cl.queue,
                self.kernel,
                1,
                null(),
                global,
                &(TILE as usize),
                0,
                null(),
                null_mut()
            ))
        };
        self.for_each_diagonal(seed, launch).map(drop)
    }

    /// The command buffer, and a handle to each of its commands. The queue is in order, so they need no sync points.
    fn record(&self, seed: u32) -> Result<(cl_command_buffer_khr, Vec<cl_mutable_command_khr>)> {
        let (cl, properties) = (&self.cl, [CL_COMMAND_BUFFER_FLAGS_KHR, CL_COMMAND_BUFFER_MUTABLE_KHR, 0]);
        // SAFETY: the handles are live, the list is terminated, and the range has one dimension.
        unsafe {
            let buffer = create!(cl => clCreateCommandBufferKHR as clCreateCommandBufferKHR_t(1, &cl.queue, properties.as_ptr()))?;
            let commands = self.for_each_diagonal(seed, |global| {
                let mut command = null_mut();
                call!(cl => clCommandNDRangeKernelKHR as clCommandNDRangeKernelKHR_t(
                    buffer, null_mut(), null(), self.kernel, 1, null(), global, &(TILE as usize), 0, null(), null_mut(), &mut command
                ))
                .map(|()| command)
            })?;
            call!(cl => clFinalizeCommandBufferKHR as clFinalizeCommandBufferKHR_t(buffer))?;
            Ok((buffer, commands))
        }
    }

    fn change_seed(&self, buffer: cl_command_buffer_khr, commands: &[cl_mutable_command_khr], seed: u32) -> Result<()> {
        let arg = cl_mutable_dispatch_arg_khr {
            arg_index: SEED_ARG,
            arg_size: size_of_val(&seed),
            arg_value: (&raw const seed).cast(),
        };
        // SAFETY: zero leaves a field unchanged, and the lists have one entry for each command.
        unsafe {
            let change = |&command| cl_mutable_dispatch_config_khr {
                command,
                num_args: 1,
                arg_list: &arg,
                ..std::mem::zeroed()
            };
            let changes: Vec<_> = commands.iter().map(change).collect();
            let mut pointers: Vec<*const c_void> =
                changes.iter().map(|change| std::ptr::from_ref(change).cast()).collect();
            let types = vec![CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR; commands.len()];
            call!(self.cl => clUpdateMutableCommandsKHR as clUpdateMutableCommandsKHR_t(buffer, types.len() as u32, types.as_ptr(), pointers.as_mut_ptr()))
        }
    }

    /// The median time of `enqueue` and the wait for it, after one run that compiles.
    fn time(&self, runs: u32, enqueue: impl Fn() -> Result<()>) -> Result<Duration> {
        let run = |_| {
            let started = Instant::now();
            enqueue().and_then(|()| self.cl.finish()).map(|()| started.elapsed())
        };
        let mut times = (0..=runs).map(run).collect::<Result<Vec<_>>>()?.split_off(1);
        times.sort();
        Ok(times[times.len() / 2])
    }

    /// Reads the image, and compares it with the host's answer.
    fn checked_totals(&self, seed: u32) -> Result<Vec<u32>> {
        let size = (self.tiles * TILE) as usize;
        let mut totals = vec![0_u32; size * size];
        let (origin, region, to) = ([0; 3], [size, size, 1], totals.as_mut_ptr().cast());
        // SAFETY: the call blocks, and `totals` has room.
        unsafe {
            call!(clEnqueueReadImage(
                self.cl.queue,
                self.image,
                CL_TRUE,
                origin.as_ptr(),
                region.as_ptr(),
                0,
                0,
                to,
                0,
                null(),
                null_mut()
            ))
        }?;
        for (at, &total) in totals.iter().enumerate() {
            let (x, y) = (at % size, at / size);
            let before = [(x > 0).then(|| totals[at - 1]), (y > 0).then(|| totals[at - size])];
            let expected = before.into_iter().flatten().min().unwrap_or(0) + cost(x as u32, y as u32, seed);
            ensure!(total == expected, "seed {seed}: the total at {x}, {y} is {total}, not {expected}");
        }
        Ok(totals)
    }
}

fn cost(x: u32, y: u32, seed: u32) -> u32 {
    ((x / 8).wrapping_mul(73_856_093) ^ (y / 8).wrapping_mul(19_349_663)).wrapping_add(seed).wrapping_mul(2_654_435_761)
        >> 28
}

fn main() -> Result<()> {
    let Arguments { tiles, runs, out, platform } = Arguments::parse();
    let task = Wavefront::new(OpenCl::open(&platform, "cl_khr_command_buffer_mutable_dispatch")?, tiles)?;
    let launched = task.time(runs, || task.launch(1))?;
    task.checked_totals(1)?;

    let (buffer, commands) = task.record(2)?;
    // SAFETY: the command buffer is live.
    let replay = || unsafe {
        call!(task.cl => clEnqueueCommandBufferKHR as clEnqueueCommandBufferKHR_t(0, null_mut(), buffer, 0, null(), null_mut()))
    };
    let replayed = task.time(runs, replay)?;
    task.checked_totals(2)?;

    task.change_seed(buffer, &commands, 3)?;
    replay()?;
    let totals = task.checked_totals(3)?;
    println!(
        "{} dependent kernels are right: {launched:.1?} as launches, {replayed:.1?} as one command buffer",
        commands.len()
    );

    // SAFETY: each is released once, and not used again.
    unsafe {
        call!(task.cl => clReleaseCommandBufferKHR as clReleaseCommandBufferKHR_t(buffer))?;
        call!(clReleaseKernel(task.kernel)).and(call!(clReleaseMemObject(task.image)))?;
    }
    let contours: Vec<_> =
        totals.iter().map(|&total| [total as u8, (total / 4) as u8, (total / 16) as u8, 255]).collect();
    out.map_or(Ok(()), |path| common::write_png(&path, tiles * TILE, &contours))
}
