// The atom_* functions of OpenCL 1.0's extensions, contended, on global and on local memory.
//! run test global=8 local=8
//! inout int 0 0 0 0 0 0 -1 0 0 5 0 0*11
//!   -> int 28 -28 8 -8 -3 4 -256 255 257 9 7 28 -28 8 -8 -3 4 -256 255 257 9 7

#pragma OPENCL EXTENSION cl_khr_global_int32_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_global_int32_extended_atomics : enable
#pragma OPENCL EXTENSION cl_khr_local_int32_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_local_int32_extended_atomics : enable

#define ALL(p)                          \
    atom_add(p, i);                     \
    atom_sub(p + 1, i);                 \
    atom_inc(p + 2);                    \
    atom_dec(p + 3);                    \
    atom_min(p + 4, i - 3);             \
    atom_max(p + 5, i - 3);             \
    atom_and(p + 6, ~(1 << i));         \
    atom_or(p + 7, 1 << i);             \
    atom_xor(p + 8, 3 << i);            \
    atom_cmpxchg(p + 9, 5, 9);          \
    atom_xchg(p + 10, 7);

kernel void test(global int *values)
{
    local int shared[11];
    int i = get_local_id(0);
    if (i == 0)
        for (int j = 0; j < 11; j++) shared[j] = values[j];
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    ALL(values)
    ALL(shared)
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i == 0)
        for (int j = 0; j < 11; j++) values[11 + j] = shared[j];
}
