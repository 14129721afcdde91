// Clang gives `long long` and its literals 128 bits, and `long double` its own type.
//! run test
//! value ulong 0xfedcba9876543210
//! value long -7
//! out ulong 0x211df558f2756630 0xd0c6b044cc176490 0x3882727f474f6345 0x1d17889c3e8dd8e3
//!     0xfffffde0ba7edaab 0x8000000000000001 0xc 0x1
//! out float 1.5 -3.5

typedef struct { char tag; unsigned long long wide; } Tagged;
constant unsigned long long TABLE[] = {3ULL << 100, 0xD1B54A32D192ED03ULL};

kernel void test(ulong x, long n, global ulong *out, global float *real)
{
    unsigned long long product = x * TABLE[n & 1];
    Tagged tagged = {1, product};
    out[0] = product;
    out[1] = tagged.wide >> 64;
    out[2] = product / 1000003ULL;
    out[3] = product % (x - 5);
    out[4] = (long long)n * 1000000000000LL / 3;
    out[5] = (1ULL << (n + 70)) | (n < 0LL);
    out[6] = TABLE[x & 1] >> (n + 105);
    switch (x & 0xffULL) {
    case 0x10ULL: out[7] = 1; break;
    default: out[7] = 2;
    }
    real[0] = (x & 0x13) / 16 * 1.5L;
    real[1] = n * 1LL * 0.5f;
}
