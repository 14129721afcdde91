// An unsigned 32-bit index wraps before it is widened.
//! run test global=2
//! in int 10 11 12 13
//! value uint 0xffffffff
//! out int 11 10 12 12

kernel void test(global const int *in, uint most, global int2 *out)
{
    uint i = get_global_id(0);
    out[i] = (int2)(in[most + (i + 2)], in[(0x80000000 + i) * 2]);
}
