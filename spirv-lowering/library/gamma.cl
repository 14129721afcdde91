// tgamma, from Stirling's series. The logarithm is carried as a pair, since e^lgamma(x) loses hundreds of ulp.
#ifndef real
#include <prelude.h>
#define SUBJECT <gamma.cl>
#include <each_float.h>
#else

// ln(gamma(z)) for z >= 12.
OVERLOADED pair stirling(pair z) {
    real w = reciprocal(z.x), w2 = w * w;
    real series = polynomial(w2, K(-1.0 / 1680), K(1.0 / 1188), K(-691.0 / 360360), K(1.0 / 156));
    series = w * polynomial(w2, K(1.0 / 12), K(-1.0 / 360), K(1.0 / 1260), series);
    pair half_ln_2pi = (pair)(K(0x1.d67f1c864beb5p-1), FOR_WIDTH(0x1.0c97d6p-26, -0x1.65b5a1b7ff5dfp-55));
    pair ln_z = pair_sum(log_as_pair(z.x), (pair)(z.y * w, 0));
    pair leading = pair_sum(pair_product(pair_sum(z, (pair)(K(-0.5), 0)), ln_z), -z);
    return pair_sum(leading, pair_sum(half_ln_2pi, (pair)(series, 0)));
}

real BUILTIN(tgamma)(real x) {
    if (is_negligible(x)) return BUILTIN(div)(1, x);
    if (isnan(x) || (x < 0 && x == trunc(x))) return K(NAN);

    // gamma(a) = gamma(z) / (a (a + 1) ... (z - 1)). Past 200 every result overflows or underflows.
    real a = fmin(fabs(x), K(200));
    pair z = (pair)(a, 0), rising = (pair)(1, 0);
    while (z.x < 12) {
        rising = pair_product(rising, z);
        z = pair_sum(z, (pair)(1, 0));
    }
    // gamma(-a) = pi / (a sinpi(-a) gamma(a)). The divisor joins the exponent, so that nothing overflows early.
    real divisor = x > 0 ? rising.x : quotient(a * sinpi(x), rising.x) * K(M_1_PI);
    pair ln_gamma = stirling(z);
    pair exponent = pair_sum(x > 0 ? ln_gamma : -ln_gamma, -log_as_pair(fabs(divisor)));
    return copysign(exp_of_pair(exponent), divisor);
}

#endif
