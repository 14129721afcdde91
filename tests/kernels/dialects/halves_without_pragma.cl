// With no -cl-std, halves need no pragma.
//! requires cl_khr_fp16
//! run test
//! inout half 1.5 2 -> half 3 120

kernel void test(global half *values)
{
    values[0] *= values[1];
    values[1] = __OPENCL_C_VERSION__;
}
