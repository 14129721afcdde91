// The hyperbolic functions and their inverses. They are written in terms of e^x - 1 and ln(1 + x), so that nothing
// cancels near zero.
#ifndef real
#include <prelude.h>
#define SUBJECT <hyperbolic.cl>
#include <each_float.h>
#else

// Past this, 1 / x is lost next to 1 and so is 1 next to x. Its square is still well inside float's range.
#define LARGE power_of_two(FRACTION_BITS + 2)

// The odd function that has `magnitude` at |x|, and is x itself near zero.
OVERLOADED real with_sign_of(real x, real magnitude) { return is_negligible(x) ? x : copysign(magnitude, x); }

// With E = e^|x| - 1, this is (E + E / (E + 1)) / 2.
real BUILTIN(sinh)(real x) {
    real quarter = quarter_expm1(fabs(x)), bounded = fmin(quarter, LARGE);
    return with_sign_of(x, mad(quotient(bounded, bounded + K(0.25)), K(0.5), quarter + quarter));
}

real BUILTIN(cosh)(real x) {
    real quarter = quarter_expm1(fabs(x)) + K(0.25);
    return is_negligible(x) ? 1 : mad(reciprocal(fmin(quarter, LARGE)), K(0.125), quarter + quarter);
}

#if WIDTH == 32
// Below 1 it is a minimax fit of (tanh(a) / a - 1) / a^2, in a^2. Above, 1 - 2 / (e^(2 a) + 1) loses too little to
// matter, and from 10 on that rounds to 1.
float BUILTIN(tanh)(float x) {
    float a = fabs(x), z = a * a, fit = polynomial(z, 0x1.4d92b6p-6f, -0x1.9a350cp-8f, 0x1.15691ap-10f);
    float small = mad(a * z, polynomial(z, -0x1.55546cp-2f, 0x1.10ecc2p-3f, -0x1.b642dap-5f, fit), a);
    float large = mad(reciprocal(exp2(fmin(a, 10) * K(2 * M_LOG2E)) + 1), -2.0f, 1.0f);
    return with_sign_of(x, a >= 1 ? large : small);
}
#else
// With E = e^(2 |x|) - 1, this is E / (E + 2). From 20 on that rounds to 1.
real BUILTIN(tanh)(real x) {
    real a = unless_tiny(fabs(x)), quarter = quarter_expm1(a > 20 ? 40 : a + a);
    return with_sign_of(x, quotient(quarter, quarter + K(0.5)));
}
#endif

// ln(a + sqrt(a^2 + 1)), which is ln(2 a) for a large a.
real BUILTIN(asinh)(real x) {
    real a = unless_tiny(fabs(x)), excess = a + quotient(a * a, 1 + square_root(mad(a, a, 1)));
    return with_sign_of(x, log_of_successor(a > LARGE ? a : excess) + (a > LARGE ? K(M_LN2) : 0));
}

// ln(x + sqrt(x^2 - 1)), likewise.
real BUILTIN(acosh)(real x) {
    real t = x - 1, excess = t + square_root(mad(t, t, t + t));
    real result = log_of_successor(x > LARGE ? x : excess) + (x > LARGE ? K(M_LN2) : 0);
    return x < 1 ? K(NAN) : result;
}

// ln((1 + a) / (1 - a)) / 2.
real BUILTIN(atanh)(real x) {
    real a = unless_tiny(fabs(x)), magnitude = K(0.5) * log_of_successor(quotient(a + a, 1 - a));
    return with_sign_of(x, a < 1 ? magnitude : a == 1 ? K(INFINITY) : K(NAN));
}

#undef LARGE

#endif
