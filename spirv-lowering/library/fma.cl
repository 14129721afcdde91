// Multiply-add: `mad` is whatever is fastest, and `fma` rounds once even where the hardware does not.
#ifndef real
#include <prelude.h>
#define SUBJECT <fma.cl>
#define WITH_HALF
#include <each_float.h>
#else

#if WIDTH > 16

// A pair's value, rounded to the neighbour whose last bit is set if it is inexact. Rounding that again to two or more
// bits fewer gives the same as rounding the pair once.
OVERLOADED real round_to_odd(pair x) {
    bool is_inexact = fabs(x.y) > 0;
    bits truncated = as_bits(x.x) - ((as_bits(x.x) ^ as_bits(x.y)) >> (WIDTH - 1));
    return is_inexact ? as_real(truncated | 1) : x.x;
}

// x + y rounded once, and a rest that has the sign of the rounding's error.
OVERLOADED pair rounded_sum(pair x, real y) {
    pair upper = exact_sum(x.x, y);
    return exact_sum(upper.x, round_to_odd(exact_sum(upper.y, x.y)));
}

// The operands are scaled so that nothing overflows or underflows, and the exact result's three terms are added. The
// special cases are chosen at the end, since on a GPU a branch costs more than they do.
OVERLOADED real fma_in_same_type(real a, real b, real c) {
    int a_exponent, b_exponent, c_exponent;
    real ma = finite_significand(a, &a_exponent), mb = finite_significand(b, &b_exponent);
    real mc = finite_significand(c, &c_exponent);
    int exponent = a_exponent + b_exponent, lead = c_exponent - exponent;
    // Below the product's last bit only the sign of c matters, and well above its first bit only c does.
    real addend = as_real(as_bits(mc) + ((bits)clamp(lead, -2 * FRACTION_BITS - 8, FRACTION_BITS + 4) << FRACTION_BITS));
    bool has_addend = !counts_as_zero(c), only_c_matters = (has_addend & (lead > FRACTION_BITS + 4)) | !isfinite(c);
    pair sum = rounded_sum(exact_product(ma, mb), has_addend ? addend : 0);

    real result;
    if (DENORMALS) {
        result = sum.x == 0 ? 0 : scale_rounded(sum.x, sum.y, exponent);
    } else {
        result = flushed(sum.x * power_of_two(exponent >> 1) * power_of_two(exponent - (exponent >> 1)));
    }
    // A product that is zero, infinite or NaN needs no rounding.
    bool a_is_zero = counts_as_zero(a), b_is_zero = counts_as_zero(b), has_zero = a_is_zero | b_is_zero;
    bool is_special = has_zero | !isfinite(a) | !isfinite(b);
    real special = mad(a * b, has_zero ? 0 : K(1), c), usual = only_c_matters ? c : result;
    return is_special ? special : usual;
}

#else
OVERLOADED float round_to_odd(float2);
OVERLOADED double round_to_odd(double2);
#endif

real PRIMITIVE(mad)(real, real, real);

real BUILTIN(mad)(real a, real b, real c) {
    if (FUSED_FMA) return PRIMITIVE(fma)(a, b, c);
    // To emulate denormals the compiler must know where results are rounded.
    return EMULATED_DENORMALS ? a * b + c : PRIMITIVE(mad)(a, b, c);
}

// The next wider type holds the product exactly.
real BUILTIN(fma)(real a, real b, real c) {
    // Where the compiler emulates denormals it has a software fma of its own.
    if (FUSED_FMA || EMULATED_DENORMALS) return PRIMITIVE(fma)(a, b, c);
#if WIDTH == 16
    return to_half(round_to_odd(exact_sum((float)a * (float)b, (float)c)));
#else
#if WIDTH == 32
    if (__fact_float64()) return (float)round_to_odd(exact_sum((double)a * (double)b, (double)c));
#endif
    return fma_in_same_type(a, b, c);
#endif
}

#endif
