//! Queues that run side by side: their order where they meet, memory that passes from one to another, and what one may
//! not make another wait for.

use super::*;

/// Slow enough that the host is far ahead of the device.
const SLOW_FILL: &str = "
kernel void slow_fill(global uint *p, uint value) {
    uint x = get_global_id(0) == 0 ? value : 0;
    for (int i = 0; x && i < 30000; i++) x = x * x + p[1] | 1;
    p[get_global_id(0)] = x == 2 ? 0 : value;
}";

#[test]
fn released_memory_is_reused_only_after_its_old_commands() {
    const WORDS: usize = 1 << 16;
    on_both_routes(|cl| {
        let (slow, add) = (cl.kernel(SLOW_FILL, "slow_fill"), cl.kernel(ADD, "add"));
        let queues = [cl.new_queue(0), cl.new_queue(0)];
        // SAFETY: there is no host pointer.
        let fresh = || unsafe { buffer_with(cl, 0, WORDS * 4, null_mut()) }.unwrap();
        for round in 1..8u32 {
            (0..4).for_each(|_| queues[0].enqueue(slow.set(&[&fresh(), &0xDEADu32]), &[WORDS], &[64]));
            let reused = fresh();
            queues[1].write(&reused, 0, &[round; WORDS]);
            queues[1].enqueue(add.set(&[&reused, &1u32]), &[WORDS], &[]);
            queues[0].finish();
            assert!(queues[1].read::<u32>(&reused).iter().all(|&word| word == round + 1), "round {round}");
        }
    });
}

#[test]
fn a_chain_of_temporary_buffers_needs_the_memory_of_only_a_few() {
    in_child(&[("CLVK_MEMORY_LIMIT", "48"), STAGED[0]], || {
        const WORDS: usize = 2 << 20;
        let cl = open();
        let next = cl.kernel("kernel void next(global uint *to, global uint *from) { *to = *from + 1; }", "next");
        let mut value = cl.zeros::<u32>(WORDS);
        for _ in 0..200 {
            // SAFETY: there is no host pointer.
            let result = unsafe { buffer_with(&cl, 0, WORDS * 4, null_mut()) }.unwrap();
            cl.enqueue(next.set(&[&result, &value]), &[1], &[]);
            value = result;
        }
        assert_eq!(cl.read::<u32>(&value)[0], 200);
    });
}

#[test]
fn unused_memory_goes_back_to_the_system() {
    in_child(UNCHECKED, || {
        let cl = open();
        require!(cl.device_info::<u64>(CL_DEVICE_TYPE) == CL_DEVICE_TYPE_CPU, "device memory is not the process's");
        require!(Usage::now().is_some(), "the use of memory is not known");
        let resident = || Usage::now().unwrap().resident_kib;
        let buffer = cl.zeros::<u8>(100 << 20);
        let with_buffer = resident();
        drop(buffer);
        eventually(|| resident() < with_buffer - (90 << 10));
    });
}

#[test]
fn large_pinned_copies_keep_their_place_among_kernels() {
    const WORDS: usize = 2 << 20;
    on_both_routes(|cl| {
        let (add, buffer, other) = (cl.kernel(ADD, "add"), cl.zeros::<u32>(WORDS), cl.new_queue(0));
        // SAFETY: there is no host pointer.
        let pinned = unsafe { buffer_with(cl, CL_MEM_ALLOC_HOST_PTR, WORDS * 4, null_mut()) }.unwrap();
        with_map(cl, &pinned, CL_MAP_READ | CL_MAP_WRITE, 0, WORDS * 4, |bytes| {
            bytes.fill(0);
            let host = bytes.as_mut_ptr().cast();
            for _ in 0..5 {
                // SAFETY: the mapping outlives the commands, which the blocking read ends.
                unsafe {
                    enqueue!(clEnqueueWriteBuffer(cl.queue(), buffer.raw(), CL_FALSE, 0, WORDS * 4, host)).unwrap();
                    let first = launch_after(cl, &[], add.set(&[&buffer, &1u32]), WORDS);
                    launch_after(&other, &[&first], add.set(&[&buffer, &2u32]), WORDS);
                    enqueue!(clEnqueueReadBuffer(other.raw(), buffer.raw(), CL_TRUE, 0, WORDS * 4, host)).unwrap();
                }
            }
            assert!(bytemuck::cast_slice::<_, u32>(bytes).iter().all(|&word| word == 15));
        });
    });
}

/// The first context's kernel runs until the host lets it end, so a call that waited for it would never return.
#[test]
fn no_call_waits_for_another_contexts_work() {
    in_child(UNCHECKED, || {
        let (busy, other) = (open(), open());
        require!(
            busy.device_info::<u64>(CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0,
            "it has no fine-grained SVM"
        );
        // A GPU need not see the host's store while it runs, so there the loop also ends by itself, after some seconds.
        let is_gpu = busy.device_info::<u64>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU != 0;
        let source =
            "kernel void spin(volatile global uint *flag, uint rounds) { while (rounds-- && !atomic_or(flag, 0)); }";
        let (spin, own, add) = (busy.kernel(source, "spin"), busy.kernel(ADD, "add"), other.kernel(ADD, "add"));
        let (backlog, counts) = (busy.zeros::<u32>(1), other.zeros::<u32>(4));
        other.run(add.set(&[&counts, &1u32]), &[4], &[]);
        // SAFETY: the flag is fine-grained memory of one word, which both sides reach atomically.
        let flag = unsafe {
            let flag = cl!(clSVMAlloc(busy.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 4, 0));
            flag.cast::<u32>().write_volatile(0);
            ok!(clSetKernelArgSVMPointer(spin.raw(), 0, flag));
            std::sync::atomic::AtomicU32::from_ptr(flag.cast())
        };
        spin.try_set(1, &if is_gpu { 1 << 24 } else { u32::MAX }).unwrap();
        let spinning = busy.launch(&spin, &[1], &[1]);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                for _ in 0..600 {
                    busy.enqueue(own.set(&[&backlog, &1u32]), &[1], &[]);
                    // SAFETY: the queue is live.
                    unsafe { ok!(clFlush(busy.queue())) };
                }
            });
            std::thread::sleep(Duration::from_millis(200));
            drop((
                Picture::new(CL_MEM_OBJECT_IMAGE2D, CL_RGBA, CL_FLOAT, [4, 4, 1]).create(&other, &[]),
                other.buffer(&counting(9)),
            ));
            (0..20).for_each(|_| other.enqueue(&add, &[4], &[]));
            assert!(!is_gpu || spinning.status() > CL_COMPLETE, "the calls waited for the kernel");
            flag.store(1, std::sync::atomic::Ordering::SeqCst);
        });
        assert_eq!(other.read::<u32>(&counts), [21; 4]);
        // A driver that ends long loops has failed the kernel, and all after it.
        if spinning.wait().is_ok() {
            assert_eq!(busy.read::<u32>(&backlog), [600]);
        }
    });
}

#[test]
fn many_held_queues_share_a_few_threads() {
    in_child(UNCHECKED, || {
        let (cl, count) = (open(), 1500);
        let (gate, buffer) = (user_event(&cl), cl.zeros::<u32>(count));
        let hold = |index: usize| {
            let queue = cl.new_queue(0);
            // SAFETY: the handles are live, and the pattern is copied.
            unsafe {
                after!(
                    [&gate],
                    clEnqueueFillBuffer(queue.raw(), buffer.raw(), (&raw const index).cast(), 4, index * 4, 4)
                )
            }
        };
        let events: Vec<_> = (0..count).map(hold).collect();
        let threads = || Usage::now().map_or(0, |usage| usage.threads);
        let before = threads();
        set_status(&gate, CL_COMPLETE);
        events.iter().for_each(|event| event.wait().unwrap());
        assert!(threads() < before + count / 10, "{} threads after {before}", threads());
        assert_eq!(cl.read::<u32>(&buffer), counting(count));
    });
}
