// Clang's own builtins, which real kernels use.
//! run test
//! in uchar 1..9
//! value uint 0x00f0
//! out uint 0x05040302 0x07070707 4 24 4 0xf0000000 0xf0

kernel void test(global const uchar *in, uint x, global uint *out)
{
    uint word;
    __builtin_memcpy(&word, in + 1, 4);
    out[0] = word;
    __builtin_memset(&word, in[6], 4);
    out[1] = word;
    out[2] = __builtin_popcount(x);
    out[3] = __builtin_clz(x);
    out[4] = __builtin_ctz(x);
    out[5] = __builtin_bswap32(x);
    out[6] = __builtin_expect(x > 0, 1) ? x : 0;
}
