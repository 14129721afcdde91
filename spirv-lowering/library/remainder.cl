// The exact remainders of division: fmod, remainder and remquo.
#ifndef real
#include <prelude.h>
#define SUBJECT <remainder.cl>
#include <each_float.h>
#else

// The remainder of x / y, with the quotient truncated or rounded to nearest, and that quotient's low bits.
//
// It is long division on the significands. Each step takes as many bits as a rounded reciprocal gets right, and leaves
// an exact remainder of either sign. Most operands need one step.
OVERLOADED real long_division(real x, real y, bool to_nearest, private uint *low_bits) {
    *low_bits = 0;
    if (!isfinite(x) || isnan(y) || counts_as_zero(y)) return K(NAN);
    int x_exponent, y_exponent;
    real rest = fabs(significand(x, &x_exponent)), divisor = fabs(significand(y, &y_exponent));
    int bits_left = x_exponent - y_exponent;
    if (rest == 0 || isinf(y) || bits_left < (to_nearest ? -1 : 0)) return flushed(x);

    real inverse = reciprocal(divisor);
    uint count = 0;
    if (bits_left < 0) rest *= K(0.5);
    else do {
        int step = min(bits_left, WIDTH == 32 ? 16 : 28);
        bits_left -= step;
        rest *= power_of_two(step);
        real shifted = mad(rest, inverse, ROUNDER);
        rest = residual(ROUNDER - shifted, divisor, rest);
        count = (count << step) + (uint)(as_bits(shifted) - as_bits(ROUNDER));
    } while (bits_left > 0);

    if (rest < 0) {
        rest += divisor;
        count--;
    }
    if (to_nearest && (rest + rest > divisor || (rest + rest == divisor && count & 1))) {
        rest -= divisor;
        count++;
    }
    *low_bits = count;
    // Two factors, because a denormal y's exponent is below that of any power of two.
    rest = rest * power_of_two(y_exponent / 2) * power_of_two(y_exponent - y_exponent / 2);
    return flip_sign(rest == 0 ? 0 : rest, as_bits(x));
}

real BUILTIN(fmod)(real x, real y) {
    uint unused;
    return long_division(x, y, false, &unused);
}

real BUILTIN(remainder)(real x, real y) {
    uint unused;
    return long_division(x, y, true, &unused);
}

real BUILTIN(remquo)(real x, real y, private int *low_bits) {
    uint count;
    real rest = long_division(x, y, true, &count);
    *low_bits = signbit(x) == signbit(y) ? count & 127 : -(count & 127);
    return rest;
}

#endif
