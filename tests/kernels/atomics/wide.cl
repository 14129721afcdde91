// 64-bit atomics carry between the halves, in global and local memory.
//! requires cl_khr_int64_base_atomics cl_khr_int64_extended_atomics
//! run test global=16 local=16
//! inout long 0 0 0 -> long 68719476720 -16492674416640 68719476720

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

kernel void test(global long *values)
{
    local long shared;
    long i = get_local_id(0);
    if (i == 0)
        shared = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atom_add(values, 0xffffffffL);
    atom_min(values + 1, -i * (1L << 40));
    atom_add(&shared, 0xffffffffL);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i == 0)
        values[2] = shared;
}
