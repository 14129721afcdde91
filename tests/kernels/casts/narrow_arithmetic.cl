// Narrow integers wrap, extend and divide as C says.
//! run test global=4
//! in char -128 -7 100 127
//! in char 3 -2 100 -128
//! out long -125 128 -42 -2 42 -48 65408 4294967168 1 -1099511627776 -9 14 3 -1 0 -451 65529 4294967289 0
//!   -60129542145 -56 16 1 0 1 -1755 100 100 0 858993459200 -1 128 0 127 0 -17 127 127 0 1090921693183

kernel void test(global const char *as, global const char *bs, global long *out)
{
    size_t i = get_global_id(0);
    char a = as[i], b = bs[i];
    out += i * 10;
    *out++ = (char)(a + b);
    *out++ = (uchar)(a * b);
    *out++ = a / b;
    *out++ = a % b;
    *out++ = (uchar)a / (uchar)b;
    *out++ = (short)(a * 515) >> 3;
    *out++ = (ushort)a;
    *out++ = (uint)a;
    *out++ = (uchar)a > (uchar)b;
    *out++ = (a * 0x10000000000 + b) >> 7;
}
