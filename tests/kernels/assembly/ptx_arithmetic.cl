// Chains of carries, within one statement and across several, wide products, guards and declared registers.
//! run arithmetic
//! out ulong 0x8000000300000011 0x1 0x800000030000002f 0xffffffff 0xffffffd5fffffe40 0x8000000300000018
//!     0x80000042fffffc60 0x2080000003 0x8000000300000025 0xfffffffffffffff1 0xffffffffffffffd3
//! value ulong 0xfffffffffffffff1
//! value ulong 0x8000000300000020

kernel void arithmetic(global ulong *out, ulong p, ulong q) {
    uint2 a = as_uint2(p), b = as_uint2(q);
    uint low, high, top;
    asm("add.cc.u32 %0, %3, %5;\n\taddc.cc.u32 %1, %4, %6;\n\taddc.u32 %2, 0, 0;"
        : "=r"(low), "=r"(high), "=r"(top) : "r"(a.x), "r"(a.y), "r"(b.x), "r"(b.y));
    out[0] = upsample(high, low);
    out[1] = top;

    asm volatile("sub.cc.u32 %0, %1, %2;" : "=r"(low) : "r"(b.x), "r"(a.x));
    asm volatile("subc.cc.u32 %0, %1, %2;" : "=r"(high) : "r"(b.y), "r"(a.y));
    asm volatile("subc.u32 %0, 0, 0;" : "=r"(top));
    out[2] = upsample(high, low);
    out[3] = top;

    asm("mad.lo.cc.u64 %0, %2, %3, %3; madc.hi.u64 %1, %2, %3, 0;" : "=&l"(out[4]), "=l" (out[5]) : "l"(p), "l"(q));
    ulong sum = 0;
    asm("mul.wide.u32 %0, %1, %2; mad.lo.u64 %0, %0, 2, %3;" : "+l"(sum) : "r"(a.x), "r"(b.x), "l"(q));
    out[6] = sum;
    asm("{ .reg .b32 x, y; mov.b64 {x, y}, %1; mov.b64 %0, { y, x }; }" : "=l"(out[7]) : "l"(q));

    ulong taken = q, skipped = p;
    asm("{.reg .pred %%p; setp.lt.s64 %%p, %0, 0; @%%p add.s64 %0, %0, 5; @!%%p sub.s64 %1, %1, 5;}"
        : "+l"(taken), "+l"(skipped));
    out[8] = taken;
    out[9] = skipped;
    asm("mul.wide.s32 %0, %1, 3;" : "=l"(out[10]) : "r"(a.x));
}
