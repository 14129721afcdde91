// erf and erfc for float. libclc's are four times as long, and its erfc misses the bound.
#include <prelude.h>

// erfc(a) for a >= 0. With t = (a - 2) / (a + 2), the polynomial is a Chebyshev fit of (1 + 2 a) e^(a^2) erfc(a).
static float upper_tail(float a) {
    // The result has underflowed by here.
    a = a > 10.1f ? 10.1f : a;
    float t = (a - 2) / (a + 2);
    float fit = polynomial(t, 0x1.1bdfaap-7f, 0x1.5c3426p-10f, -0x1.4aecb4p-10f, -0x1.bbe2b4p-12f);
    fit = polynomial(t, 0x1.4ffc1ap-3f, -0x1.bc1f28p-5f, -0x1.082858p-7f, fit);
    fit = polynomial(t, 0x1.46e80ep+0f, -0x1.7bf60ep-4f, -0x1.5407c2p-3f, fit);
    return fit / mad(a, 2.0f, 1.0f) * exp_of_pair(exact_product(-a, a));
}

float __clvk_erfc_f32(float x) {
    float tail = upper_tail(fabs(x));
    return x < 0 ? 2 - tail : tail;
}

float __clvk_erf_f32(float x) {
    if (fabs(x) > 1) return copysign(1 - upper_tail(fabs(x)), x);
    // A Chebyshev fit of erf(x) / x, in x^2.
    float fit = polynomial(x * x, -0x1.b7fabap-6f, 0x1.54127p-8f, -0x1.a45088p-11f, 0x1.4a569p-14f);
    return x * polynomial(x * x, 0x1.20dd74p+0f, -0x1.81273ep-2f, 0x1.ce2d1p-4f, fit);
}
