// Every 32-bit atomic, contended, on global and on local memory.
//! run test global=64 local=64
//! inout int 0 0 0 0 0 0 -1 0 -1 0 5 -> int 2016 -2016 64 -64 -32 31 0 -1 0 -1 5
//! out int 2016 -2016 64 -64 -32 31 0 -1 0 -1 5

#define APPLY(space, p)                             \
    atomic_add(p, i);                               \
    atomic_sub(p + 1, i);                           \
    atomic_inc(p + 2);                              \
    atomic_dec(p + 3);                              \
    atomic_min(p + 4, i - 32);                      \
    atomic_max(p + 5, i - 32);                      \
    atomic_min((space uint *)p + 6, i - 32);        \
    atomic_max((space uint *)p + 7, i - 32);        \
    atomic_and(p + 8, ~(1u << i % 32));             \
    atomic_or(p + 9, 1u << i % 32);                 \
    atomic_xor(p + 10, 1u << i % 32);

kernel void test(global int *values, global int *from_local)
{
    local int shared[11];
    int i = get_local_id(0);
    if (i < 11)
        shared[i] = values[i];
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    APPLY(global, values)
    APPLY(local, shared)
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < 11)
        from_local[i] = shared[i];
}
