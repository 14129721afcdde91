//! What array libraries and streaming programs do: temporary buffers, several queues, and copies beside kernels.

use std::ptr::{null, null_mut};

use tests::sys::*;
use tests::{Cl, Mem, Queue, create, ok};

use crate::worker::{Bench, seconds};

const SOURCE: &str = "
kernel void stamp(global uint *scratch, global uint *count) { *scratch = *count; *count = *scratch + 1; }
kernel void spin(global uint *v, uint rounds) {
    uint x = v[get_global_id(0)];
    for (uint i = 0; i < rounds; i++) x = x * x + i;
    v[get_global_id(0)] = x;
}";

fn spun(start: u32, rounds: usize, launches: usize) -> u32 {
    let once = |x: u32, _| (0..rounds as u32).fold(x, |x, i| x.wrapping_mul(x).wrapping_add(i));
    (0..launches).fold(start, once)
}

fn empty_buffer(cl: &Cl, flags: cl_mem_flags, bytes: usize) -> Mem {
    // SAFETY: there is no host pointer, and the new reference is ours.
    unsafe { Mem::from_raw(create!(clCreateBuffer(cl.context, flags, bytes, null_mut())).expect("clCreateBuffer")) }
}

fn flush(queue: &Queue) {
    // SAFETY: the queue is live.
    unsafe { ok!(clFlush(queue.raw())) }
}

/// Creates a buffer, launches a kernel on it and releases it, with one wait for every 20.
pub fn temporary<const KIB: usize>(bench: &Bench) {
    const BUFFERS: u32 = 20;
    let cl = bench.cl;
    if KIB << 10 > bench.size(64 << 20, usize::MAX) {
        return bench.skip("the size is for a GPU");
    }
    let (stamp, count, mut total) = (cl.kernel(SOURCE, "stamp"), cl.zeros::<u32>(1), 0);
    bench.time(|| {
        total += BUFFERS;
        let whole = seconds(|| {
            (0..BUFFERS).for_each(|_| cl.enqueue(stamp.set(&[&empty_buffer(cl, 0, KIB << 10), &count]), &[1], &[1]));
            cl.finish();
        });
        whole / f64::from(BUFFERS)
    });
    assert_eq!(cl.read::<u32>(&count), [total]);
}

/// Four small kernels on each of eight queues.
pub fn eight_queues(bench: &Bench) {
    let (cl, rounds) = (bench.cl, bench.size(500, 100_000));
    let spin = cl.kernel(SOURCE, "spin");
    let lanes: Vec<_> = (0..8u32).map(|lane| (cl.new_queue(0), cl.buffer(&[lane; 1024]))).collect();
    let mut launches = 0;
    bench.time(|| {
        launches += 4;
        seconds(|| {
            for (queue, values) in (0..4).flat_map(|_| &lanes) {
                queue.enqueue(spin.set(&[values, &(rounds as u32)]), &[1024], &[128]);
                flush(queue);
            }
            lanes.iter().for_each(|(queue, _)| queue.finish());
        })
    });
    for (lane, (queue, values)) in lanes.iter().enumerate() {
        assert_eq!(queue.read::<u32>(values), [spun(lane as u32, rounds, launches); 1024]);
    }
}

/// An upload from pinned memory on one queue, while another runs a kernel that takes about as long.
pub fn upload_beside_kernel(bench: &Bench) {
    let (cl, words, rounds) = (bench.cl, bench.size(1 << 20, 1 << 26), bench.size(20, 1000));
    let (spin, copier, bytes) = (cl.kernel(SOURCE, "spin"), cl.new_queue(0), words * 4);
    let (values, target, pinned) =
        (cl.zeros::<u32>(words), cl.zeros::<u32>(words), empty_buffer(cl, CL_MEM_ALLOC_HOST_PTR, bytes));
    let mut launches = 0;
    // SAFETY: the mapping is as large as the target, and lasts until every copy from it has finished.
    unsafe {
        let (queue, none) = (copier.raw(), null_mut());
        let host = create!(clEnqueueMapBuffer(queue, pinned.raw(), CL_TRUE, CL_MAP_WRITE, 0, bytes, 0, null(), none));
        let host = host.expect("clEnqueueMapBuffer");
        std::slice::from_raw_parts_mut(host.cast::<u32>(), words)
            .iter_mut()
            .zip(0..)
            .for_each(|(word, index)| *word = index);
        bench.time(|| {
            launches += 1;
            seconds(|| {
                cl.enqueue(spin.set(&[&values, &(rounds as u32)]), &[words], &[256]);
                flush(cl);
                ok!(clEnqueueWriteBuffer(queue, target.raw(), CL_FALSE, 0, bytes, host, 0, null(), none));
                copier.finish();
                cl.finish();
            })
        });
        ok!(clEnqueueUnmapMemObject(queue, pinned.raw(), host, 0, null(), none));
    }
    let expected = spun(0, rounds, launches);
    assert!(cl.read::<u32>(&values).into_iter().all(|word| word == expected));
    assert!(copier.read::<u32>(&target).into_iter().eq(0..words as u32));
}
