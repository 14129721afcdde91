// A union is a kernel's argument, a function's argument and its result.
//! run test
//! value uint 0x11223344 0x55667788
//! out uint 0x55667788 0x44223311 0x11223344

typedef union { ulong wide; uint halves[2]; uchar bytes[8]; } Any;

static Any shuffled(Any any)
{
    uchar first = any.bytes[0];
    any.bytes[0] = any.bytes[3];
    any.bytes[3] = first;
    any.wide = any.wide << 32 | any.wide >> 32;
    return any;
}

kernel void test(Any any, global uint *out)
{
    *(global Any *)out = shuffled(any);
    out[2] = any.halves[0];
}
