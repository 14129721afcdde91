// cbrt: the hardware's float logarithm and exponential give a guess, and Newton's method refines it.
#ifndef real
#include <prelude.h>
#define SUBJECT <cube_root.cl>
#include <each_float.h>
#else

real BUILTIN(cbrt)(real x) {
    int exponent;
    real m = significand(x, &exponent);
    // |x| = a 8^third, with a in [1, 8). The offset makes the division round down.
    int third = (int)((uint)(exponent + 3 * BIAS) / 3) - BIAS;
    real a = unless_tiny(as_real(as_bits(fabs(m)) + ((bits)(exponent - 3 * third) << FRACTION_BITS)));

    // The inverse of the root needs no division to refine.
    real inverse = (real)__prim_exp2_f32(__prim_log2_f32((float)a) * (-1.0f / 3));
    if (WIDTH == 64) inverse = mad(mad(-a * inverse, inverse * inverse, 1), inverse * K(1.0 / 3), inverse);
    real root = unless_tiny(a * inverse * inverse);
    pair square = exact_product(root, root);
    real shortfall = mad(-square.y, root, residual(-square.x, root, a));
    root = mad(shortfall, unless_tiny(inverse * inverse * K(1.0 / 3)), root);
    real result = flip_sign(as_real(as_bits(root) + ((bits)third << FRACTION_BITS)), as_bits(x));
    return isnormal(m) ? result : m;
}

#endif
