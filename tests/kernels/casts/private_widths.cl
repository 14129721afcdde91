// A private array of words is reached as bytes, shorts, longs and floats at run-time indices.
//! run test global=4
//! in uchar 0..16
//! out ulong 0x706050403020180 0xf0e0d0c0b0a1234 0x80 0x3020180 0x706050480020100 0xf0e0d0c12340908 0x5 0x7060504
//!   0x780050403020100 0xf0e12340b0a0908 0xa 0xb0a0908 0x706050403020100 0x12340d0c0b0a8008 0x12 0x12340d0c

typedef ushort __attribute__((may_alias)) any_ushort;

kernel void test(global const uint *in, global ulong *out)
{
    size_t i = get_global_id(0);
    uint words[4] __attribute__((aligned(8))) = {in[0], in[1], in[2], in[3]};
    ((uchar *)words)[i * 3] = 0x80;
    ((any_ushort *)words)[4 + i] = 0x1234;
    out[i * 4] = ((ulong *)words)[0];
    out[i * 4 + 1] = ((ulong *)words)[1];
    out[i * 4 + 2] = ((uchar *)words)[i * 5];
    out[i * 4 + 3] = as_uint(((float *)words)[i]);
}
