// The functions that come from libclc, and the answers to what libclc asks about the device.
#ifndef real
#include <prelude.h>

bool __clc_fp16_subnormals_supported(void) { return __fact_denormals_f16(); }
bool __clc_fp32_subnormals_supported(void) { return __fact_denormals_f32(); }
bool __clc_fp64_subnormals_supported(void) { return __fact_denormals_f64(); }
bool __clc_runtime_has_hw_fma32(void) { return __fact_fused_fma_f32(); }

// A mangled name holds the length of the plain one, and a letter for each parameter.
#define LETTER_32 f
#define LETTER_64 d
#define LETTER JOIN(LETTER_, WIDTH)
#define LIBCLC(length, name) JOIN(__libclc__Z##length##name, LETTER)

#define FROM_LIBCLC(length, name)                                                                                      \
    real LIBCLC(length, name)(real);                                                                                   \
    real BUILTIN(name)(real x) { return isnan(x) ? x : LIBCLC(length, name)(x); }

// For functions whose result has the sign of their first operand, which libclc loses for a zero. It also gives nonsense
// for a denormal that the device does not keep.
#define SIGNED_FROM_LIBCLC(length, name)                                                                               \
    real LIBCLC(length, name)(real);                                                                                   \
    real BUILTIN(name)(real x) { return copysign(LIBCLC(length, name)(flushed(x)), x); }

#define BINARY_FROM_LIBCLC(length, name)                                                                               \
    real JOIN(LIBCLC(length, name), LETTER)(real, real);                                                               \
    real BUILTIN(name)(real x, real y) { return JOIN(LIBCLC(length, name), LETTER)(flushed(x), flushed(y)); }

#define SUBJECT <libclc.cl>
#include <each_float.h>
#else

// Stands in for fma inside libclc, which needs the product's low half but not a single rounding. A software fma in its
// place would make each function ten times as long.
real BUILTIN(libclc_fma)(real a, real b, real c) {
    real result = residual(a, b, c);
    return FUSED_FMA || !isnan(result) ? result : a * b + c;
}

FROM_LIBCLC(4, acos)
FROM_LIBCLC(5, acosh)
FROM_LIBCLC(6, acospi)
FROM_LIBCLC(4, cosh)
SIGNED_FROM_LIBCLC(4, asin)
SIGNED_FROM_LIBCLC(5, asinh)
SIGNED_FROM_LIBCLC(6, asinpi)
SIGNED_FROM_LIBCLC(4, atan)
SIGNED_FROM_LIBCLC(5, atanh)
SIGNED_FROM_LIBCLC(6, atanpi)
SIGNED_FROM_LIBCLC(4, cbrt)
SIGNED_FROM_LIBCLC(5, expm1)
SIGNED_FROM_LIBCLC(5, log1p)
SIGNED_FROM_LIBCLC(4, sinh)
SIGNED_FROM_LIBCLC(4, tanh)
BINARY_FROM_LIBCLC(5, atan2)
BINARY_FROM_LIBCLC(7, atan2pi)

#if WIDTH == 64
SIGNED_FROM_LIBCLC(3, erf)
FROM_LIBCLC(4, erfc)
#endif

real JOIN(LIBCLC(8, lgamma_r), Pi)(real, private int *);

real BUILTIN(lgamma_r)(real x, private int *sign) {
    *sign = 0;
    if (counts_as_zero(x) || (x < 0 && x == trunc(x))) return K(INFINITY);
    // libclc's reflection underflows next to zero, where only the sign depends on the side.
    bool mirrored = x < 0 && x > -power_of_two(-FRACTION_BITS);
    real result = JOIN(LIBCLC(8, lgamma_r), Pi)(mirrored ? -x : x, sign);
    if (mirrored) *sign = -1;
    return result;
}

real BUILTIN(lgamma)(real x) {
    int sign;
    return BUILTIN(lgamma_r)(x, &sign);
}

#endif
