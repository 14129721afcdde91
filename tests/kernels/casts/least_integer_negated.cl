// A negation wraps before its result is widened. NVIDIA's compiler widened first, which made the least value positive.
//! run negate global=1
//! in uint 0x12340001 15 0x51316f3 0xdf939980 0x80000000
//! out long -32768 -32582 58 -32768 -2147483648

kernel void negate(global const uint *in, global long *out) {
    in += get_global_id(0);
    out[0] = (short)(0 - (in[0] << in[1]));
    out[1] = (long)(short)(0 - ((in[0] + 2) << in[1])) + 186;
    out[2] = (long)(char)(0 - in[2] * in[3]) + 186;
    out[3] = (short)(~((in[0] + 4) << in[1]) + 1);
    out[4] = (int)(in[4] * -1u);
}
