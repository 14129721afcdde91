// Division and square roots. Vulkan's are good enough for float, over most of the range. Doubles, and floats on
// request, must be correctly rounded, which takes a refined guess and an exact test of its neighbours.
#ifndef real
#include <prelude.h>

bool __fact_roots_keep_denormals(void);

#define SUBJECT <division.cl>
#include <each_float.h>
#else

#define MUST_ROUND_CORRECTLY (WIDTH == 64 || __fact_want_exact_divide_sqrt())

OVERLOADED real divide_correctly(real x, real y) {
    int x_exponent, y_exponent;
    real mx = significand(x, &x_exponent), my = significand(y, &y_exponent);
    if (!isnormal(mx * my)) return (real)((float)mx / (float)my);

    real a = fabs(mx), b = fabs(my);
    real q = quotient(a, b), rest = residual(-q, b, a);
    real other = as_real(rest < 0 ? as_bits(q) - 1 : as_bits(q) + 1), other_rest = residual(-other, b, a);
    bool other_is_nearer = fabs(other_rest) < fabs(rest);
    real magnitude = scale_rounded(other_is_nearer ? other : q, other_is_nearer ? other_rest : rest,
                                   x_exponent - y_exponent);
    return flip_sign(magnitude, as_bits(x) ^ as_bits(y));
}

real BUILTIN(div)(real x, real y) {
    if (EXACT_DIVIDE_SQRT) return x / y;
    if (MUST_ROUND_CORRECTLY) return divide_correctly(x, y);
    if (__fact_relaxed_math()) return x / y;
    // Vulkan covers only the divisors whose reciprocal is normal.
    real scale = fabs(y) > power_of_two(BIAS - 1) ? K(0.25) : K(1);
    if (DENORMALS && fabs(y) < SMALLEST_NORMAL) scale = power_of_two(FRACTION_BITS + 1);
    return (x * scale) / (y * scale);
}

// Splits x into a number in [1, 4) and a power of four. The number is not in that range unless x is positive and
// finite.
OVERLOADED real root_significand(real x, private int *root_exponent) {
    int exponent;
    real m = significand(x, &exponent);
    *root_exponent = exponent >> 1;
    return exponent & 1 ? m + m : m;
}

OVERLOADED bool is_root_significand(real m) { return m >= 1 && m < 4; }

// 1 / sqrt(m) within about an ulp, for m in float's range: the hardware's f32 value, and two terms of the error's
// series.
OVERLOADED real inverse_root(real m) {
    real guess = (real)__prim_rsqrt_f32((float)m);
    if (WIDTH == 32) return guess;
    real error = mad(-m * guess, guess, 1);
    return mad(guess * error, mad(error, K(0.375), K(0.5)), guess);
}

// sqrt(x) within little more than half an ulp, for x that is zero or well inside float's range.
OVERLOADED real square_root(real x) {
    if (EXACT_DIVIDE_SQRT) return PRIMITIVE(sqrt)(x);
    real inverse = inverse_root(x + K(FLT_MIN)), root = x * inverse;
    return mad(residual(-root, root, x), K(0.5) * inverse, root);
}

OVERLOADED real sqrt_correctly(real x) {
    int exponent;
    real m = root_significand(x, &exponent);
    if (!is_root_significand(m)) return m < 0 ? K(NAN) : m;

    real inverse = inverse_root(m), root = m * inverse;
    root = mad(residual(-root, root, m), K(0.5) * inverse, root);
    // Tuckerman's test: the root is right if m lies between its products with its two neighbours.
    real below = as_real(as_bits(root) - 1), above = as_real(as_bits(root) + 1);
    root = residual(-root, above, m) > 0 ? above : residual(-root, below, m) > 0 ? root : below;
    return root * power_of_two(exponent);
}

// Vulkan's roots may take a denormal for zero, even where its other instructions are asked not to.
OVERLOADED bool root_needs_scaling(real x) { return DENORMALS && !__fact_roots_keep_denormals() && x < SMALLEST_NORMAL; }

real BUILTIN(sqrt)(real x) {
    if (EXACT_DIVIDE_SQRT) return PRIMITIVE(sqrt)(x);
    if (MUST_ROUND_CORRECTLY) return sqrt_correctly(x);
    bool is_scaled = root_needs_scaling(x);
    return PRIMITIVE(sqrt)(x * (is_scaled ? K(0x1p24) : 1)) * (is_scaled ? K(0x1p-12) : 1);
}

real BUILTIN(rsqrt)(real x) {
    if (EXACT_DIVIDE_SQRT) return 1 / PRIMITIVE(sqrt)(x);
#if WIDTH == 32
    bool is_scaled = root_needs_scaling(x);
    return PRIMITIVE(rsqrt)(x * (is_scaled ? K(0x1p24) : 1)) * (is_scaled ? K(0x1p12) : 1);
#else
    int exponent;
    real m = root_significand(x, &exponent);
    if (!is_root_significand(m)) return (real)__prim_rsqrt_f32((float)m);
    return inverse_root(m) * power_of_two(-exponent);
#endif
}

#undef MUST_ROUND_CORRECTLY

#endif
