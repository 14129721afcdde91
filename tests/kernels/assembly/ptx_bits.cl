// PTX's operations on bits, with counts at and past the width of a word.
//! run bits
//! out uint 0x8e2c76ab 0x892b45ef 0x56789abc 0xf1234567 0x6789abcd 0x12345678 0x45cd67ef 0xfff10089 0xcde 0xffffff9a
//!     0xfffffff8 0x0 0xf123ef67 0xffffffef 0x89abcdef 0x0 0xffffffff 0x14 0x4 0xffff6fcb
//! value uint 0x89abcdef
//! value uint 0xf1234567
//! value uint 0xf0f33cc

#define PTX(text) asm(text : "=r"(*out++) : "r"(a), "r"(b), "r"(c))

uint table(uint a, uint b, uint c, uint entries) {
    uint r;
    asm("lop3.b32 %0, %1, %2, %3, %4;" : "=r"(r) : "r"(a), "r"(b), "r"(c), "i"(entries));
    return r;
}

kernel void bits(global uint *out, uint a, uint b, uint c) {
    PTX("lop3.b32 %0, %1, %2, %3, 0x6A;");
    *out++ = table(a, b, c, 0xE8);
    PTX("shf.r.wrap.b32 %0, %1, %2, 44;");
    PTX("shf.r.clamp.b32 %0, %1, %2, 44;");
    PTX("shf.r.clamp.b32 %0, %1, %2, 8; // a comment; with a semicolon");
    PTX("shf.l.wrap.b32 %0, %1, %2, 4;");
    PTX("prmt.b32 %0, %1, %2, 0x5140;");
    PTX("prmt.b32 %0, %1, %2, 0xB7C3;");
    PTX("bfe.u32 %0, %1, 4, 12;");
    PTX("bfe.s32 %0, %1, 20, 8;");
    PTX("bfe.s32 %0, %1, 28, 8;");
    PTX("bfe.s32 %0, %1, 3, 0;");
    PTX("bfi.b32 %0, %1, %2, 8, 8;");
    PTX("szext.clamp.s32 %0, %1, 8;");
    PTX("szext.clamp.u32 %0, %1, 40;");
    PTX("shl.b32 %0, %1, 32;");
    PTX("shr.s32 %0, %1, 100;");
    PTX("popc.b32 %0, %1;");
    PTX("clz.b32 %0, %3;");
    PTX("dp4a.s32.u32 %0, %1, %2, 7;");
}
