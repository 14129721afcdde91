// The product of these divisors is out of range, so the divisions may not be merged.
//! run divide global=1
//! in float 1e38 1e12
//! out int 1 1 1

kernel void divide(global const float *in, global int *is_right) {
    is_right[0] = fabs(in[0] / 1e30f / 1e30f - 1e-22f) < 1e-27f;
    is_right[1] = fabs(in[0] * 1e-30f / 1e30f - 1e-22f) < 1e-27f;
    is_right[2] = fabs(in[0] / in[1] / in[1] / in[1] / in[1] / in[1] - 1e-22f) < 1e-27f;
}
