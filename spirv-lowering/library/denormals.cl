// Double arithmetic with gradual underflow, on a device that flushes denormals. The compiler calls this for the rare
// operands that the hardware may get wrong. No operand or result of an instruction here is ever a denormal.
#include <prelude.h>

#define DOUBLE_SIGN 0x8000000000000000ul
#define DOUBLE_FRACTION 0x000ffffffffffffful

// Splits x into a signed significand in [1, 2) and an exponent. Infinity and NaN stay as they are, and so does zero,
// whose exponent is so low that no product with it outweighs another number.
static double split_by_bits(double x, private long *exponent) {
    ulong magnitude = as_ulong(x) & ~DOUBLE_SIGN;
    ulong in_denormal_units = as_ulong(as_double(magnitude | as_ulong(0x1p52)) - 0x1p52);
    bool is_small = magnitude <= DOUBLE_FRACTION;
    ulong normal = is_small ? in_denormal_units : magnitude, field = normal >> 52;
    *exponent = field - (is_small ? 1023 + 1074L : 1023L);
    ulong significand = (as_ulong(x) & DOUBLE_SIGN) | as_ulong(1.0) | (normal & DOUBLE_FRACTION);
    return as_double(field - 1 < 2046 ? significand : as_ulong(x));
}

// 2^exponent, for an exponent up to 1023. Far below a product's last bit only a term's sign matters, so it stops there.
static double alignment_factor(long exponent) { return as_double((max(exponent, -200L) + 1023) << 52); }

// (x + rest) 2^exponent, as scale_rounded gives it but with no branch, which takes a driver less time to compile.
static double scale_without_branch(double x, double rest, long exponent) {
    long bounded = clamp(exponent, -2000L, 2000L), first = bounded >> 1;
    double normal = x * as_double((first + 1023) << 52) * as_double((bounded - first + 1023) << 52);

    // Below 1, in units of the smallest normal number, adding 1 rounds as a denormal is rounded.
    double scaled = fabs(x) * alignment_factor(min(exponent + 1022, 500L));
    double sum = scaled + 1, dropped = scaled - (sum - 1);
    bool tie_went_wrong = (fabs(dropped) == 0x1p-53) & (dropped * x * rest > 0);
    ulong count = as_ulong(tie_went_wrong ? sum + (dropped + dropped) : sum) - as_ulong(1.0);
    double denormal = as_double(count | (as_ulong(x) & DOUBLE_SIGN));
    return scaled < 1 ? denormal : normal;
}

// a / b or sqrt(a) if the flag says so, and else a * b + c, each rounded once. The compiler asks only for what the
// device has a correctly rounded instruction for.
double __clvk_with_denormals(double a, double b, double c, bool divides, bool takes_root) {
    long a_exponent, b_exponent, c_exponent;
    double ma = split_by_bits(a, &a_exponent), mb = split_by_bits(b, &b_exponent), mc = split_by_bits(c, &c_exponent);

    // The result is (value.x + value.y) 2^exponent, or `plain` where that is zero, infinite or NaN.
    long exponent = max(a_exponent + b_exponent, c_exponent);
    double factor = ma * alignment_factor(a_exponent + b_exponent - exponent);
    double addend = mc * alignment_factor(c_exponent - exponent);
    double2 value = rounded_sum(exact_product(factor, mb), addend);
    double plain = factor * mb + addend;
    if (divides) {
        plain = ma / mb;
        value = (double2)(plain, residual(-plain, mb, ma) * mb);
        exponent = a_exponent - b_exponent;
    }
    if (takes_root) {
        plain = __prim_sqrt_f64(a_exponent & 1 ? ma + ma : ma);
        value = (double2)(plain, 0);
        exponent = a_exponent >> 1;
    }
    double scaled = scale_without_branch(value.x, value.y, exponent);
    return isnormal(value.x) ? scaled : plain;
}
