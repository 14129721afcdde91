// With no -cl-std, programs choose builtins by the device's version and not by the language's.
//! run test global=2 local=2
//! value uint 40
//! out uint 3 4

kernel void test(uint x, global uint *out)
{
    work_group_barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_linear_id()] = ctz(x) + get_local_linear_id();
}
