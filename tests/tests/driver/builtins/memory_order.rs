//! Orders between work-items that no barrier enforces: sequentially consistent fences, and sub-groups in lockstep.

use tests::sys::*;
use tests::{Local, require};

/// Two work-groups each store, fence, and load what the other stored. At least one must see the other's store.
const STORE_BUFFERING: &str = "
#define RELAXED memory_order_relaxed, memory_scope_device

kernel void k(global atomic_int *flags, global atomic_int *rounds, global int *seen, int first) {
    int me = get_group_id(0), other = 1 - me;
    for (int round = first; round < first + 250; round++) {
        // Give the other group a moment to reach this round.
        atomic_store_explicit(rounds + 32 * me, round + 1, RELAXED);
        for (int i = 0; i < 200 && atomic_load_explicit(rounds + 32 * other, RELAXED) <= round; i++) {}
        atomic_store_explicit(flags + 64 * round + 32 * me, 1, RELAXED);
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_device);
        seen[2 * round + me] = atomic_load_explicit(flags + 64 * round + 32 * other, RELAXED);
    }
}";

#[test]
fn a_sequentially_consistent_fence_orders_a_store_before_a_load() {
    const ROUNDS: usize = 100_000;
    let cl = tests::open();
    require!(cl.has("__opencl_c_atomic_order_seq_cst"), "no sequentially consistent atomics");
    let kernel = cl.build(STORE_BUFFERING, "-cl-std=CL3.0").kernel("k");
    let (flags, rounds, seen) = (cl.zeros::<i32>(64 * ROUNDS), cl.zeros::<i32>(64), cl.zeros::<i32>(2 * ROUNDS));
    for first in (0..ROUNDS as i32).step_by(250) {
        cl.enqueue(kernel.set(&[&flags, &rounds, &seen, &first]), &[2], &[1]);
    }
    assert_eq!(cl.read::<[i32; 2]>(&seen).iter().filter(|&&pair| pair == [0, 0]).count(), 0);
}

/// Three ways in which programs end a reduction or a scan without barriers.
const LOCKSTEP: &str = "
kernel void k(global int *out, volatile local int *part) {
    int id = get_local_id(0), value = get_global_id(0) * get_global_id(0);
    out += 3 * get_group_id(0);

    part[id] = value;
    for (int step = WIDTH / 2; step > 0; step /= 2)
        if (id < step) part[id] += part[id + step];
    if (id == 0) out[0] = part[0];
    barrier(CLK_LOCAL_MEM_FENCE);

    part[id] = value;
    if (id < WIDTH / 2) {
        #pragma unroll
        for (int step = WIDTH / 2; step > 0; step /= 2) part[id] += part[id + step];
    }
    if (id == 0) out[1] = part[0];
    barrier(CLK_LOCAL_MEM_FENCE);

    part[id] = value;
    for (int step = 1; step < get_local_size(0) + out[2]; step *= 2)
        if (id >= step) part[id] += part[id - step];
    if (id == 0) out[2] = part[WIDTH - 1];
}";

#[test]
fn volatile_local_memory_keeps_a_sub_group_in_step() {
    let cl = tests::open();
    let width = cl.device_info::<usize>(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
    let (kernel, out) = (cl.build(LOCKSTEP, &format!("-DWIDTH={width}")).kernel("k"), cl.zeros::<i32>(3 * 16));
    cl.run(kernel.set(&[&out, &Local(4 * width)]), &[16 * width], &[width]);
    let sum = |group: usize| (group * width..(group + 1) * width).map(|id| (id * id) as i32).sum::<i32>();
    assert_eq!(cl.read::<[i32; 3]>(&out), (0..16).map(|group| [sum(group); 3]).collect::<Vec<_>>());
}
