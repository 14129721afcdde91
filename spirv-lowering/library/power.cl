// pow, powr, pown and rootn: e^(y ln x), with the product carried as a pair.
#ifndef real
#include <prelude.h>
#define SUBJECT <power.cl>
#include <each_float.h>
#else

// x^y for x >= 0. Zeros and infinities give their limits, and 0^0, infinity^0 and 1^infinity give NaN.
OVERLOADED real power(real x, pair y) {
    RELAXED(native_powr(x, y.x));
    pair logarithm = log_as_pair(x);
    pair product = exact_product(log_or_limit(x, logarithm.x), y.x);
    real low = mad(logarithm.x, y.y, mad(logarithm.y, y.x, product.y));
    // Splitting a huge y overflows. That matters only here, since any other product with it is out of range.
    return exp_of_pair((pair)(product.x, x == 1 ? 0 : low));
}

OVERLOADED pair TYPED(integer_as_pair)(int n) { return exact_ordered_sum((real)(n & ~0xff), (real)(n & 0xff)); }

real BUILTIN(powr)(real x, real y) { return power(x, (pair)(y, 0)); }

real BUILTIN(pow)(real x, real y) {
    // This comes before any branch, so that a loop which keeps x need not take its logarithm again.
    real magnitude = power(fabs(x), (pair)(y, 0));
    // The commonest constant exponent. For a constant, all else folds away.
    if (y == 2) return x * x;
    if (x > 0 && x != 1 && y != 0) return magnitude;

    if (y == 0 || x == 1 || (x == -1 && isinf(y))) return 1;
    bool integer = y == trunc(y), odd = integer && y * K(0.5) != trunc(y * K(0.5));
    if (x < 0 && !integer && !isinf(x)) return K(NAN);
    return flip_sign(magnitude, odd ? as_bits(x) : 0);
}

real BUILTIN(pown)(real x, int n) {
    if (n >= 0 && n <= 4) return n == 0 ? 1 : n == 1 ? x : n == 2 ? x * x : n == 3 ? x * x * x : (x * x) * (x * x);
    return flip_sign(power(fabs(x), TYPED(integer_as_pair)(n)), n & 1 ? as_bits(x) : 0);
}

real BUILTIN(rootn)(real x, int n) {
    if (n == 0 || (x < 0 && !(n & 1))) return K(NAN);
    pair degree = TYPED(integer_as_pair)(n);
    real inverse = reciprocal(degree.x), low = mad(-inverse, degree.y, residual(-inverse, degree.x, K(1))) * inverse;
    return flip_sign(power(fabs(x), (pair)(inverse, low)), n & 1 ? as_bits(x) : 0);
}

#endif
