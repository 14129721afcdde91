// Building blocks of the floating-point functions, for the type that each_float.h has selected.

bool TYPED(__fact_fused_fma)(void);
bool TYPED(__fact_denormals)(void);
real PRIMITIVE(fma)(real, real, real);

// x, negated if the sign bit of `sign` is set.
OVERLOADED real flip_sign(real x, bits sign) { return as_real(as_bits(x) ^ (sign & SIGN_BIT)); }

// Zero, or a denormal on a device that flushes them.
OVERLOADED bool counts_as_zero(real x) { return DENORMALS ? x == 0 : fabs(x) < SMALLEST_NORMAL; }

// A device that flushes denormals still copies them. A function that picks an operand by comparing must not.
OVERLOADED real flushed(real x) { return !DENORMALS && counts_as_zero(x) ? as_real(as_bits(x) & SIGN_BIT) : x; }

#if WIDTH > 16

bool TYPED(__fact_exact_divide_sqrt)(void);
real PRIMITIVE(sqrt)(real);
real PRIMITIVE(rsqrt)(real);

// c0 + c1 x + c2 x^2 + ...
OVERLOADED real polynomial(real x, real c0, real c1, real c2) { return mad(mad(c2, x, c1), x, c0); }
OVERLOADED real polynomial(real x, real c0, real c1, real c2, real c3) { return mad(polynomial(x, c1, c2, c3), x, c0); }

OVERLOADED int exponent_of_normal(real x) { return ((int)(as_bits(x) >> FRACTION_BITS) & (2 * BIAS + 1)) - BIAS; }

// A denormal times 2^FRACTION_BITS. The second way needs no slow path where denormals are emulated.
OVERLOADED real normalised(real denormal) {
    if (!EMULATED_DENORMALS) return denormal * power_of_two(FRACTION_BITS);
    real offset = SMALLEST_NORMAL * power_of_two(FRACTION_BITS);
    return copysign(as_real((as_bits(denormal) & FRACTION_MASK) | as_bits(offset)) - offset, denormal);
}

// For a function that cannot tell a tiny x from zero. Where denormals are emulated it gives that zero, which lets the
// compiler prove that the arithmetic after it needs no slow path.
OVERLOADED bool is_emulated_tiny(real x) { return EMULATED_DENORMALS && fabs(x) < K(0x1p-100); }
OVERLOADED real unless_tiny(real x) { return is_emulated_tiny(x) ? 0 : x; }

// Splits x into a signed significand in [1, 2) and an exponent. They mean nothing for zero, infinity and NaN.
OVERLOADED real finite_significand(real x, private int *exponent) {
    bool denormal = DENORMALS && fabs(x) < SMALLEST_NORMAL;
    real normal = denormal ? normalised(x) : x;
    *exponent = exponent_of_normal(normal) - (denormal ? FRACTION_BITS : 0);
    return as_real((as_bits(normal) & (SIGN_BIT | FRACTION_MASK)) | as_bits(1));
}

// The same, but zero, infinity and NaN come back as they are, with exponent 0.
OVERLOADED real significand(real x, private int *exponent) {
    *exponent = 0;
    if (counts_as_zero(x)) return as_real(as_bits(x) & SIGN_BIT);
    if (!isfinite(x)) return x;
    return finite_significand(x, exponent);
}

// (x + rest) * 2^by, rounded once. x is normal and is x + rest rounded, so only the sign of `rest` can matter: it
// breaks the tie when the result is denormal.
OVERLOADED real scale_rounded(real x, real rest, int by) {
    int exponent = exponent_of_normal(x) + by;
    if (exponent > -BIAS && exponent <= BIAS) return as_real(as_bits(x) + ((bits)by << FRACTION_BITS));
    if (exponent > 0) return copysign(K(INFINITY), x);

    real in_denormal_units = as_real((as_bits(x) & FRACTION_MASK) | as_bits(1)) *
                             unless_tiny(power_of_two(max(exponent + BIAS - 1 + FRACTION_BITS, -2)));
    bits count = as_bits(in_denormal_units + power_of_two(FRACTION_BITS));
    real dropped = in_denormal_units - (as_real(count) - power_of_two(FRACTION_BITS));
    rest = flip_sign(rest, as_bits(x));
    if (dropped == K(0.5) && rest > 0) count++;
    if (dropped == K(-0.5) && rest < 0) count--;
    return flip_sign(as_real(count - as_bits(power_of_two(FRACTION_BITS))), as_bits(x));
}

// A pair is the unrounded sum of its two lanes, the first of which is that sum rounded.

OVERLOADED pair exact_sum(real a, real b) {
    real sum = a + b, b_part = sum - a;
    return (pair)(sum, (a - (sum - b_part)) + (b - b_part));
}

// For |a| >= |b|, or a = 0.
OVERLOADED pair exact_ordered_sum(real a, real b) {
    real sum = a + b;
    return (pair)(sum, b - (sum - a));
}

// x rounded to half its digits, so that the product of two such numbers is exact.
OVERLOADED real leading_digits(real x) {
    if (EMULATED_DENORMALS) {
        // Veltkamp's split, through which the compiler can follow how small x may be.
        real spread = x * (power_of_two(FRACTION_BITS / 2 + 1) + 1);
        return spread - (spread - x);
    }
    bits unit = (bits)1 << (FRACTION_BITS / 2 + 1);
    return as_real((as_bits(x) + unit / 2) & -unit);
}

OVERLOADED pair exact_product(real a, real b) {
    real product = a * b;
    if (FUSED_FMA) return (pair)(product, PRIMITIVE(fma)(a, b, -product));
    real a1 = leading_digits(a), a0 = a - a1, b1 = leading_digits(b), b0 = b - b1;
    // Each of these products is exact, so it does not matter whether it is fused.
    return (pair)(product, mad(a0, b0, mad(a0, b1, mad(a1, b0, mad(a1, b1, -product)))));
}

// a * b + c with no error from the product. It equals fma where the sum cancels, and is far cheaper than a software
// fma elsewhere.
OVERLOADED real residual(real a, real b, real c) {
    if (FUSED_FMA) return PRIMITIVE(fma)(a, b, c);
    pair product = exact_product(a, b);
    return (c + product.x) + product.y;
}

OVERLOADED pair pair_sum(pair a, pair b) {
    pair sum = exact_sum(a.x, b.x);
    return exact_ordered_sum(sum.x, sum.y + (a.y + b.y));
}

OVERLOADED pair pair_product(pair a, pair b) {
    pair product = exact_product(a.x, b.x);
    return exact_ordered_sum(product.x, mad(a.x, b.y, mad(a.y, b.x, product.y)));
}

// 1 / y within a few ulp, for y well inside float's range. Vulkan promises doubles only float's precision.
OVERLOADED real reciprocal(real y) {
    if (WIDTH == 32 || EXACT_DIVIDE_SQRT) return 1 / y;
    real guess = (real)(1 / (float)y), error = mad(-y, guess, 1);
    return mad(mad(error, error, error), guess, guess);
}

// x / y within little more than half an ulp, for the same y.
OVERLOADED real quotient(real x, real y) {
    if (EXACT_DIVIDE_SQRT) return x / y;
    real inverse = reciprocal(y), guess = x * inverse;
    return mad(residual(-guess, y, x), inverse, guess);
}

// Below this an odd function with slope 1 rounds to x, and an even one to its value at zero.
OVERLOADED bool is_negligible(real x) { return fabs(x) < power_of_two(-FRACTION_BITS - 2); }

// Defined with their subjects.
OVERLOADED real square_root(real x);
OVERLOADED real quarter_expm1(real x);
OVERLOADED real natural_log(real x);
OVERLOADED real log_of_successor(real x);
OVERLOADED pair of_half_turns(real x);
OVERLOADED real exp_of_pair(pair x);
OVERLOADED pair log_as_pair(real x);
OVERLOADED real log_or_limit(real x, real value);
OVERLOADED pair rounded_sum(pair x, real y);

#endif
