//! Running out of memory and losing the device, both brought about on purpose.

use super::*;

#[test]
fn a_context_survives_running_out_of_memory() {
    let child = Child::of(|| {
        let cl = open();
        let (kernel, kept) = (cl.kernel(ADD, "add"), cl.buffer(&counting(64)));
        // SAFETY: there is no host pointer.
        let allocate = || unsafe { buffer_with(&cl, 0, 24 << 20, null_mut()) };
        let hoard = [allocate().unwrap(), allocate().unwrap()];
        assert_eq!(allocate().unwrap_err(), CL_MEM_OBJECT_ALLOCATION_FAILURE);
        let image = Picture::new(CL_MEM_OBJECT_IMAGE2D, CL_RGBA, CL_FLOAT, [2048, 2048, 1]).try_create(&cl, 0, &[]);
        assert_eq!(image.unwrap_err(), CL_MEM_OBJECT_ALLOCATION_FAILURE);

        // Memory that is released while commands use it is available to the very next allocation.
        for buffer in hoard {
            cl.enqueue(kernel.set(&[&buffer, &1u32]), &[6 << 20], &[]);
        }
        let _again = [allocate().unwrap(), allocate().unwrap()];
        cl.run(kernel.set(&[&kept, &1u32]), &[64], &[]);
        assert_eq!(cl.read::<u32>(&kept), (1..65).collect::<Vec<_>>());
    });
    child.run(&[("CLVK_MEMORY_LIMIT", "64")]);
    child.run(&[("CLVK_MEMORY_LIMIT", "64"), STAGED[0]]);
}

#[test]
fn a_lost_device_fails_pending_events_and_hangs_no_wait() {
    let output = in_child(&[("CLVK_LOSE_DEVICE", "3")], || {
        let cl = open();
        let (kernel, buffer, gate, other) =
            (cl.kernel(ADD, "add"), cl.zeros::<u32>(4), user_event(&cl), cl.new_queue(0));
        let earlier = cl.launch(kernel.set(&[&buffer, &1u32]), &[4], &[]);
        earlier.wait().unwrap();
        let pending = [0, 1, 2, 3].map(|_| launch_after(&cl, &[&gate], &kernel, 4));
        let across = launch_after(&other, &[&pending[3]], &kernel, 4);
        std::thread::scope(|scope| {
            let waiter = scope.spawn(|| across.wait());
            set_status(&gate, CL_COMPLETE);
            assert_eq!(waiter.join().unwrap().unwrap_err(), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        });
        assert!(pending[1..].iter().all(|event| event.wait().is_err() && event.status() < 0));
        assert_eq!(earlier.status(), CL_COMPLETE);
        assert_eq!(cl.try_launch(&kernel, &[], &[4], &[], None).unwrap_err(), CL_OUT_OF_RESOURCES);
        // SAFETY: the queue is live.
        assert_eq!(unsafe { cl!(clFinish(cl.queue())) }, CL_OUT_OF_RESOURCES);
    });
    assert!(output.stderr.contains("the device was lost"), "{}", output.stderr);
}

#[cfg(target_os = "linux")]
#[test]
fn a_context_survives_running_out_of_address_space() {
    in_child(UNCHECKED, || {
        let cl = open();
        require!(cl.device_info::<u64>(CL_DEVICE_TYPE) == CL_DEVICE_TYPE_CPU, "device memory takes no address space");
        require!(Usage::now().is_some(), "an emulator ignores limits on the address space");
        let kept = cl.zeros::<u32>(1);
        cl.run(cl.kernel(ADD, "add").set(&[&kept, &1u32]), &[1], &[]);
        let pages: libc::rlim_t =
            std::fs::read_to_string("/proc/self/statm").unwrap().split(' ').next().unwrap().parse().unwrap();
        // SAFETY: the limit is this process's own, and there is no host pointer.
        let allocate = unsafe {
            let bytes = pages * libc::sysconf(libc::_SC_PAGESIZE) as libc::rlim_t + (700 << 20);
            libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: bytes, rlim_max: bytes });
            |size| buffer_with(&cl, 0, size, null_mut())
        };
        let mut hoard = Vec::new();
        for size in [100 << 20, 5 << 20] {
            let refusal = loop {
                match allocate(size) {
                    Ok(buffer) => hoard.push(buffer),
                    Err(code) => break code,
                }
                cl.write(&hoard[hoard.len() - 1], size - 4, &[7u32]);
                assert!(hoard.len() < 150, "the limit has no effect");
            };
            assert_eq!(refusal, CL_MEM_OBJECT_ALLOCATION_FAILURE);
        }
        cl.run(cl.kernel("kernel void new(global uint *p) { *p *= 5; }", "new").set(&[&kept]), &[1], &[]);
        assert_eq!(cl.read::<u32>(&kept), [5]);
        hoard.clear();
        allocate(100 << 20).unwrap();
    });
}
