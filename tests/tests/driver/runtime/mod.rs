//! The runtime: memory, images, events, ranges, shared virtual memory, several devices, faults and lifetimes.

mod buffers;
mod devices;
mod errors;
mod events;
mod failures;
mod faults;
#[cfg(target_os = "linux")]
mod forks;
mod graphs;
mod images;
mod large_kernels;
mod lifetimes;
mod mipmaps;
mod private_memory;
mod process;
mod ranges;
mod streams;
mod svm;
mod tiers;
mod usm;
mod video;
mod watchdog;

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use tests::sys::*;
use tests::*;

/// The settings that send transfers through staging memory and images through descriptor sets.
const STAGED: &[(&str, &str)] = &[("CLVK_DISCRETE", "on"), ("CLVK_PUSH_DESCRIPTORS", "off")];
/// The first device, listed twice. Each is a Vulkan device of its own.
const TWO_DEVICES: (&str, &str) = ("CLVK_DEVICE", "0,0");

/// The validation layer has threads and a memory use of its own.
const UNCHECKED: &[(&str, &str)] = &[("VK_INSTANCE_LAYERS", "")];

const ADD: &str = "kernel void add(global uint *p, uint n) { p[get_global_id(0)] += n; }";

/// Runs `body` on the device as it is, and again as a discrete GPU.
fn on_both_routes(body: impl FnOnce(&Cl)) {
    let child = Child::of(|| body(&open()));
    child.run(&[]);
    child.run(STAGED);
}

/// A context with every device, and a queue on each.
fn open_all(properties: cl_command_queue_properties) -> (Cl, Vec<Queue>) {
    let mut cl = open();
    // SAFETY: the handles are live. The new context replaces the old one's reference.
    unsafe {
        let context = create!(clCreateContextFromType(null(), CL_DEVICE_TYPE_ALL, None, null_mut())).unwrap();
        cl.move_to(context);
        let devices = info!(usize, clGetContextInfo(context, CL_CONTEXT_DEVICES)).unwrap();
        let queue = |&device: &usize| create!(clCreateCommandQueue(context, device as cl_device_id, properties));
        (cl, devices.iter().map(|device| Queue::from_raw(queue(device).unwrap())).collect())
    }
}

/// Builds for every device of the context.
fn build_on_all(cl: &Cl, source: &str) -> Program {
    let program = cl.source(source);
    // SAFETY: the program is live.
    unsafe { ok!(clBuildProgram(program.raw(), 0, null(), null(), None, null_mut())) };
    program
}

fn counting(count: usize) -> Vec<u32> {
    (0..count as u32).collect()
}

fn random_bytes(seed: u64, count: usize) -> Vec<u8> {
    let mut bytes = vec![0; count];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// Waits for something that another thread brings about.
#[track_caller]
fn eventually(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(1));
    }
}
