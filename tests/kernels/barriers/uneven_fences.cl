// Work-items pass different numbers of fences, ordered atomics and volatile accesses on their way to a barrier, or to
// the kernel's end. Lavapipe 22 takes each of those for a barrier.
//! options -cl-std=CL3.0
//! run atomics global=24 local=24
//! inout int 0 -> int 300
//! run fences global=5,4 local=5,4
//! inout int 0 -> int 20
//! run no_barrier global=24 local=24
//! inout int 0 -> int 300
//! run volatile_loads global=24 local=24
//! in int 1*24
//! out int 0..24
//! run volatile_stores global=24 local=24
//! out int 0..24

kernel void atomics(global int *result)
{
    local atomic_int sum;
    int i = get_local_id(0);
    if (i == 0)
        atomic_init(&sum, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int round = 0; round <= i; round++)
        atomic_fetch_add(&sum, 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i == 0)
        *result = atomic_load_explicit(&sum, memory_order_relaxed);
}

kernel void fences(global int *result)
{
    local int arrived[20];
    int i = get_local_linear_id();
    arrived[i] = 0;
    for (int round = 0; round < i; round++)
        mem_fence(CLK_LOCAL_MEM_FENCE);
    arrived[i] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i == 0)
        for (int other = 0; other < 20; other++)
            *result += arrived[other];
}

kernel void no_barrier(global atomic_int *result)
{
    for (int round = 0; round <= get_local_id(0); round++)
        atomic_fetch_add(result, 1);
}

kernel void volatile_loads(volatile global int *ones, global int *counts)
{
    int count = 0;
    for (int round = 0; round < get_local_id(0); round++)
        count += ones[round];
    counts[get_local_id(0)] = count;
}

kernel void volatile_stores(volatile global int *last)
{
    for (int round = 0; round <= get_local_id(0); round++)
        last[get_local_id(0)] = round;
}
