// Arrays of scalars are accessed as vectors, and vectors as scalars, in three address spaces.
//! run test
//! in float 0..16
//! value int 1
//! out float 4 5 6 7 14 15 -1 5 8 9 10 11 12 13 14 15

kernel void test(global const float *in, int one, global float *out)
{
    local float4 shared[4];
    float16 all = *(global const float16 *)in;
    *(local float16 *)shared = all;
    ((global float4 *)out)[0] = ((float4 *)&all)[one];
    ((global float2 *)out)[2] = ((local float2 *)shared)[6 + one];
    ((float *)&all)[3 + one] = -1;
    ((global float2 *)out)[3] = all.s45;
    ((global float8 *)out)[one] = ((local float8 *)shared)[one];
}
