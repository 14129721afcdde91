// Sine, cosine and tangent, of radians and of half turns. Each angle becomes a count of quarter turns and a rest of at
// most pi/4.
#ifndef real
#include <prelude.h>

#define HALF_PI_LOW FOR_WIDTH(-0x1.777a5cp-25, 0x1.1a62633145c07p-54)
#define HALF_PI_LOWEST FOR_WIDTH(-0x1.ee59dap-50, -0x1.f1976b7ed8fbcp-110)

// Payne and Hanek's reduction: the significand times the 96 bits of 2/pi that decide the product modulo 4.
OVERLOADED float reduce_large_angle(float angle, private uint *quarters) {
    uint8 words = (uint8)(0, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab);
    uint first_bit = (as_uint(angle) >> 23) - 120, shift = first_bit & 31;
    if (first_bit & 128) words = words.s45677777;
    if (first_bit & 64) words = words.s23456777;
    if (first_bit & 32) words = words.s12345677;
    uint3 window = words.s012 << shift | words.s123 >> 1 >> (31 - shift);

    uint m = (as_uint(angle) & 0x7fffff) | 0x800000;
    uint carried = mul_hi(m, window.z), low = m * window.y + carried;
    uint high = m * window.x + mul_hi(m, window.y) + (low < carried);
    *quarters = (high + 0x20000000) >> 30;

    // The signed fraction of a quarter turn, in three pieces that convert exactly.
    float upper = (float)((int)(high << 2) >> 10) * 0x1p-22f;
    float middle = (float)((high & 0xff) << 12 | low >> 20) * 0x1p-42f, lower = (float)(low & 0xfffff) * 0x1p-62f;
    float2 fraction = pair_sum(exact_sum(upper, middle), (float2)(lower, 0));
    return pair_product(fraction, (float2)(M_PI_2_F, -0x1.777a5cp-25f)).x;
}

// The same with 192 bits, since a double can lie within 2^-61 of a multiple of pi/2.
OVERLOADED double reduce_large_angle(double angle, private uint *quarters) {
    ulong16 words = (ulong16)(0x00000000a2f9836e, 0x4e441529fc2757d1, 0xf534ddc0db629599, 0x3c439041fe5163ab,
                              0xdebbc561b7246e3a, 0x424dd2e006492eea, 0x09d1921cfe1deb1c, 0xb129a73ee88235f5,
                              0x2ebb4484e99c7026, 0xb45f7e413991d639, 0x835339f49c845f8b, 0xbdf9283b1ff897ff,
                              0xde05980fef2f118b, 0x5a0a6d1f6d367ecf, 0x27cb09b74f463f66, 0x9e5fea2d7527bac7);
    ulong4 last_words = (ulong4)(0xebe5f17b3d0739f7, 0x8a5292ea6bfb5fb1, 0x1f8d5d0856033046, 0);
    uint first_bit = (as_ulong(angle) >> 52) - 1045, shift = first_bit & 63;
    if (first_bit & 512) words = (ulong16)(words.hi, last_words, last_words);
    if (first_bit & 256) words.lo = words.s456789ab;
    if (first_bit & 128) words.lo = words.s23456777;
    if (first_bit & 64) words.lo = words.s12345677;
    ulong3 window = words.s012 << shift | words.s123 >> 1 >> (63 - shift);

    ulong m = (as_ulong(angle) & 0xfffffffffffff) | 1ul << 52;
    ulong carried = mul_hi(m, window.z), low = m * window.y + carried;
    // Half a quarter turn more makes the count the nearest one.
    ulong high = m * window.x + mul_hi(m, window.y) + (low < carried) + (1ul << 61);
    *quarters = high >> 62;

    // The signed fraction of a quarter turn, in three exact pieces.
    double upper = as_double(as_ulong(1.0) | high << 2 >> 12) - 1.5;
    double middle = as_double(as_ulong(0x1p-52) | (high & 0x3ff) << 42 | low >> 22) - 0x1p-52;
    double lower = (double)(int)(low & 0x3fffff) * 0x1p-126;
    double2 fraction = pair_sum(exact_sum(upper, middle), (double2)(lower, 0));
    return pair_product(fraction, (double2)(M_PI_2, 0x1.1a62633145c07p-54)).x;
}

#define SUBJECT <trigonometry.cl>
#include <each_float.h>
#else

OVERLOADED real reduce_small_angle(real angle, private uint *quarters) {
    real shifted = mad(angle, K(M_2_PI), ROUNDER), n = ROUNDER - shifted;
    *quarters = as_bits(shifted);
    return mad(n, HALF_PI_LOWEST, residual(n, HALF_PI_LOW, residual(n, K(M_PI_2), angle)));
}

OVERLOADED real reduce_half_turns(real turns, private uint *quarters) {
    // Removing whole turns is exact, and leaves a number small enough for ROUNDER.
    real within_turn = mad(trunc(turns * K(0.5)), K(-2), turns);
    real shifted = mad(within_turn, K(2), ROUNDER);
    *quarters = as_bits(shifted);
    return mad(shifted - ROUNDER, K(-0.5), within_turn) * K(M_PI);
}

// The sine and the cosine of `quarters` quarter turns plus `rest`.
OVERLOADED pair sine_and_cosine(real rest, uint quarters) {
    // Chebyshev fits of (sin(r) - r) / r^3 and (cos(r) - 1) / r^2, in r^2.
    real z = rest * rest;
#if WIDTH == 32
    real odd = polynomial(z, -0x1.555552p-3f, 0x1.110bf2p-7f, -0x1.9aacep-13f);
    real even = polynomial(z, -0x1p-1f, 0x1.55554cp-5f, -0x1.6c0da8p-10f, 0x1.9a5072p-16f);
#else
    real odd = polynomial(z, 0x1.71de378bbd711p-19, -0x1.ae5fffc91a3e2p-26, 0x1.5e0711724951fp-33);
    odd = polynomial(z, -0x1.5555555555555p-3, 0x1.1111111110b8fp-7, -0x1.a01a019e7b518p-13, odd);
    real even = polynomial(z, -0x1.27e4f8da8357ap-22, 0x1.1eea7724feaf4p-29, -0x1.8ff51fb0679f6p-37);
    even = mad(even, z, 0x1.a01a019dd582p-16);
    even = polynomial(z, -0x1p-1, 0x1.5555555555551p-5, -0x1.6c16c16c15d19p-10, even);
#endif
    real sine = mad(rest * z, odd, rest), cosine = mad(z, even, 1);
    return (pair)(flip_sign(quarters & 1 ? cosine : sine, (bits)quarters << (WIDTH - 2)),
                  flip_sign(quarters & 1 ? sine : cosine, (bits)(quarters + 1) << (WIDTH - 2)));
}

OVERLOADED pair of_radians(real x) {
    RELAXED((pair)(__prim_sin_f32(x), __prim_cos_f32(x)));
    uint quarters;
    real angle = unless_tiny(fabs(x)), rest = reduce_small_angle(angle, &quarters);
    // This comes before the branch, so that sin(x) and cos(x) share it.
    pair both = sine_and_cosine(rest, quarters);
    if (angle > FOR_WIDTH(0x1p16, 0x1p30)) {
        rest = reduce_large_angle(angle, &quarters);
        both = sine_and_cosine(isinf(angle) ? K(NAN) : unless_tiny(rest), quarters);
    }
    return (pair)(is_emulated_tiny(x) ? x : flip_sign(both.x, as_bits(x)), both.y);
}

// A zero sine has the sign of x, and a zero cosine is positive.
OVERLOADED pair of_half_turns(real x) {
    uint quarters;
    real rest = reduce_half_turns(fabs(x), &quarters);
    pair both = sine_and_cosine(rest, quarters);
    return (pair)(flip_sign(both.x == 0 ? 0 : both.x, as_bits(x)), both.y == 0 ? 0 : both.y);
}

real BUILTIN(sin)(real x) { return of_radians(x).x; }
real BUILTIN(cos)(real x) { return of_radians(x).y; }

real BUILTIN(sincos)(real x, private real *cosine) {
    pair both = of_radians(x);
    *cosine = both.y;
    return both.x;
}

// The quotient's correction step would lose the sign of a zero, and turn an infinity into NaN.
OVERLOADED real tangent(pair both) {
    if (both.x == 0 || both.y == 0) return flip_sign(both.x == 0 ? 0 : K(INFINITY), as_bits(both.x) ^ as_bits(both.y));
    return quotient(both.x, both.y);
}

real BUILTIN(tan)(real x) {
    RELAXED(native_tan(x));
    return tangent(of_radians(x));
}

real BUILTIN(sinpi)(real x) {
    RELAXED(__prim_sin_f32(x * M_PI_F));
    return of_half_turns(x).x;
}

real BUILTIN(cospi)(real x) {
    RELAXED(__prim_cos_f32(x * M_PI_F));
    return of_half_turns(x).y;
}

real BUILTIN(tanpi)(real x) { return tangent(of_half_turns(x)); }

#endif
