// Floats are added with compare-and-exchange through a cast, in local memory and then in global memory.
//! run test global=128 local=32
//! inout float 0.5 -> float 8128.5

#define ADD(space, target, amount)                                                             \
    for (uint old = 0, seen;                                                                   \
         (seen = atomic_cmpxchg((space uint *)target, old, as_uint(as_float(old) + amount))) != old;) \
        old = seen;

kernel void test(global float *total)
{
    local float partial;
    if (get_local_id(0) == 0)
        atomic_xchg(&partial, 0.0f);
    barrier(CLK_LOCAL_MEM_FENCE);
    ADD(local, &partial, get_global_id(0))
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        ADD(global, total, partial)
}
