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
    if (!(fabs(x.y) > 0)) return x.x;
    bits truncated = as_bits(x.x) - ((as_bits(x.x) ^ as_bits(x.y)) >> (WIDTH - 1));
    return as_real(truncated | 1);
}

// x + y rounded once, and a rest that has the sign of the rounding's error.
OVERLOADED pair rounded_sum(pair x, real y) {
    pair upper = exact_sum(x.x, y);
    return exact_sum(upper.x, round_to_odd(exact_sum(upper.y, x.y)));
}

// The operands are scaled so that nothing overflows or underflows, and the exact result's three terms are added.
OVERLOADED real fma_in_same_type(real a, real b, real c) {
    int a_exponent, b_exponent, c_exponent;
    real ma = significand(a, &a_exponent), mb = significand(b, &b_exponent), mc = significand(c, &c_exponent);
    if (!isnormal(ma * mb) || !isfinite(c)) return ma * mb + c;

    int exponent = a_exponent + b_exponent, lead = mc == 0 ? 0 : c_exponent - exponent;
    if (lead > FRACTION_BITS + 4) return c;
    // Below the product's last bit only the sign of c matters.
    real addend = mc * power_of_two(max(lead, -2 * FRACTION_BITS - 8));
    pair sum = rounded_sum(exact_product(ma, mb), addend);
    return sum.x == 0 ? 0 : scale_rounded(sum.x, sum.y, exponent);
}

#else
OVERLOADED float round_to_odd(float2);
OVERLOADED double round_to_odd(double2);
#endif

real BUILTIN(mad)(real a, real b, real c) { return FUSED_FMA ? PRIMITIVE(fma)(a, b, c) : a * b + c; }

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
