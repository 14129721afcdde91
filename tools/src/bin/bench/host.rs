//! What the host pays: launches, transfers, and the time from source to a first result.

use std::ffi::c_void;
use std::process::Command;
use std::ptr::{null, null_mut};

use tests::{Cl, Kernel, Mem, check};

use crate::Role;
use crate::data::{check_equal, random};
use crate::glsl::{self, Dispatch};
use crate::worker::{Bench, REPLY, seconds};

const WIDTH: usize = 64;

/// A tiny kernel whose launches depend on each other, and can be counted afterwards.
struct Counter {
    kernel: Kernel,
    counts: Mem,
}

impl Counter {
    fn source(step: u32) -> String {
        format!("kernel void count(global uint *v) {{ v[get_global_id(0)] += {step}u; }}")
    }

    fn new(cl: &Cl, step: u32) -> Self {
        let (kernel, counts) = (cl.kernel(&Self::source(step), "count"), cl.zeros::<u32>(WIDTH));
        kernel.set(&[&counts]);
        Self { kernel, counts }
    }

    fn launch(&self, cl: &Cl, times: u32) {
        (0..times).for_each(|_| cl.enqueue(&self.kernel, &[WIDTH], &[WIDTH]));
    }

    fn check(&self, cl: &Cl, expected: u32) {
        assert_eq!(cl.read::<u32>(&self.counts), [expected; WIDTH]);
    }

    /// Times `enqueue`, which makes `launches` launches, together with the wait, and divides the time by `parts`.
    fn time(&self, bench: &Bench, launches: u32, parts: u32, enqueue: impl Fn()) {
        let mut total = 0;
        bench.time(|| {
            total += launches;
            let whole = seconds(|| {
                enqueue();
                bench.cl.finish();
            });
            whole / f64::from(parts)
        });
        self.check(bench.cl, total);
    }
}

fn time_launches(bench: &Bench, launches: u32, parts: u32) {
    let counter = Counter::new(bench.cl, 1);
    counter.time(bench, launches, parts, || counter.launch(bench.cl, launches));
}

pub fn launch_in_chain(bench: &Bench) {
    time_launches(bench, 2000, 2000);
}

pub fn launch_and_wait(bench: &Bench) {
    if bench.role != Role::Glsl {
        return time_launches(bench, 1, 1);
    }
    let counter = Counter::new(bench.cl, 1);
    let runs = glsl::time(bench, &Dispatch { buffers: &[&counter.counts], constants: &[1], groups: [1; 3] });
    counter.check(bench.cl, runs.unwrap_or_else(|error| panic!("{error:#}")));
}

type Handle = *mut c_void;
type CreateCommandBuffer = unsafe extern "C" fn(u32, *const Handle, *const u64, *mut i32) -> Handle;
type OnCommandBuffer = unsafe extern "C" fn(Handle) -> i32;
type EnqueueCommandBuffer = unsafe extern "C" fn(u32, *mut Handle, Handle, u32, *const Handle, *mut Handle) -> i32;
type CommandKernel = unsafe extern "C" fn(
    buffer: Handle,
    queue: Handle,
    properties: *const u64,
    kernel: Handle,
    dimensions: u32,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
    wait_count: u32,
    waits: *const u32,
    sync_point: *mut u32,
    mutable: *mut Handle,
) -> i32;

/// Our side replays a command buffer. The peer launches the same kernels one by one.
pub fn replay(bench: &Bench) {
    const KERNELS: u32 = 100;
    let cl = bench.cl;
    if bench.role == Role::Peer {
        return time_launches(bench, KERNELS, 1);
    }
    if !cl.has("cl_khr_command_buffer") {
        return bench.skip("the device has no command buffers");
    }
    let counter = Counter::new(cl, 1);
    // SAFETY: the types are those of cl_khr_command_buffer, and every handle outlives its use.
    unsafe {
        let mut code = 0;
        let buffer =
            cl.extension::<CreateCommandBuffer>(c"clCreateCommandBufferKHR")(1, &cl.queue(), null(), &mut code);
        check(code).expect("clCreateCommandBufferKHR");
        let record = cl.extension::<CommandKernel>(c"clCommandNDRangeKernelKHR");
        let (kernel, none) = (counter.kernel.raw(), null_mut::<c_void>());
        for _ in 0..KERNELS {
            check(record(buffer, none, null(), kernel, 1, null(), &WIDTH, &WIDTH, 0, null(), none.cast(), none.cast()))
                .expect("clCommandNDRangeKernelKHR");
        }
        check(cl.extension::<OnCommandBuffer>(c"clFinalizeCommandBufferKHR")(buffer)).expect("finalising");
        let enqueue = cl.extension::<EnqueueCommandBuffer>(c"clEnqueueCommandBufferKHR");
        counter.time(bench, KERNELS, 1, || {
            check(enqueue(0, null_mut(), buffer, 0, null(), null_mut())).expect("clEnqueueCommandBufferKHR");
        });
        check(cl.extension::<OnCommandBuffer>(c"clReleaseCommandBufferKHR")(buffer)).expect("releasing");
    }
}

fn transfer_data(bench: &Bench) -> Vec<u64> {
    random(bench.size(64 << 20, 256 << 20) / size_of::<u64>(), 1, |rng| rng.u64(..))
}

pub fn write(bench: &Bench) {
    let (cl, data) = (bench.cl, transfer_data(bench));
    let buffer = cl.zeros::<u64>(data.len());
    bench.time(|| {
        seconds(|| {
            cl.write(&buffer, 0, &data);
            // A blocking write may return once it has taken a copy.
            cl.finish();
        })
    });
    check_equal(&cl.read(&buffer), |i| data[i]);
}

pub fn read(bench: &Bench) {
    let (cl, data) = (bench.cl, transfer_data(bench));
    let (buffer, mut copy) = (cl.zeros::<u64>(data.len()), vec![0; data.len()]);
    // A write through the queue leaves the data on the device, which creating the buffer from it need not do.
    cl.write(&buffer, 0, &data);
    bench.time(|| seconds(|| cl.read_into(&buffer, 0, &mut copy)));
    check_equal(&copy, |i| data[i]);
}

/// The body of a new process: it has a context, and times everything from the source to the result.
pub fn time_first_result(step: &str) {
    let (cl, step) = (tests::open(), step.parse().expect("a number"));
    let mut counter = None;
    let time = seconds(|| {
        let counter = counter.insert(Counter::new(&cl, step));
        counter.launch(&cl, 1);
        counter.check(&cl, step);
    });
    println!("{REPLY}{time}");
}

/// The step is part of the kernel's code, so no cache at any level has seen a new one.
fn first_result(step: u32) -> f64 {
    let mut command = Command::new(std::env::current_exe().expect("the program's own path"));
    let output = command.args(["--role", "first-result", &step.to_string()]).output().expect("starting a process");
    assert!(output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    let stdout = String::from_utf8_lossy(&output.stdout);
    stdout.lines().find_map(|line| line.split_once(REPLY)?.1.parse().ok()).expect("a time")
}

pub fn first_result_cold(bench: &Bench) {
    bench.time_cold(|| first_result(fastrand::u32(..)));
}

/// Our side has a warm cache. The peer has none.
pub fn first_result_warm(bench: &Bench) {
    if bench.role == Role::Peer {
        return first_result_cold(bench);
    }
    let step = fastrand::u32(..);
    bench.time(|| first_result(step));
}

/// `clBuildProgram` alone. Our side has built the source before, and the peer has not.
pub fn build_warm(bench: &Bench) {
    let same = fastrand::u32(..);
    bench.time(|| {
        let source = Counter::source(if bench.role == Role::Peer { fastrand::u32(..) } else { same });
        seconds(|| drop(bench.cl.build(source, "")))
    });
    let counter = Counter::new(bench.cl, same);
    counter.launch(bench.cl, 1);
    counter.check(bench.cl, same);
}
