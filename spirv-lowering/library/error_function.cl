// erf and erfc.
#ifndef real
#include <prelude.h>
#define SUBJECT <error_function.cl>
#include <each_float.h>
#else

// erfc(a) for a >= 0. The polynomial is a Chebyshev fit of (1 + 2 a) e^(a^2) erfc(a), in t = (a - c) / (a + c).
OVERLOADED real upper_tail(real a) {
    // The result has underflowed by here.
    real end = FOR_WIDTH(10.1, 27.5), c = FOR_WIDTH(2, 4);
    a = unless_tiny(a > end ? end : a);
    real t = (a - c) * reciprocal(a + c);
#if WIDTH == 32
    real fit = polynomial(t, 0x1.1bdfaap-7f, 0x1.5c3426p-10f, -0x1.4aecb4p-10f, -0x1.bbe2b4p-12f);
    fit = polynomial(t, 0x1.4ffc1ap-3f, -0x1.bc1f28p-5f, -0x1.082858p-7f, fit);
    fit = polynomial(t, 0x1.46e80ep+0f, -0x1.7bf60ep-4f, -0x1.5407c2p-3f, fit);
#else
    real fit = mad(-0x1.301f9eb0b5123p-27, t, -0x1.3f7870100fd14p-27);
    fit = polynomial(t, 0x1.f61fc2b8a4c75p-25, 0x1.b5484d78214fdp-24, fit);
    fit = polynomial(t, 0x1.7f00015532e3ep-18, 0x1.4d316f1053d2p-22, -0x1.b7b0317dd5e52p-21, fit);
    fit = polynomial(t, 0x1.3be29160ca79fp-13, -0x1.995827ae17ecdp-16, -0x1.78e4768172294p-17, fit);
    fit = polynomial(t, 0x1.49c6724c5ab4p-8, -0x1.8d4abf19c8c82p-11, -0x1.a1df146e1e97dp-13, fit);
    fit = polynomial(t, -0x1.0fb06dff5a2bdp-4, 0x1.3079edf7a7482p-5, -0x1.0962385697402p-6, fit);
    fit = polynomial(t, 0x1.16ecefcfa5849p-4, -0x1.9ddb23c3dc1cdp-4, 0x1.7fee004e07d8cp-4, fit);
    fit = polynomial(t, 0x1.3ba5916e9fd7fp+0, -0x1.1df1ad154a292p-3, 0x1.f7f5df66fb8e1p-7, fit);
#endif
    return fit * reciprocal(mad(a, K(2), K(1))) * exp_of_pair(exact_product(-a, a));
}

real BUILTIN(erfc)(real x) {
    real tail = upper_tail(fabs(x));
    return x < 0 ? 2 - tail : tail;
}

real BUILTIN(erf)(real x) {
#if WIDTH == 32
    // A minimax fit of log2(erfc(a)), weighted for the absolute error, which is all that counts next to 1. From 4 on
    // the result rounds to 1.
    float a = fmin(fabs(x), 4), logarithm = polynomial(a, -0x1.05e23ap-3f, 0x1.5d50f8p-6f, -0x1.b31734p-10f);
    logarithm = polynomial(a, -0x1.f92c0cp-9f, -0x1.9cb428p+0f, -0x1.e371aep-1f, logarithm);
    if (fabs(x) > 1) return copysign(1 - exp2(logarithm), x);
#else
    if (fabs(x) > 1) return copysign(1 - upper_tail(fabs(x)), x);
#endif
    // A Chebyshev fit of erf(x) / x, in x^2.
    real z = unless_tiny(x) * unless_tiny(x);
#if WIDTH == 32
    real fit = polynomial(z, -0x1.b7fabap-6f, 0x1.54127p-8f, -0x1.a45088p-11f, 0x1.4a569p-14f);
    fit = polynomial(z, 0x1.20dd74p+0f, -0x1.81273ep-2f, 0x1.ce2d1p-4f, fit);
#else
    real fit = polynomial(z, -0x1.5c131500d3f88p-23, 0x1.d76af6ca49787p-27, -0x1.ac9585a44fe29p-31);
    fit = polynomial(z, 0x1.f9a2be4f731a1p-14, -0x1.f4ca838adb73bp-17, 0x1.b981d78881a5dp-20, fit);
    fit = polynomial(z, -0x1.b82ce31203772p-6, 0x1.565bccfa44156p-8, -0x1.c02db0665e53dp-11, fit);
    fit = polynomial(z, 0x1.20dd750429b6dp+0, -0x1.812746b0379c1p-2, 0x1.ce2f21a040f66p-4, fit);
#endif
    return x * fit;
}

#endif
