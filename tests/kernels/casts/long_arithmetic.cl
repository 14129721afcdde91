// 64-bit arithmetic carries between its halves, and shift counts wrap.
//! run test global=4
//! in ulong 0xffffffff 0x8000000000000001 0x123456789abcdef0 0x5
//! in ulong 0x1 0xffffffff00000003 0x1fedcba98 0x40
//! out ulong 0x100000000 0xfffffffe 0xffffffff 0xffffffff 0x0 0xffffffff 0x0 0xffffffff00000000 0x0 0x0 0x0
//!   0x7fffffff00000004 0x80000000fffffffe 0x7fffffff00000003 0x0 0x8000000000000001 0x80000001 0xffffffff7ffffffe
//!   0x400000000 0x20000000 0xffffffffe0000000 0x3 0x1234567a99999988 0x123456769be02458 0x69d0367ad05ebe80 0x91f5bcb
//!   0x11af8e068 0x91f5bcb 0x11af8e068 0x7800000000000000 0x24 0x24 0x0 0x45 0xffffffffffffffc5 0x140 0x0 0x5 0x0 0x5
//!   0x280000000 0x0 0x0 0x3

kernel void test(global const ulong *as, global const ulong *bs, global ulong *out)
{
    size_t i = get_global_id(0);
    ulong a = as[i], b = bs[i];
    ulong results[] = {a + b, a - b, a * b, a / b, a % b, (long)a / (long)b, (long)a % (long)b, a << (b + 31),
                       a >> (b + 31), (long)a >> (b + 31), (a < b) + 2 * ((long)a < (long)b)};
    for (int k = 0; k < 11; k++)
        out[i * 11 + k] = results[k];
}
