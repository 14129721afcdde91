// Clang folds these into constant expressions, which some versions leave as casts between scalars and vectors.
//! run test
//! value uint 2
//! out uint 12 11 0x04030201 0x3f800000 0x89ab 0x00020001 3 7 2

constant float TWO = as_float(0x40000000);

kernel void test(uint n, global uint *out)
{
    out[0] = as_uchar4(0x0a0b0c0du).y;
    uchar4 bytes = as_uchar4(0x0a0b0c0du);
    out[1] = ((uchar *)&bytes)[n];
    out[2] = as_uint((uchar4)(1, 2, 3, 4));
    out[3] = as_uint2((float2)(0, 1)).y;
    out[4] = as_ushort4(0x0123456789abcdefUL).y;
    out[5] = as_uint2((short4)(1, 2, 3, 4)).x;
    out[6] = as_int3((int4)(1, 2, 3, 4)).z;
    out[7] = (as_uchar8(0x0807060504030201UL) + (uchar)n).s4;
    out[8] = TWO;
}
