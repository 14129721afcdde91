// `as_type` between every pair of shapes of one size keeps the bytes in order.
//! run test
//! in uchar 0..32
//! out uchar 0..32 0..32 0..16 0..8 0..4 0..2 0xcd 0xcd

kernel void test(global const uint8 *in, global uchar *out)
{
    uint8 v = *in;
    *(global ulong4 *)out = as_ulong4(as_short16(v));
    *(global short16 *)(out + 32) = as_short16(as_float8(as_long4(v)));
    *(global uchar16 *)(out + 64) = as_uchar16(as_ulong2(v.lo));
    *(global uchar8 *)(out + 80) = as_uchar8(as_ushort4(as_long(v.s01)));
    *(global short2 *)(out + 88) = as_short2(as_char4(v.s0));
    *(global ushort *)(out + 92) = as_ushort(as_uchar4(v.s0).lo);
}
