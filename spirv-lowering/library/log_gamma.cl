// lgamma and lgamma_r. The specification sets them no bound. These keep their relative error small everywhere but next
// to the zeros on the negative axis.
#ifndef real
#include <prelude.h>
#define SUBJECT <log_gamma.cl>
#include <each_float.h>
#else

// ln(gamma(a)) for a > 0. Below 4.5, gamma(a + 1) = a gamma(a) leads to gamma(2 + t) with |t| <= 1/2. From there on it
// is Stirling's series. Both need one logarithm.
OVERLOADED real log_gamma(real a) {
    real whole = rint(a), t = unless_tiny(a - whole);
    real factors = whole < 2 ? a * (whole == 0 ? a + 1 : 1) : whole == 2 ? 1 : (a - 1) * (whole == 3 ? 1 : a - 2);
    real ln = natural_log(whole > 4 ? a : factors);

    // A Chebyshev fit of ln(gamma(2 + t)) / t.
#if WIDTH == 32
    real near = mad(0x1.2741f2p-11f, t, -0x1.581492p-10f);
    near = polynomial(t, 0x1.5133fap-6f, -0x1.e2c40cp-8f, 0x1.79beb8p-9f, near);
    near = polynomial(t, 0x1.b0ee6p-2f, 0x1.4a34ccp-2f, -0x1.13e104p-4f, near);
#else
    real near = mad(-0x1.338e0240f6596p-21, t, 0x1.466846c98c851p-20);
    near = polynomial(t, -0x1.3d301f8978decp-17, 0x1.1d92b46eafca4p-18, -0x1.0a186f9f66388p-19, near);
    near = polynomial(t, 0x1.a1239ca80f0e1p-14, -0x1.78da7d86348abp-15, 0x1.5887a61d7c346p-16, near);
    near = polynomial(t, -0x1.38ac5c1408267p-10, 0x1.0b36b96476b82p-11, -0x1.d3fd5f2e6404fp-13, near);
    near = polynomial(t, 0x1.51322ac7e6bf8p-6, -0x1.e404fc21aacf8p-8, 0x1.7add6e94787a1p-9, near);
    near = polynomial(t, 0x1.b0ee6072093cep-2, 0x1.4a34cc4a60f93p-2, -0x1.13e001a5575e2p-4, near);
#endif
    // A Chebyshev fit, in w^2, of what Stirling's formula leaves out, over w.
    real w = reciprocal(fmin(a, K(0x1p60))), z = w * w;
#if WIDTH == 32
    real series = mad(-0x1.671bf4p-9f, z, 0x1.555516p-4f);
#else
    real series = mad(-0x1.73be70ac0f36ep-7, z, 0x1.59a9ecd900146p-8);
    series = polynomial(z, -0x1.3812073f2c053p-11, 0x1.b8d7b153661d7p-11, -0x1.eba51a1a324dap-10, series);
    series = polynomial(z, 0x1.5555555555551p-4, -0x1.6c16c16bbff83p-9, 0x1.a019ff588b7bep-11, series);
#endif
    // The constant is (ln(2 pi) - 1) / 2.
    real far = mad(a - K(0.5), ln - 1, mad(w, series, K(0x1.acfe390c97d69p-2)));
    return whole > 4 ? far : mad(t, near, whole < 2 ? 0 - ln : ln);
}

real BUILTIN(lgamma_r)(real x, private int *sign) {
    real a = fabs(x), result = log_gamma(a);
    *sign = 1;
    if (x < 0) {
        // gamma(-a) = pi / (a sinpi(-a) gamma(a)). For a tiny a that product would underflow, and the result is the
        // same on both sides of zero.
        real sine = of_half_turns(x).x;
        *sign = signbit(sine) ? -1 : 1;
        if (!is_negligible(x)) result = -natural_log(fabs(sine) * a * K(M_1_PI)) - result;
    }
    bool is_pole = counts_as_zero(x) || (x < 0 && x == trunc(x));
    if (is_pole) *sign = 0;
    return is_pole ? K(INFINITY) : result;
}

real BUILTIN(lgamma)(real x) {
    int sign;
    return BUILTIN(lgamma_r)(x, &sign);
}

#endif
