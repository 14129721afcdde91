//! Command buffers: recording, replay, and changes to recorded kernels.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use tests::sys::*;
use tests::{Arg, Cl, Code, Kernel, Mem, in_child};

use super::{gate, open_gate};

const STEP: &str =
    "kernel void step(global uint *x, uint digit) { x[get_global_id(0)] = x[get_global_id(0)] * 10 + digit; }";

struct Recording<'a> {
    cl: &'a Cl,
    raw: cl_command_buffer_khr,
}

/// What to change in one recorded kernel. Empty lists change nothing.
#[derive(Default)]
struct Change<'a> {
    args: &'a [(u32, &'a dyn Arg)],
    offset: &'a [usize],
    global: &'a [usize],
    local: &'a [usize],
}

fn or_null<T>(list: &[T]) -> *const T {
    if list.is_empty() { null() } else { list.as_ptr() }
}

impl<'a> Recording<'a> {
    fn new(cl: &'a Cl, flags: u64) -> Self {
        let properties = [CL_COMMAND_BUFFER_FLAGS_KHR, flags, 0];
        // SAFETY: the queue is live and the list is terminated.
        let raw = unsafe {
            extension!(cl, create clCreateCommandBufferKHR as clCreateCommandBufferKHR_t(1, &cl.queue(), properties.as_ptr()))
        };
        Self { cl, raw: raw.unwrap() }
    }

    fn kernel(&self, kernel: &Kernel, global: usize) -> Result<cl_mutable_command_khr, Code> {
        let mut command = null_mut();
        // SAFETY: the handles are live, and the range has one dimension.
        unsafe {
            extension!(self.cl, clCommandNDRangeKernelKHR as clCommandNDRangeKernelKHR_t(
                self.raw, null_mut(), null(), kernel.raw(), 1, null(), &global, null(), 0, null(), null_mut(), &mut command
            ))
        }
        .map(|()| command)
    }

    fn fill(&self, buffer: &Mem, value: u32, waits: &[cl_sync_point_khr]) -> Result<(), Code> {
        let (pattern, count) = ((&raw const value).cast(), waits.len() as u32);
        // SAFETY: the handles are live, and the pattern and the list have the sizes given.
        unsafe {
            extension!(self.cl, clCommandFillBufferKHR as clCommandFillBufferKHR_t(
                self.raw, null_mut(), null(), buffer.raw(), pattern, 4, 0, buffer.size(), count, or_null(waits), null_mut(), null_mut()
            ))
        }
    }

    fn copy(&self, from: &Mem, to: &Mem) {
        // SAFETY: the handles are live.
        unsafe {
            extension!(self.cl, clCommandCopyBufferKHR as clCommandCopyBufferKHR_t(
                self.raw, null_mut(), null(), from.raw(), to.raw(), 0, 0, from.size(), 0, null(), null_mut(), null_mut()
            ))
        }
        .unwrap();
    }

    fn finalize(&self) {
        // SAFETY: the command buffer is live.
        unsafe { extension!(self.cl, clFinalizeCommandBufferKHR as clFinalizeCommandBufferKHR_t(self.raw)) }.unwrap();
    }

    fn enqueue(&self) -> Result<(), Code> {
        // SAFETY: the command buffer is live.
        unsafe {
            extension!(self.cl, clEnqueueCommandBufferKHR as clEnqueueCommandBufferKHR_t(0, null_mut(), self.raw, 0, null(), null_mut()))
        }
    }

    fn update(&self, command: cl_mutable_command_khr, change: &Change) -> Result<(), Code> {
        let describe = |&(arg_index, arg): &(u32, &dyn Arg)| {
            let (arg_size, arg_value) = arg.size_and_value();
            cl_mutable_dispatch_arg_khr { arg_index, arg_size, arg_value }
        };
        let args: Vec<_> = change.args.iter().map(describe).collect();
        // SAFETY: zero leaves a field unchanged, and each list has the length given.
        unsafe {
            let config = cl_mutable_dispatch_config_khr {
                command,
                num_args: args.len() as u32,
                arg_list: or_null(&args),
                global_work_offset: or_null(change.offset),
                global_work_size: or_null(change.global),
                local_work_size: or_null(change.local),
                ..std::mem::zeroed()
            };
            let mut configs = [(&raw const config).cast::<c_void>()];
            let kind = CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR;
            extension!(self.cl, clUpdateMutableCommandsKHR as clUpdateMutableCommandsKHR_t(self.raw, 1, &kind, configs.as_mut_ptr()))
        }
    }
}

impl Drop for Recording<'_> {
    fn drop(&mut self) {
        // SAFETY: this value owns one reference.
        unsafe { extension!(self.cl, clReleaseCommandBufferKHR as clReleaseCommandBufferKHR_t(self.raw)) }.unwrap();
    }
}

#[test]
fn launches_with_large_private_arrays_replay_on_two_queues_at_once() {
    const LARGE: &str = "kernel void large(global uint *p) {
        uint a[8192], x = p[get_global_id(0)];
        for (uint i = 0; i < 64; i++) a[i * 128 + x % 128] = x + i;
        p[get_global_id(0)] = a[128 + x % 128];
    }";
    let cl = tests::open();
    let (kernel, start) = (cl.kernel(LARGE, "large"), Vec::from_iter(0..2048u32));
    let ([recorded, direct], queue) = ([(); 2].map(|()| cl.buffer(&start)), cl.new_queue(0));
    let recording = Recording::new(&cl, CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR);
    (0..2).for_each(|_| _ = recording.kernel(kernel.set(&[&recorded]), start.len()).unwrap());
    recording.finalize();
    for _ in 0..3 {
        recording.enqueue().unwrap();
        queue.enqueue(kernel.set(&[&direct]), &[start.len()], &[]);
    }
    assert_eq!(cl.read::<u32>(&recorded), Vec::from_iter(6..2054));
    assert_eq!(queue.read::<u32>(&direct), Vec::from_iter(3..2051));
}

fn replays_among_other_commands() {
    let cl = tests::open();
    let (kernel, [digits, scratch, copy]) = (cl.kernel(STEP, "step"), [(); 3].map(|()| cl.zeros::<u32>(100)));
    let recording = Recording::new(&cl, 0);
    recording.fill(&scratch, 9, &[]).unwrap();
    for (buffer, digit) in [(&digits, 1_u32), (&scratch, 8), (&digits, 2)] {
        recording.kernel(kernel.set(&[buffer, &digit]), 100).unwrap();
    }
    recording.copy(&digits, &copy);
    recording.finalize();
    assert_eq!(cl.read::<u32>(&digits), [0; 100], "recording runs nothing");

    cl.write(&digits, 0, &[7_u32; 100]);
    recording.enqueue().unwrap();
    cl.enqueue(kernel.set(&[&digits, &0_u32]), &[100], &[]);
    recording.enqueue().unwrap();
    recording.enqueue().unwrap();
    drop((recording, kernel));
    assert_eq!((cl.read::<u32>(&copy), cl.read::<u32>(&scratch)), (vec![71_201_212; 100], vec![98; 100]));
}

#[test]
fn a_recording_replays_among_other_commands() {
    replays_among_other_commands();
}

#[test]
fn a_recording_replays_on_a_small_discrete_device() {
    in_child(
        &[("CLVK_DISCRETE", "on"), ("CLVK_PUSH_DESCRIPTORS", "off"), ("CLVK_MAX_GROUPS", "2")],
        replays_among_other_commands,
    );
}

#[test]
fn an_update_changes_only_later_replays() {
    let cl = tests::open();
    let (kernel, [first, second]) = (cl.kernel(STEP, "step"), [(); 2].map(|()| cl.zeros::<u32>(4)));
    let recording = Recording::new(&cl, CL_COMMAND_BUFFER_MUTABLE_KHR | CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR);
    let command = recording.kernel(kernel.set(&[&first, &1_u32]), 4).unwrap();
    recording.finalize();

    let held = gate(&cl, cl.queue());
    recording.enqueue().unwrap();
    for change in [
        Change { args: &[(1, &2_u32)], ..Change::default() },
        Change { offset: &[1], global: &[2], local: &[2], ..Change::default() },
        Change { args: &[(0, &second), (1, &5_u32)], ..Change::default() },
    ] {
        recording.update(command, &change).unwrap();
        recording.enqueue().unwrap();
    }
    let partly_wrong = Change { args: &[(1, &9_u32), (2, &9_u32)], ..Change::default() };
    assert_eq!(recording.update(command, &partly_wrong).unwrap_err(), CL_INVALID_ARG_INDEX);
    recording.enqueue().unwrap();
    open_gate(&held);
    assert_eq!((cl.read::<u32>(&first), cl.read::<u32>(&second)), (vec![12, 122, 122, 12], vec![0, 55, 55, 0]));
}

#[test]
fn each_state_refuses_what_it_must() {
    let cl = tests::open();
    let (kernel, digits) = (cl.kernel(STEP, "step"), cl.zeros::<u32>(1));
    let (fixed, mutable) = (Recording::new(&cl, 0), Recording::new(&cl, CL_COMMAND_BUFFER_MUTABLE_KHR));
    assert_eq!(fixed.kernel(&kernel, 1).unwrap_err(), CL_INVALID_KERNEL_ARGS);
    assert_eq!(fixed.fill(&digits, 0, &[1]).unwrap_err(), CL_INVALID_SYNC_POINT_WAIT_LIST_KHR);
    assert_eq!(fixed.enqueue().unwrap_err(), CL_INVALID_OPERATION);

    let unset = mutable.kernel(&kernel, 1).unwrap();
    let arguments = Change { args: &[(0, &digits), (1, &6_u32)], ..Change::default() };
    assert_eq!(mutable.update(unset, &arguments).unwrap_err(), CL_INVALID_OPERATION);
    mutable.finalize();
    assert_eq!(mutable.fill(&digits, 0, &[]).unwrap_err(), CL_INVALID_OPERATION);
    assert_eq!(mutable.enqueue().unwrap_err(), CL_INVALID_OPERATION);
    let foreign = fixed.kernel(kernel.set(&[&digits, &1_u32]), 1).unwrap();
    assert_eq!(mutable.update(foreign, &arguments).unwrap_err(), CL_INVALID_MUTABLE_COMMAND_KHR);
    mutable.update(unset, &arguments).unwrap();
    mutable.enqueue().unwrap();
    assert_eq!(cl.read::<u32>(&digits), [6]);
}

#[test]
fn printf_prints_at_each_replay() {
    let output = in_child(&[], || {
        let cl = tests::open();
        let (step, digits) = (cl.kernel(STEP, "step"), cl.zeros::<u32>(1));
        let print = cl.kernel(r#"kernel void print(global uint *x) { printf("%u;", *x); }"#, "print");
        let recording = Recording::new(&cl, 0);
        recording.kernel(step.set(&[&digits, &3_u32]), 1).unwrap();
        recording.kernel(print.set(&[&digits]), 1).unwrap();
        recording.finalize();
        (0..3).for_each(|_| recording.enqueue().unwrap());
        cl.finish();
    });
    assert_eq!(output.stdout, "3;33;333;");
}
