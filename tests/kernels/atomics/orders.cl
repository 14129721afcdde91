// Each work-item hands a plain value on through a release and an acquire. The last group to finish sees all of them.
//! options -cl-std=CL3.0
//! requires __opencl_c_atomic_order_seq_cst
//! run test global=128 local=16
//! inout int 0 5 0 -> int 128 8133 8128
//! out int 0..128

kernel void test(global atomic_int *cells, global int *values)
{
    int id = get_global_id(0);
    values[id] = id;
    if (atomic_fetch_add_explicit(cells, 1, memory_order_acq_rel, memory_scope_device) != 127)
        return;
    int sum = 0;
    for (int i = 0; i < 128; i++)
        sum += values[i];
    atomic_store(cells + 1, atomic_load(cells + 1) + sum);
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_all_devices);
    atomic_store_explicit(cells + 2, sum, memory_order_release, memory_scope_all_devices);
}
