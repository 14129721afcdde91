// The math functions that pick, round or rearrange their operands without approximating anything.
#ifndef real
#include <prelude.h>
#define SUBJECT <exact.cl>
#define WITH_HALF
#include <each_float.h>
#else

real PRIMITIVE(fabs)(real);
real PRIMITIVE(fmin)(real, real);
real PRIMITIVE(fmax)(real, real);

// A GPU's minimum and maximum flush denormals as its arithmetic does, but a CPU's comparison and choice do not.
OVERLOADED real chosen(real x) { return __fact_software() ? flushed(x) : x; }

real BUILTIN(fabs)(real x) { return PRIMITIVE(fabs)(x); }
real BUILTIN(fmin)(real x, real y) { return chosen(PRIMITIVE(fmin)(x, y)); }
real BUILTIN(fmax)(real x, real y) { return chosen(PRIMITIVE(fmax)(x, y)); }
real BUILTIN(fdim)(real x, real y) { return x <= y ? 0 : x - y; }
real BUILTIN(maxmag)(real x, real y) { return fabs(x) > fabs(y) ? x : fabs(y) > fabs(x) ? y : flushed(fmax(x, y)); }
real BUILTIN(minmag)(real x, real y) { return fabs(x) < fabs(y) ? x : fabs(y) < fabs(x) ? y : flushed(fmin(x, y)); }
real BUILTIN(bitselect)(real a, real b, real mask) { return as_real(bitselect(as_bits(a), as_bits(b), as_bits(mask))); }
real BUILTIN(copysign)(real x, real y) { return as_real((as_bits(x) & (SIGN_BIT - 1)) | (as_bits(y) & SIGN_BIT)); }
real JOIN(__clvk_nan_i, WIDTH)(bits code) { return as_real(INFINITY_BITS | (FRACTION_MASK + 1) >> 1 | code); }

#if WIDTH < 64

real PRIMITIVE(floor)(real);
real PRIMITIVE(ceil)(real);
real PRIMITIVE(trunc)(real);
real PRIMITIVE(rint)(real);

real BUILTIN(floor)(real x) { return PRIMITIVE(floor)(x); }
real BUILTIN(ceil)(real x) { return PRIMITIVE(ceil)(x); }
real BUILTIN(trunc)(real x) { return PRIMITIVE(trunc)(x); }
real BUILTIN(rint)(real x) { return PRIMITIVE(rint)(x); }

#else

// Vulkan promises doubles only float's precision, and lavapipe's rounding instructions give no more. The adder rounds.
real BUILTIN(rint)(real x) { return fabs(x) < 0x1p52 ? copysign(fabs(x) + 0x1p52 - 0x1p52, x) : x; }
real BUILTIN(floor)(real x) { return rint(x) > x ? rint(x) - 1 : rint(x); }
real BUILTIN(ceil)(real x) { return -floor(-x); }
real BUILTIN(trunc)(real x) { return copysign(floor(fabs(x)), x); }

#endif

real BUILTIN(round)(real x) {
    real whole = trunc(x);
    return fabs(x - whole) >= K(0.5) ? whole + copysign(K(1), x) : whole;
}

real BUILTIN(modf)(real x, private real *whole) {
    *whole = trunc(x);
    return copysign(isinf(x) ? 0 : x - *whole, x);
}

real BUILTIN(fract)(real x, private real *whole) {
    *whole = floor(x);
    if (isinf(x) || x == 0) return copysign(K(0), x);
    real below_one = as_real(as_bits(1) - 1);
    return isnan(x) ? x : fmin(x - *whole, below_one);
}

// It works on the bits, so that it steps through denormals on a device that flushes them too.
real BUILTIN(nextafter)(real x, real y) {
    if (isunordered(x, y)) return x + y;
    bits from = as_bits(x), to = as_bits(y);
    if (from == to || (bits)((from | to) << 1) == 0) return y;
    if ((bits)(from << 1) == 0) return as_real((to & SIGN_BIT) | 1);
    bool outward = (bits)(from ^ to) < SIGN_BIT && to > from;
    return as_real(outward ? from + 1 : from - 1);
}

#if WIDTH > 16

real BUILTIN(frexp)(real x, private int *exponent) {
    real m = significand(x, exponent);
    if (isnormal(m)) ++*exponent;
    return m * K(0.5);
}

real BUILTIN(ldexp)(real x, int by) {
    if (by > -BIAS && by <= BIAS) return x * power_of_two(by);
    int exponent;
    real m = significand(x, &exponent);
    return isnormal(m) ? scale_rounded(m, 0, exponent + clamp(by, -4 * BIAS, 4 * BIAS)) : m;
}

int BUILTIN(ilogb)(real x) {
    int exponent;
    real m = significand(x, &exponent);
    return m == 0 ? FP_ILOGB0 : isnan(m) ? FP_ILOGBNAN : isinf(m) ? INT_MAX : exponent;
}

real BUILTIN(logb)(real x) {
    int exponent;
    real m = significand(x, &exponent);
    return m == 0 ? K(-INFINITY) : isfinite(m) ? (real)exponent : fabs(m);
}

#endif

#endif
