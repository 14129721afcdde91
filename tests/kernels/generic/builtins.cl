// Builtins take generic pointers whose address space is chosen at run time.
//! options -cl-std=CL3.0
//! requires __opencl_c_generic_address_space
//! run test global=2 local=2
//! inout float 0 0 0 -> float 2 0.25 2
//! inout int 5 -> int 6
//! out float 2.25 5 3.25 9

kernel void test(global float *floats, global atomic_int *counter, global float2 *out)
{
    local float shared[3];
    local atomic_int shared_counter;
    int i = get_global_id(0);
    if (i)
        atomic_init(&shared_counter, 9);
    float *p = i ? (float *)shared : (float *)floats;
    atomic_int *count = i ? (atomic_int *)&shared_counter : (atomic_int *)counter;
    float fraction = fract(2.25f + i, p);
    vstore2((float2)(fraction, *p), 0, p + 1);
    float2 parts = vload2(0, p + 1);
    out[i] = (float2)(parts.x + parts.y, atomic_fetch_add_explicit(count, 1, memory_order_relaxed, memory_scope_work_group));
}
