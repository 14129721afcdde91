// OpenCL C 3.0's atomics, with the orders and scope that every device has.
//! options -cl-std=CL3.0
//! run test global=32 local=32
//! inout int 0 1 0 -> int 496 33 1

kernel void test(global atomic_int *values)
{
    local atomic_uint winners;
    const memory_order order = memory_order_relaxed;
    const memory_scope scope = memory_scope_work_group;
    if (get_local_id(0) == 0)
        atomic_init(&winners, 0);
    work_group_barrier(CLK_LOCAL_MEM_FENCE);
    atomic_fetch_add_explicit(values, (int)get_local_id(0), order, scope);
    int seen = atomic_load_explicit(values + 1, order, scope);
    while (!atomic_compare_exchange_weak_explicit(values + 1, &seen, seen + 1, order, order, scope)) {
    }
    if (atomic_exchange_explicit(&winners, 1, order, scope) == 0)
        atomic_fetch_add_explicit(values + 2, 1, order, scope);
}
