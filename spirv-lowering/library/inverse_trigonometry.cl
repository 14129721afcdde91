// asin, acos, atan and atan2, in radians and in half turns. Each finds its angle as a count of quarter turns and a
// small rest in radians, which the two lanes of a vector hold.
#ifndef real
#include <prelude.h>
#define SUBJECT <inverse_trigonometry.cl>
#include <each_float.h>
#else

OVERLOADED real in_radians(pair angle) { return mad(angle.x, K(M_PI_2), angle.y); }
OVERLOADED real in_half_turns(pair angle) { return mad(angle.y, K(M_1_PI), angle.x * K(0.5)); }

// `quarters` quarter turns less the angle.
OVERLOADED pair complement(real quarters, pair angle) { return (pair)(quarters - angle.x, -angle.y); }

// asin(|x|). Above 1/2 it is a quarter turn less twice the asin of sqrt((1 - |x|) / 2).
OVERLOADED pair arcsine(real x) {
    real a = unless_tiny(fabs(x));
    bool is_large = a > K(0.5);
    real z = is_large ? mad(a, K(-0.5), K(0.5)) : a * a, sine = is_large ? square_root(z) : a;
    // A Chebyshev fit of (asin(s) - s) / s^3, in s^2 up to 1/4.
#if WIDTH == 32
    real fit = mad(0x1.37fe16p-5f, z, 0x1.b311d2p-6f);
    fit = polynomial(z, 0x1.55555ep-3f, 0x1.332732p-4f, 0x1.70a6bcp-5f, fit);
#else
    real fit = polynomial(z, 0x1.06b9d26d10838p-6, -0x1.603991d6060ep-7, 0x1.cd864394d2ff2p-6);
    fit = polynomial(z, 0x1.c87265d47ef49p-7, 0x1.8522ddffa6208p-7, 0x1.ff5fc4d14c735p-8, fit);
    fit = polynomial(z, 0x1.f1c71f95269afp-6, 0x1.6e8b2b3b10be4p-6, 0x1.1c593c7b1d958p-6, fit);
    fit = polynomial(z, 0x1.555555555554fp-3, 0x1.3333333336da5p-4, 0x1.6db6db684b6a1p-5, fit);
#endif
    real rest = mad(sine * z, fit, sine);
    rest = a > 1 ? K(NAN) : is_large ? -2 * rest : rest;
    return (pair)(is_large ? K(1) : K(0), is_emulated_tiny(x) ? fabs(x) : rest);
}

OVERLOADED pair arccosine(real x) {
    pair angle = arcsine(unless_tiny(x));
    return complement(K(1), (pair)(flip_sign(angle.x, as_bits(x)), flip_sign(angle.y, as_bits(x))));
}

// The angle of a point in the first quadrant, from the lesser and the greater of its coordinates. The greater must be
// well inside float's range.
OVERLOADED pair arctangent(real low, real high, bool is_steep) {
    // From a slope of 1/2, where the difference is exact, the point is turned back by an eighth of a turn.
    bool is_turned = low + low > high;
    real rise = is_turned ? low - high : low, run = is_turned ? low + high : high;
    // The quotient's correction must not underflow for a tiny rise.
    int boost = EXACT_DIVIDE_SQRT ? 0 : 2 * FRACTION_BITS + 8;
    real slope = quotient(rise * power_of_two(boost), run) * power_of_two(-boost);
    real coarse = unless_tiny(slope), z = coarse * coarse;
    // A Chebyshev fit of (atan(t) - t) / t^3, in t^2 up to 1/4.
#if WIDTH == 32
    real fit = mad(-0x1.c93ff4p-5f, z, 0x1.aaea1ap-4f);
    fit = polynomial(z, -0x1.55555p-2f, 0x1.99903ap-3f, -0x1.235f86p-3f, fit);
#else
    real fit = polynomial(z, 0x1.5ee9281016ed2p-5, -0x1.da5fdeb30e33ep-6, 0x1.6d755fc1636f4p-7);
    fit = polynomial(z, -0x1.110025075dddcp-4, 0x1.e0955a999ace7p-5, -0x1.a680f4658c711p-5, fit);
    fit = polynomial(z, 0x1.c71c7173fae64p-4, -0x1.745d0a99d91ep-4, 0x1.3b128bfd32fbbp-4, fit);
    fit = polynomial(z, -0x1.5555555555554p-2, 0x1.9999999998dc7p-3, -0x1.2492492404d83p-3, fit);
#endif
    real rest = mad(coarse * z, fit, coarse);
    pair angle = (pair)(is_turned ? K(0.5) : K(0), is_emulated_tiny(slope) ? slope : rest);
    return is_steep ? complement(K(1), angle) : angle;
}

// atan(|x|).
OVERLOADED pair angle_of_slope(real x) {
    // Any steeper slope rounds to a right angle too.
    real a = fabs(x) > K(0x1p60) ? K(0x1p60) : fabs(x);
    bool is_steep = a > 1;
    return arctangent(is_steep ? 1 : a, is_steep ? a : 1, is_steep);
}

// atan2(|y|, x).
OVERLOADED pair angle_of_point(real y, real x) {
    real height = flushed(fabs(y)), width = flushed(fabs(x));
    bool is_steep = height > width;
    real low = is_steep ? width : height, high = is_steep ? height : width;
    real scale = power_of_two(-min(exponent_of_normal(high), BIAS - 1));
    // Next to infinity a finite coordinate counts as zero, and at the origin the angle is that of the axis.
    low = isinf(high) ? (isinf(low) ? K(1) : K(0)) : low * scale;
    high = isinf(high) || high == 0 ? 1 : high * scale;
    pair angle = arctangent(isunordered(x, y) ? K(NAN) : low, high, is_steep);
    return signbit(x) ? complement(K(2), angle) : angle;
}

real BUILTIN(asin)(real x) { return copysign(in_radians(arcsine(x)), x); }
real BUILTIN(asinpi)(real x) { return copysign(in_half_turns(arcsine(x)), x); }
real BUILTIN(acos)(real x) { return in_radians(arccosine(x)); }
real BUILTIN(acospi)(real x) { return in_half_turns(arccosine(x)); }
real BUILTIN(atan)(real x) { return copysign(in_radians(angle_of_slope(x)), x); }
real BUILTIN(atanpi)(real x) { return copysign(in_half_turns(angle_of_slope(x)), x); }
real BUILTIN(atan2)(real y, real x) { return copysign(in_radians(angle_of_point(y, x)), y); }
real BUILTIN(atan2pi)(real y, real x) { return copysign(in_half_turns(angle_of_point(y, x)), y); }

#endif
