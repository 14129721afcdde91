// Infinities, NaNs and signed zeros are not simplified away.
//! run test
//! in float inf nan -0 16777216
//! out float nan nan 0 -0 0 1 0 0

#pragma OPENCL FP_CONTRACT OFF

kernel void test(global const float *in, global float *out)
{
    float infinite = in[0], not_a_number = in[1], zero = in[2], large = in[3];
    out[0] = infinite * 0.0f;
    out[1] = infinite - infinite;
    out[2] = zero + 0.0f;
    out[3] = zero * 1.0f;
    out[4] = -zero;
    out[5] = not_a_number != not_a_number;
    out[6] = !(not_a_number < 1.0f) == (not_a_number >= 1.0f);
    out[7] = (large + 1.0f) - large;
}
