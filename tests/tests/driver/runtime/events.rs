//! Events and queues: user events, callbacks, failures, progress, out-of-order execution and profiling.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::*;

#[test]
fn a_blocked_queue_stalls_no_other() {
    let cl = open();
    let (kernel, buffer, gate, other) = (cl.kernel(ADD, "add"), cl.zeros::<u32>(64), user_event(&cl), cl.new_queue(0));
    let held = launch_after(&cl, &[&gate], kernel.set(&[&buffer, &1u32]), 64);
    other.run(kernel.set(&[&buffer, &10u32]), &[64], &[]);
    assert_eq!((other.read::<u32>(&buffer), held.status()), (vec![10; 64], CL_QUEUED));
    set_status(&gate, CL_COMPLETE);
    assert_eq!(cl.read::<u32>(&buffer), [11; 64]);
}

#[test]
fn a_failed_user_event_fails_its_dependants_only() {
    let cl = open();
    let (kernel, buffer, gate, other) = (cl.kernel(ADD, "add"), cl.zeros::<u32>(4), user_event(&cl), cl.new_queue(0));
    kernel.set(&[&buffer, &1u32]);
    let direct = launch_after(&cl, &[&gate], &kernel, 4);
    // A long chain must not be walked by recursion.
    let in_order: Vec<_> = (0..20_000).map(|_| launch_after(&cl, &[], &kernel, 4)).collect();
    let across = launch_after(&other, &[&direct], &kernel, 4);
    set_status(&gate, -7);
    let later = launch_after(&cl, &[], kernel.set(&[&buffer, &100u32]), 4);
    for event in [&gate, &direct, &in_order[19_999], &across, &launch_after(&other, &[&gate], &kernel, 4)] {
        assert_eq!(event.wait().unwrap_err(), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        assert!(event.status() < 0);
    }
    later.wait().unwrap();
    assert_eq!(cl.read::<u32>(&buffer), [100; 4]);
}

#[test]
fn callbacks_and_polling_need_no_blocking_call() {
    static SEEN: Mutex<Vec<cl_int>> = Mutex::new(Vec::new());
    extern "C" fn note(_: cl_event, status: cl_int, _: *mut c_void) {
        SEEN.lock().unwrap().push(status);
    }
    let cl = open();
    let (kernel, buffer, gate) = (cl.kernel(ADD, "add"), cl.zeros::<u32>(4), user_event(&cl));
    let event = launch_after(&cl, &[&gate], kernel.set(&[&buffer, &1u32]), 4);
    for status in [CL_COMPLETE, CL_SUBMITTED, CL_RUNNING] {
        // SAFETY: the event is live.
        unsafe { ok!(clSetEventCallback(event.raw(), status, Some(note), null_mut())) };
    }
    drop(event);
    assert!(SEEN.lock().unwrap().is_empty());
    set_status(&gate, CL_COMPLETE);
    eventually(|| *SEEN.lock().unwrap() == [CL_SUBMITTED, CL_RUNNING, CL_COMPLETE]);

    // Long enough for the driver's watcher to fall asleep.
    std::thread::sleep(Duration::from_millis(300));
    let polled = cl.launch(&kernel, &[4], &[]);
    eventually(|| polled.status() == CL_COMPLETE);
    assert_eq!(cl.read::<u32>(&buffer), [2; 4]);
}

#[test]
fn an_out_of_order_queue_passes_held_commands_until_a_barrier() {
    let cl = open();
    let queue = cl.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let (kernel, gate, [a, b]) = (cl.kernel(ADD, "add"), user_event(&cl), [(); 2].map(|()| cl.zeros::<u32>(4)));
    let held = launch_after(&queue, &[&gate], kernel.set(&[&a, &1u32]), 4);
    // SAFETY: the queue is live.
    let marker = unsafe { after!([], clEnqueueMarkerWithWaitList(queue.raw())) };
    queue.run(kernel.set(&[&b, &2u32]), &[4], &[]);
    // SAFETY: the queue is live.
    unsafe { ok!(clEnqueueBarrier(queue.raw())) };
    let behind = launch_after(&queue, &[], &kernel, 4);
    assert_eq!(cl.read::<u32>(&b), [2; 4]);
    assert_eq!([held.status(), marker.status(), behind.status()], [CL_QUEUED; 3]);
    set_status(&gate, CL_COMPLETE);
    queue.finish();
    assert_eq!([held.status(), marker.status(), behind.status()], [CL_COMPLETE; 3]);
    assert_eq!((cl.read::<u32>(&a), cl.read::<u32>(&b)), (vec![1; 4], vec![4; 4]));
}

#[test]
fn independent_commands_really_overlap() {
    static ARRIVED: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn meet(_: *mut c_void) {
        ARRIVED.fetch_add(1, SeqCst);
        eventually(|| ARRIVED.load(SeqCst) == 2);
    }
    let cl = open();
    let queue = cl.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    for _ in 0..2 {
        // SAFETY: the function takes no arguments.
        unsafe { enqueue!(clEnqueueNativeKernel(queue.raw(), Some(meet), null_mut(), 0, 0, null(), null_mut())) }
            .unwrap();
    }
    queue.finish();
    assert_eq!(ARRIVED.load(SeqCst), 2);
}

#[test]
fn profiled_times_are_in_order_and_on_the_timers_clock() {
    on_both_routes(|cl| {
        let now = || {
            let (mut device, mut host) = (0, 0);
            // SAFETY: the device is live.
            unsafe { ok!(clGetDeviceAndHostTimer(cl.device, &mut device, &mut host)) };
            device
        };
        let (queue, kernel, buffer) =
            (cl.new_queue(CL_QUEUE_PROFILING_ENABLE), cl.kernel(ADD, "add"), cl.zeros::<u32>(1 << 16));
        let before = now();
        let events: Vec<_> = (0..100).map(|_| queue.launch(kernel.set(&[&buffer, &1u32]), &[1 << 16], &[])).collect();
        queue.finish();
        let (mut last_end, after) = (before, now());
        for event in &events {
            let times = [0, 1, 2, 3].map(|step| event.time(CL_PROFILING_COMMAND_QUEUED + step));
            assert!(
                times.is_sorted() && before <= times[0] && last_end <= times[2] && times[2] < times[3],
                "{times:?}"
            );
            last_end = times[3];
        }
        assert!(last_end <= after + 1_000_000, "{last_end} is after {after}");
    });
}

#[test]
fn a_trace_has_calls_builds_submissions_and_kernels() {
    let child = Child::of(|| {
        let cl = open();
        let buffer = cl.zeros::<u32>(4);
        cl.enqueue(cl.kernel(ADD, "add").set(&[&buffer, &1u32]), &[4], &[]);
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    child.run(&[("CLVK_TRACE", file.path().to_str().unwrap())]);
    let trace = std::fs::read_to_string(file.path()).unwrap();
    assert!(
        trace.starts_with("[\n") && trace.lines().skip(1).all(|line| line.starts_with('{') && line.ends_with("},"))
    );
    for (category, name) in
        [("api", "clBuildProgram"), ("build", "add"), ("submit", "vkQueueSubmit"), ("kernel", "add")]
    {
        assert!(
            trace.contains(&format!(r#""cat":"{category}","name":"{name}","ts":"#)),
            "no {category} {name} in\n{trace}"
        );
    }
}
