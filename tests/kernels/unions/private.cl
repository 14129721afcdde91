// A private union is written as one member and read as the others.
//! run test
//! value float -1.5
//! value int 3
//! out ulong 0xbfc00000 0xbf 0x00420000bfc00000 0xbfc0 0x42

typedef union { float f; uint u; uchar bytes[8]; ulong wide; ushort4 shorts; struct { int low; char tag[4]; } parts; } Any;

kernel void test(float x, int three, global ulong *out)
{
    Any any = {.wide = 0};
    any.f = x;
    out[0] = any.u;
    out[1] = any.bytes[three];
    any.parts.tag[three - 1] = 0x42;
    out[2] = any.wide;
    out[3] = any.shorts.y;
    out[4] = any.shorts.w;
}
