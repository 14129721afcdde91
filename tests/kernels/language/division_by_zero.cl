// A division by a constant zero gives an infinity of the right sign, or a NaN.
//! run test global=4
//! inout float 4 -4 0 inf -> float inf -inf nan inf
//! out float -inf inf nan -inf

kernel void test(global float *by_zero, global float *by_negative_zero)
{
    size_t i = get_global_id(0);
    by_negative_zero[i] = by_zero[i] / -0.0f;
    by_zero[i] /= 0;
}
