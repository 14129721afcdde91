//! Objects released in any order, in use, from callbacks and at exit; and resources that stay flat.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::*;

#[test]
fn objects_outlive_their_release_for_as_long_as_commands_use_them() {
    static DESTROYED: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    extern "C" fn note(_: *mut c_void, number: *mut c_void) {
        DESTROYED.lock().unwrap().push(number as usize);
    }
    extern "C" fn release(_: cl_event, _: cl_int, buffer: *mut c_void) {
        // SAFETY: the callback was given this reference.
        unsafe { ok!(clReleaseMemObject(buffer)) };
    }
    let (cl, mut queues) = open_all(0);
    let (queue, gate, mut found) = (queues.swap_remove(0), user_event(&cl), [0u32; 4]);
    let whole = cl.buffer(&counting(4));
    let part = sub_buffer(&whole, 0, 16);
    // SAFETY: `found` outlives the read, and every reference is given up once.
    let read = unsafe {
        ok!(clSetContextDestructorCallback(cl.context, Some(note), 4 as _));
        for (object, number) in [(&whole, 3), (&whole, 2), (&part, 1)] {
            ok!(clSetMemObjectDestructorCallback(object.raw(), Some(note), number as _));
        }
        launch_after(&queue, &[&gate], build_on_all(&cl, ADD).kernel("add").set(&[&part, &5u32]), 4);
        let read =
            after!([], clEnqueueReadBuffer(queue.raw(), whole.raw(), CL_FALSE, 0, 16, found.as_mut_ptr().cast()));
        ok!(clRetainMemObject(whole.raw()));
        ok!(clSetEventCallback(read.raw(), CL_COMPLETE, Some(release), whole.raw()));
        read
    };
    drop((cl, queue, queues, whole, part));
    assert!(DESTROYED.lock().unwrap().is_empty());
    set_status(&gate, CL_COMPLETE);
    read.wait().unwrap();
    assert_eq!(found, [5, 6, 7, 8]);
    drop((read, gate));
    eventually(|| DESTROYED.lock().unwrap().len() == 4);
    assert_eq!(*DESTROYED.lock().unwrap(), [1, 2, 3, 4]);
}

#[test]
fn a_destructor_callback_waits_for_recorded_commands() {
    static SEEN: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn look(_: cl_mem, event: *mut c_void) {
        // SAFETY: the test keeps the event until this has run.
        let status = unsafe { info!(cl_int, clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS)) }.unwrap()[0];
        SEEN.store(status as usize + 1, SeqCst);
    }
    let cl = open();
    let buffer = cl.zeros::<u32>(1 << 20);
    let event = cl.launch(cl.kernel(ADD, "add").set(&[&buffer, &1u32]), &[1 << 20], &[]);
    // SAFETY: the buffer is live.
    unsafe { ok!(clSetMemObjectDestructorCallback(buffer.raw(), Some(look), event.raw())) };
    drop(buffer);
    eventually(|| SEEN.load(SeqCst) != 0);
    assert_eq!(SEEN.load(SeqCst) - 1, CL_COMPLETE as usize);
}

#[test]
fn calls_work_after_main_has_returned() {
    static LATE: Mutex<Option<(Cl, Kernel, Mem)>> = Mutex::new(None);
    extern "C" fn destructor() {
        let (cl, kernel, buffer) = LATE.lock().unwrap().take().unwrap();
        cl.finish();
        cl.enqueue(&kernel, &[4], &[]);
        assert_eq!(cl.read::<u32>(&buffer), [3; 4]);
        drop((buffer, kernel, cl));
        println!("released");
    }
    let child = Child::of(|| {
        // Registered first, as a static object's destructor is, so that it runs after the drivers' own handlers.
        // SAFETY: the handler is a plain function.
        unsafe { libc::atexit(destructor) };
        let cl = open();
        let (kernel, buffer) = (cl.kernel(ADD, "add"), cl.zeros::<u32>(4));
        cl.run(kernel.set(&[&buffer, &1u32]), &[4], &[]);
        cl.enqueue(&kernel, &[4], &[]);
        *LATE.lock().unwrap() = Some((cl, kernel, buffer));
    });
    assert_eq!(child.run(UNCHECKED).stdout.trim(), "released");
}

#[cfg(unix)]
#[test]
fn a_thread_may_end_with_work_in_flight_just_before_the_process_does() {
    let child = Child::of(|| {
        let start = || {
            let cl = open();
            let (kernel, buffer) = (cl.kernel(ADD, "add"), cl.zeros::<u32>(4));
            let done = cl.launch(kernel.set(&[&buffer, &1u32]), &[4], &[]);
            let is_software = cl.device_info::<u64>(CL_DEVICE_TYPE) == CL_DEVICE_TYPE_CPU;
            std::mem::forget((cl, kernel, buffer));
            (done, is_software)
        };
        let (done, is_software) = std::thread::spawn(start).join().unwrap();
        // SAFETY: the event is live.
        let status =
            unsafe { info!(cl_int, clGetEventInfo(done.raw(), CL_EVENT_COMMAND_EXECUTION_STATUS)) }.unwrap()[0];
        assert!(status == CL_COMPLETE || !is_software, "a software device was still compiling");
    });
    child.run(&[]);
}

/// Runs `round` ten times, and checks that the last eight take nothing more than the first two.
fn stays_flat(mut round: impl FnMut()) {
    round();
    round();
    let before = Usage::now().unwrap();
    (0..8).for_each(|_| round());
    let later = Usage::now().unwrap();
    // Up to 12 workers come and go with the load on the machine, and allocators keep some slack.
    let open_files = before.open_files + if cfg!(windows) { 12 } else { 0 };
    assert!(
        later.resident_kib < before.resident_kib + 16_384
            && later.open_files <= open_files
            && later.threads <= before.threads + 12,
        "{later:?} after {before:?}"
    );
}

#[test]
fn a_million_launches_leave_resources_flat() {
    require!(Usage::now().is_some(), "the use of resources is not known");
    in_child(UNCHECKED, || {
        let cl = open();
        let (queue, kernel, buffer) =
            (cl.new_queue(CL_QUEUE_PROFILING_ENABLE), cl.kernel(ADD, "add"), cl.zeros::<u32>(1));
        stays_flat(|| {
            for launch in 0..100_000 {
                let mut event = None;
                let wanted = (launch % 16 == 0).then_some(&mut event);
                queue.try_launch(kernel.set(&[&buffer, &1u32]), &[], &[1], &[], wanted).unwrap();
            }
            queue.finish();
        });
        assert_eq!(queue.read::<u32>(&buffer), [1_000_000]);
    });
}

#[test]
fn creating_and_releasing_objects_leaves_resources_flat() {
    require!(Usage::now().is_some(), "the use of resources is not known");
    in_child(UNCHECKED, || {
        let cl = open();
        let (program, total) = (cl.build(ADD, ""), cl.zeros::<u32>(4));
        stays_flat(|| {
            for _ in 0..10_000 {
                let (queue, kernel, buffer, gate) =
                    (cl.new_queue(0), program.kernel("add"), cl.zeros::<u32>(256), user_event(&cl));
                let _parts = (sub_buffer(&buffer, 0, 16), cl.source(ADD));
                let _image = Picture::new(CL_MEM_OBJECT_IMAGE2D, CL_R, CL_FLOAT, [4, 4, 1]).create(&cl, &[]);
                // SAFETY: each object is released once.
                unsafe {
                    let context = create!(clCreateContext(null(), 1, &cl.device, None, null_mut())).unwrap();
                    let sampler =
                        create!(clCreateSampler(context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST)).unwrap();
                    ok!(clReleaseContext(context));
                    ok!(clReleaseSampler(sampler));
                }
                queue.enqueue(kernel.set(&[&buffer, &1u32]), &[4], &[]);
                let counted = launch_after(&queue, &[&gate], kernel.set(&[&total, &1u32]), 4);
                set_status(&gate, CL_COMPLETE);
                counted.wait().unwrap();
            }
        });
        assert_eq!(cl.read::<u32>(&total), [100_000; 4]);
    });
}
