// Bitwise operations whose result is chosen against one of their own operands. With AVX-512, LLVM 15 and 19 confuse them.
//! run signs global=4
//! inout float 1 -2 0.125 -0.125 -> float 1.25 -3.5 0.125 -0.125
//! run bits global=4
//! inout float 1 -2 0.125 -0.125 -> float 1.25 -3.5 0.125 -0.125

kernel void signs(global float *values) {
    float x = values[get_global_id(0)], magnitude = x * x * 0.75f + 0.5f;
    values[get_global_id(0)] = fabs(x) < 0.25f ? x : copysign(magnitude, x);
}

kernel void bits(global float *values) {
    float x = values[get_global_id(0)], magnitude = x * x * 0.75f + 0.5f;
    values[get_global_id(0)] = fabs(x) < 0.25f ? x : as_float(bitselect(as_uint(magnitude), as_uint(x), 1u << 31));
}
