//! The runtime: memory, images, events, ranges, shared virtual memory, several devices, faults and lifetimes.

mod buffers;
mod devices;
mod errors;
mod events;
mod failures;
mod faults;
mod graphs;
mod images;
mod lifetimes;
mod process;
mod ranges;
mod streams;
mod svm;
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
        ok!(clReleaseContext(std::mem::replace(&mut cl.context, context)));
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

fn user_event(cl: &Cl) -> Event {
    // SAFETY: the context is live, and the new reference is ours.
    unsafe { Event::from_raw(create!(clCreateUserEvent(cl.context)).unwrap()) }
}

fn set_status(event: &Event, status: cl_int) {
    // SAFETY: the event is live.
    unsafe { ok!(clSetUserEventStatus(event.raw(), status)) }
}

/// Makes an enqueue call with a wait list, and gives its event: `after!([a, b], clEnqueueTask(queue, kernel))`.
macro_rules! after {
    ($waits:expr, $name:ident($($arg:expr),* $(,)?)) => {{
        let waits: Vec<cl_event> = $waits.into_iter().map(|event: &Event| event.raw()).collect();
        let (list, mut event) = (if waits.is_empty() { std::ptr::null() } else { waits.as_ptr() }, std::ptr::null_mut());
        ok!($name($($arg,)* waits.len() as u32, list, &mut event));
        Event::from_raw(event)
    }};
}

/// Makes an enqueue call with no wait list and no event, and gives its code.
macro_rules! enqueue {
    ($name:ident($($arg:expr),* $(,)?)) => {
        check(cl!($name($($arg,)* 0, std::ptr::null(), std::ptr::null_mut())))
    };
}

use {after, enqueue};

fn launch_after(queue: &Queue, waits: &[&Event], kernel: &Kernel, items: usize) -> Event {
    // SAFETY: the handles are live, and the range has one dimension.
    unsafe {
        after!(waits.iter().copied(), clEnqueueNDRangeKernel(queue.raw(), kernel.raw(), 1, null(), &items, null()))
    }
}

fn sub_buffer(parent: &Mem, offset: usize, size: usize) -> Mem {
    let region = [offset, size];
    // SAFETY: the region is a `cl_buffer_region`, and the new reference is ours.
    unsafe {
        let buffer = create!(clCreateSubBuffer(parent.raw(), 0, CL_BUFFER_CREATE_TYPE_REGION, region.as_ptr().cast()));
        Mem::from_raw(buffer.unwrap())
    }
}

/// # Safety
/// `host` is what the flags call for, and outlives the buffer if they say to use it.
unsafe fn buffer_with(cl: &Cl, flags: cl_mem_flags, size: usize, host: *mut c_void) -> Result<Mem, Code> {
    // SAFETY: by the caller's promise.
    unsafe { create!(clCreateBuffer(cl.context, flags, size, host)).map(|raw| Mem::from_raw(raw)) }
}

/// Maps bytes of a buffer, lets `work` at them, and unmaps them.
fn with_map<T>(
    queue: &Queue,
    buffer: &Mem,
    flags: cl_map_flags,
    at: usize,
    size: usize,
    work: impl FnOnce(&mut [u8]) -> T,
) -> T {
    let (queue, buffer) = (queue.raw(), buffer.raw());
    // SAFETY: the map blocks, and its bytes are used only until the unmap.
    unsafe {
        let pointer =
            create!(clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, at, size, 0, null(), null_mut())).unwrap();
        let result = work(std::slice::from_raw_parts_mut(pointer.cast(), size));
        enqueue!(clEnqueueUnmapMemObject(queue, buffer, pointer)).unwrap();
        result
    }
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

/// An image to create. Unused sides are 1, and a 1D array has its layers second, as in OpenCL's calls.
#[derive(Clone, Copy)]
struct Picture {
    kind: cl_mem_object_type,
    format: [cl_uint; 2],
    size: [usize; 3],
    row_pitch: usize,
    parent: cl_mem,
}

impl Picture {
    fn new(kind: cl_mem_object_type, order: cl_channel_order, channel_type: cl_channel_type, size: [usize; 3]) -> Self {
        Self { kind, format: [order, channel_type], size, row_pitch: 0, parent: null_mut() }
    }

    /// With the texels, if any are given, copied in.
    fn try_create(self, cl: &Cl, flags: cl_mem_flags, texels: &[u8]) -> Result<Mem, Code> {
        let [width, height, depth] = self.size;
        let layers = if self.kind == CL_MEM_OBJECT_IMAGE1D_ARRAY { height } else { depth };
        // A `cl_image_desc`, whose two 32-bit counts share a word.
        let description =
            [self.kind as usize, width, height, depth, layers, self.row_pitch, 0, 0, self.parent as usize];
        let (flags, host) =
            if texels.is_empty() { (flags, null()) } else { (flags | CL_MEM_COPY_HOST_PTR, texels.as_ptr()) };
        let (format, description) = (self.format.as_ptr().cast(), description.as_ptr().cast());
        // SAFETY: the call only reads the texels, and the new reference is ours.
        unsafe {
            create!(clCreateImage(cl.context, flags, format, description, host.cast_mut().cast()))
                .map(|raw| Mem::from_raw(raw))
        }
    }

    #[track_caller]
    fn create(self, cl: &Cl, texels: &[u8]) -> Mem {
        self.try_create(cl, 0, texels).unwrap()
    }
}

/// Reads the first `size` texels of an image, packed.
fn read_image(queue: &Queue, image: &Mem, size: [usize; 3]) -> Vec<u8> {
    // SAFETY: the read blocks, and the vector has room for the texels.
    unsafe {
        let texel = info!(usize, clGetImageInfo(image.raw(), CL_IMAGE_ELEMENT_SIZE)).unwrap()[0];
        let mut bytes = vec![0u8; texel * size.iter().product::<usize>()];
        let (origin, to) = ([0; 3], bytes.as_mut_ptr().cast());
        enqueue!(clEnqueueReadImage(queue.raw(), image.raw(), CL_TRUE, origin.as_ptr(), size.as_ptr(), 0, 0, to))
            .unwrap();
        bytes
    }
}
