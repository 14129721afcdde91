// A double is taken apart and put together through a union.
//! requires cl_khr_fp64
//! run test global=2
//! inout double 1.5 -10 -> double 12 -80
//! out int 0 3

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

kernel void test(global double *values, global int *exponents)
{
    size_t i = get_global_id(0);
    union { double real; uint words[2]; ushort shorts[4]; } bits = {values[i]};
    exponents[i] = (bits.shorts[3] >> 4 & 0x7ff) - 1023;
    bits.words[1] += 3 << 20;
    values[i] = bits.real;
}
