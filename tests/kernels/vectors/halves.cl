// Half-precision arithmetic, arguments and local storage.
//! requires cl_khr_fp16
//! run test global=2 local=2
//! inout half 1 2 3 4 0.5 -0.5 2048 0 -> half 1.75 0.25 3072 1 2.5 4 5.5 7
//! value half 1.5

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void test(global half4 *values, half scale)
{
    local half4 shared[2];
    size_t i = get_local_id(0);
    shared[i] = values[i] * scale + 1.0h;
    barrier(CLK_LOCAL_MEM_FENCE);
    values[i] = shared[1 - i];
}
