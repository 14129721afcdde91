// exp, exp2, exp10 and expm1. Each writes its power as 2^n e^r, with |r| <= ln(2) / 2.
#ifndef real
#include <prelude.h>

bool __fact_precise_exp2(void);

// A software device's instruction is a polynomial too, and lavapipe's misses even the relaxed bound.
static bool relaxed_in_hardware(void) { return __fact_relaxed_math() && !__fact_software(); }

// Splits x high into an integer, whose power of two is `scale`, and the rest. The rest is large if the power is out
// of range, so that the hardware's exp2 overflows or underflows by itself.
static float without_scale(float x, float high, private float *scale) {
    float rounder = 0x1.8p23f, shifted = clamp(mad(x, high, rounder), rounder - 126, rounder + 127);
    *scale = as_float((as_uint(shifted) + 127) << 23);
    return residual(x, high, rounder - shifted);
}

// 2^(x (high + low)) with no branch, where the hardware's exp2 is good enough.
static float exp_in_hardware(float x, float high, float low) {
    float scale, rest = without_scale(x, high, &scale);
    return __prim_exp2_f32(mad(x, low, rest)) * scale;
}

// Likewise for e^(x + small). Where x is out of range, `small` may be anything.
static float exp_of_sum_in_hardware(float x, float small) {
    float scale, rest = mad(x, 0x1.4ae0cp-26f, without_scale(x, 0x1.715476p+0f, &scale));
    return __prim_exp2_f32(mad(fabs(x) < 128 ? small : 0, 0x1.715476p+0f, rest)) * scale;
}

#define SUBJECT <exponential.cl>
#include <each_float.h>
#else

// A Chebyshev fit of (e^r - 1 - r) / r^2.
OVERLOADED real exp_tail(real r) {
#if WIDTH == 32
    return polynomial(r, 0x1p-1f, 0x1.5554dcp-3f, polynomial(r, 0x1.55551ap-5f, 0x1.120b9p-7f, 0x1.6d112cp-10f));
#else
    real tail = polynomial(r, 0x1.71de0da24602dp-19, 0x1.28919ccaf9211p-22, 0x1.af38c67fbb53ep-26);
    tail = mad(tail, r, 0x1.a019b8f9792eep-16);
    tail = polynomial(r, 0x1.11111111109afp-7, 0x1.6c16c17890eb4p-10, 0x1.a01a01a7c73cp-13, tail);
    return polynomial(r, 0x1.0000000000001p-1, 0x1.5555555555556p-3, 0x1.5555555553d56p-5, tail);
#endif
}

// 2^n e^r, where `shifted` is n + ROUNDER. r may be anything if n is out of range.
OVERLOADED real exp_from_parts(real shifted, real r) {
    real value = polynomial(r, K(1), K(1), exp_tail(r)), n = shifted - ROUNDER;
    if (fabs(n) < BIAS - 1) return as_real(as_bits(value) + (as_bits(shifted) << FRACTION_BITS));

    if (!(fabs(n) < BIAS + FRACTION_BITS + 4)) return n < 0 ? 0 : n + K(INFINITY);
    int exponent = as_bits(shifted) - as_bits(ROUNDER);
    if (EMULATED_DENORMALS) return scale_rounded(value, 0, exponent);
    return value * power_of_two(exponent >> 1) * power_of_two(exponent - (exponent >> 1));
}

OVERLOADED real without_ln2_multiple(real x, real n) { return mad(n, -LN2_LOW, mad(n, -LN2_HIGH, x)); }

OVERLOADED real exp_of_pair(pair x) {
    FLOAT_SHORTCUT(__fact_precise_exp2(), exp_of_sum_in_hardware(x.x, x.y));
    real shifted = mad(x.x, K(M_LOG2E), ROUNDER);
    return exp_from_parts(shifted, without_ln2_multiple(unless_tiny(x.x), shifted - ROUNDER) + unless_tiny(x.y));
}

real BUILTIN(exp)(real x) {
    FLOAT_SHORTCUT(relaxed_in_hardware(), __prim_exp_f32(x));
    FLOAT_SHORTCUT(__fact_precise_exp2(), exp_in_hardware(x, 0x1.715476p+0f, 0x1.4ae0cp-26f));
    x = unless_tiny(x);
    real shifted = mad(x, K(M_LOG2E), ROUNDER);
    return exp_from_parts(shifted, without_ln2_multiple(x, shifted - ROUNDER));
}

real BUILTIN(exp2)(real x) {
    FLOAT_SHORTCUT(relaxed_in_hardware() || __fact_precise_exp2(), __prim_exp2_f32(x));
    x = unless_tiny(x);
    real shifted = x + ROUNDER;
    return exp_from_parts(shifted, (x - (shifted - ROUNDER)) * K(M_LN2));
}

real BUILTIN(exp10)(real x) {
    FLOAT_SHORTCUT(relaxed_in_hardware(), native_exp10(x));
    FLOAT_SHORTCUT(__fact_precise_exp2(), exp_in_hardware(x, 0x1.a934fp+1f, 0x1.2f346ep-24f));
    x = unless_tiny(x);
    real shifted = mad(x, K(M_LN10 / M_LN2), ROUNDER), n = shifted - ROUNDER;
    return exp_from_parts(shifted, mad(n, -LOG10_2_LOW, mad(n, -LOG10_2_HIGH, x)) * K(M_LN10));
}

// (e^x - 1) / 4, which overflows no earlier than sinh(x) does. It may take a tiny x for zero.
OVERLOADED real quarter_expm1(real x) {
    // Outside these the result is -1/4, or twice it overflows.
    real lowest = K((-FRACTION_BITS - 3) * M_LN2), highest = K((BIAS + 2.25) * M_LN2);
    x = unless_tiny(x < lowest ? lowest : x > highest ? highest : x);
    real shifted = mad(x, K(M_LOG2E), ROUNDER), n = shifted - ROUNDER;
    // r is kept in two parts. The first is exact, and where the result is small so is its sum with 2^n - 1.
    real high = mad(n, -LN2_HIGH, x), low = n * -LN2_LOW, r = high + low;
    real scale = unless_tiny(as_real((as_bits(shifted) + BIAS - 2) << FRACTION_BITS));
    return mad(scale, mad(r * r, exp_tail(r), low), mad(scale, high, scale - K(0.25)));
}

real BUILTIN(expm1)(real x) {
    real quarter = quarter_expm1(x);
    return is_negligible(x) ? x : 4 * quarter;
}

#endif
