// log, log2, log10 and log1p. Each writes its operand as 2^n (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
#ifndef real
#include <prelude.h>
#define SUBJECT <logarithm.cl>
#include <each_float.h>
#else

// Gives f and n, for positive finite x.
OVERLOADED real log_parts(real x, private real *n) {
    bool denormal = DENORMALS && x < SMALLEST_NORMAL;
    bits normal = as_bits(denormal ? normalised(x) : x);
    bits carried = normal + (as_bits(1) - as_bits(M_SQRT1_2));
    *n = (real)((int)(carried >> FRACTION_BITS) - (denormal ? BIAS + FRACTION_BITS : BIAS));
    return as_real((carried & FRACTION_MASK) + as_bits(M_SQRT1_2)) - 1;
}

// `value` if x is positive and finite, else the logarithm of x in any base.
OVERLOADED real log_or_limit(real x, real value) {
    bits smallest = DENORMALS ? 1 : as_bits(SMALLEST_NORMAL);
    if (as_bits(x) - smallest < INFINITY_BITS - smallest) return value;
    return counts_as_zero(x) ? K(-INFINITY) : x < 0 ? K(NAN) : x;
}

// With s = f / (2 + f), ln(1 + f) is 2 atanh(s) = 2 s + 2/3 s^3 + s^5 p(s^2). This is a Chebyshev fit of p.
OVERLOADED real atanh_tail(real z) {
#if WIDTH == 32
    return polynomial(z, 0x1.9999a4p-2f, 0x1.247a2cp-2f, 0x1.d808a2p-3f);
#else
    real tail = polynomial(z, 0x1.745d09ebc663ep-3, 0x1.3b18ba4163286p-3, 0x1.10188237ff7e4p-3, 0x1.087aabe253d9cp-3);
    return polynomial(z, 0x1.999999999999ep-2, 0x1.249249248e511p-2, 0x1.c71c71d7ef489p-3, tail);
#endif
}

// ln(1 + f) - f.
OVERLOADED real log_correction(real f) {
#if WIDTH == 32
    // A Chebyshev fit of the result over f^2, which needs no division.
    real tail = polynomial(f, -0x1.0cda32p-3f, 0x1.048f72p-3f, -0x1.3a4ff6p-4f);
    tail = polynomial(f, 0x1.99a012p-3f, -0x1.548382p-3f, 0x1.22ea5ap-3f, tail);
    return f * f * polynomial(f, -0x1.fffffep-2f, 0x1.555554p-2f, -0x1.00020cp-2f, tail);
#else
    // 2 s is f - s f.
    real s = f * reciprocal(2 + f), z = s * s;
    return s * mad(z, mad(z, atanh_tail(z), 2.0 / 3), -f);
#endif
}

// ln(x) for positive finite x, with enough extra bits to survive multiplication by the largest useful power.
OVERLOADED pair log_as_pair(real x) {
    real n, f = log_parts(x, &n);
    pair divisor = exact_ordered_sum(K(2), f);
    real inverse = reciprocal(divisor.x), s = f * inverse;
    real s_low = mad(-s, divisor.y, residual(-s, divisor.x, f)) * inverse;
    real z = s * s;
#if WIDTH == 32
    pair series = exact_ordered_sum(s + s, mad(s * z, mad(z, atanh_tail(z), K(2.0 / 3)), 2 * mad(s_low, z, s_low)));
#else
    pair whole_s = (pair)(s, s_low), cube = pair_product(pair_product(whole_s, whole_s), whole_s);
    pair factor = exact_ordered_sum(2.0 / 3, mad(z, atanh_tail(z), 0x1.5555555555555p-55));
    pair series = pair_sum(whole_s + whole_s, pair_product(cube, factor));
#endif
    return pair_sum((pair)(n * LN2_HIGH, n * LN2_LOW), series);
}

OVERLOADED real natural_log(real x) {
    real n, f = log_parts(x, &n);
    return log_or_limit(x, mad(n, K(M_LN2), f + log_correction(f)));
}

// ln(1 + x). It may take a tiny x for zero.
OVERLOADED real log_of_successor(real x) {
    x = unless_tiny(x);
    real sum = 1 + x, n, f = log_parts(sum, &n);
    // What the sum rounded away, times the logarithm's slope there. Near zero f can be x itself, which loses nothing.
    real lost = (x - (sum - 1)) * (real)(1 / (float)fmin(sum, K(0x1p60)));
    f = n == 0 ? x : f;
    real small = log_correction(f) + mad(n, LN2_LOW, n == 0 ? 0 : lost);
    return log_or_limit(sum, mad(n, LN2_HIGH, f) + small);
}

real BUILTIN(log)(real x) {
    RELAXED(__prim_log_f32(x));
    return natural_log(x);
}

real BUILTIN(log1p)(real x) {
    real result = log_of_successor(x);
    return is_negligible(x) ? x : result;
}

real BUILTIN(log2)(real x) {
    RELAXED(__prim_log2_f32(x));
    real n, f = log_parts(x, &n);
    return log_or_limit(x, n + mad(f, K(M_LOG2E), log_correction(f) * K(M_LOG2E)));
}

// It has no relaxed form: scaling the hardware's logarithm would exceed even the relaxed bound.
real BUILTIN(log10)(real x) {
    real n, f = log_parts(x, &n);
    real small = mad(log_correction(f), K(M_LOG10E), n * LOG10_2_LOW);
    return log_or_limit(x, mad(n, LOG10_2_HIGH, mad(f, K(M_LOG10E), small)));
}

#endif
