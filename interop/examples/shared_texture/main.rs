//! A native Vulkan program that shares a texture with OpenCL. Each frame, a kernel draws into it and a graphics
//! pipeline samples it. Every pixel of every frame is checked.
//!
//! `picture` shares the memory and `handover` the semaphores. `gpu` and `screen` are plain Vulkan.

#[path = "../common/mod.rs"]
#[allow(dead_code, reason = "other samples use the rest")]
mod common;
mod gpu;
mod handover;
mod pattern;
mod picture;
mod screen;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use ash::vk;
use clap::Parser;

use crate::common::OpenCl;
use crate::gpu::{Backing, Gpu};
use crate::handover::{Handover, Method};
use crate::picture::{Picture, Sharing};
use crate::screen::Screen;

/// The host checks one frame while the device works on the next ones.
const FRAMES_IN_FLIGHT: u32 = 3;

/// Draws with OpenCL into a texture that Vulkan samples.
#[derive(Parser)]
struct Arguments {
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    frames: u32,
    /// The picture's width and height.
    #[arg(long, default_value_t = 256, value_parser = clap::value_parser!(u32).range(1..=4096))]
    size: u32,
    /// Reads back and checks only the last frame, so that the time is that of drawing and sharing.
    #[arg(long)]
    check_last: bool,
    /// Writes the last frame to this PNG file.
    #[arg(long)]
    out: Option<PathBuf>,
    /// What is shared.
    #[arg(long, value_enum, default_value = "image")]
    mode: Sharing,
    /// How the two sides take turns. The default is the best that both have.
    #[arg(long, value_enum)]
    sync: Option<Method>,
    /// A part of the name of the OpenCL platform to use.
    #[arg(long, default_value = "")]
    platform: String,
}

/// Vulkan's part of a frame, recorded once, and where its result arrives.
struct Slot {
    commands: vk::CommandBuffer,
    fence: vk::Fence,
    pixels: *const [[u8; 4]],
}

impl Slot {
    fn new(gpu: &Gpu, picture: &Picture, screen: &Screen, size: u32, reads_back: bool) -> Result<Self> {
        let count = size as usize * size as usize;
        let (readback, memory) = gpu.buffer(count as u64 * 4, Backing::Mapped)?;
        let commands = gpu.record(|commands| {
            picture.acquire(gpu, commands);
            screen.draw(gpu, commands, reads_back.then_some(readback));
            picture.release(gpu, commands);
        })?;
        // SAFETY: the fence is new.
        let fence = unsafe { gpu.own(gpu.device.create_fence(&Default::default(), None)?, ash::Device::destroy_fence) };
        Ok(Self { commands, fence, pixels: std::ptr::slice_from_raw_parts(gpu.map(memory)?.cast(), count) })
    }

    fn wait(&self, gpu: &Gpu) -> Result<&[[u8; 4]]> {
        // SAFETY: the slot's commands have been submitted, and once they finish nothing writes to its pixels.
        unsafe {
            gpu.device.wait_for_fences(&[self.fence], true, u64::MAX)?;
            gpu.device.reset_fences(&[self.fence])?;
            Ok(&*self.pixels)
        }
    }
}

fn main() -> Result<()> {
    let Arguments { frames, size, check_last, out, mode, sync, platform } = Arguments::parse();
    let (extension, shared) = match mode {
        Sharing::Image => ("cl_khr_external_memory_opaque_fd", "an image in opaque-fd memory"),
        Sharing::Buffer => ("cl_arm_import_memory_host", "a buffer in host memory"),
    };
    let cl = OpenCl::open(&platform, extension)?;
    let gpu = Gpu::open(&common::device_info(cl.device, opencl_sys::CL_DEVICE_UUID_KHR)?)?;
    let method = sync.unwrap_or_else(|| Method::best(&cl, &gpu));
    println!("Sharing {shared}, with {}", method.name());

    let picture = Picture::new(&cl, &gpu, mode, size)?;
    let screen = Screen::new(&gpu, picture.texture, size)?;
    // One more is for the last frame.
    let new_slot = |index| Slot::new(&gpu, &picture, &screen, size, !check_last || index == FRAMES_IN_FLIGHT);
    let slots = (0..=FRAMES_IN_FLIGHT).map(new_slot).collect::<Result<Vec<_>>>()?;
    let slot =
        |frame: u32| &slots[if frame + 1 == frames { FRAMES_IN_FLIGHT } else { frame % FRAMES_IN_FLIGHT } as usize];
    let handover = Handover::new(&cl, &gpu, method)?;
    handover.start_with_vulkan(gpu.record(|commands| picture.prepare(&gpu, commands))?)?;

    let mut started = Instant::now();
    let (mut last, mut elapsed) = (&[][..], Duration::ZERO);
    for step in 0..frames.saturating_add(FRAMES_IN_FLIGHT) {
        if let Some(finished) = step.checked_sub(FRAMES_IN_FLIGHT) {
            last = slot(finished).wait(&gpu)?;
            elapsed = started.elapsed();
            if !check_last || finished + 1 == frames {
                pattern::check(last, size, finished)?;
            }
        }
        if step < frames {
            picture.draw(step)?;
            handover.pass_through_vulkan(slot(step).commands, slot(step).fence)?;
        }
        if step == 0 {
            // The first frame compiles the shaders of both sides.
            gpu.wait_idle()?;
            started = Instant::now();
        }
    }
    let frame_time = elapsed / (frames - 1).max(1);
    cl.finish()?;
    println!("{}; {:.1} µs a frame", pattern::verdict(frames, size, check_last), frame_time.as_secs_f64() * 1e6);
    out.map_or(Ok(()), |path| common::write_png(&path, size, last))
}
