// The half-precision math functions that need more than half's range or precision: they are computed in float.
#include <prelude.h>

#define IN_FLOAT_1(name)                                                                                               \
    half __clvk_##name##_f16(half x) { return to_half(name((float)x)); }
#define IN_FLOAT_2(name)                                                                                               \
    half __clvk_##name##_f16(half x, half y) { return to_half(name((float)x, (float)y)); }
#define IN_FLOAT_WITH_INT(name)                                                                                        \
    half __clvk_##name##_f16(half x, int n) { return to_half(name((float)x, n)); }
#define IN_FLOAT_WITH_INT_RESULT(name)                                                                                 \
    half __clvk_##name##_f16(half x, private int *n) { return to_half(__clvk_##name##_f32((float)x, n)); }

IN_FLOAT_1(acos) IN_FLOAT_1(asin) IN_FLOAT_1(atan) IN_FLOAT_2(atan2)
IN_FLOAT_1(acospi) IN_FLOAT_1(asinpi) IN_FLOAT_1(atanpi) IN_FLOAT_2(atan2pi)
IN_FLOAT_1(cos) IN_FLOAT_1(sin) IN_FLOAT_1(tan) IN_FLOAT_1(cospi) IN_FLOAT_1(sinpi) IN_FLOAT_1(tanpi)
IN_FLOAT_1(cosh) IN_FLOAT_1(sinh) IN_FLOAT_1(tanh) IN_FLOAT_1(acosh) IN_FLOAT_1(asinh) IN_FLOAT_1(atanh)
IN_FLOAT_1(exp) IN_FLOAT_1(exp2) IN_FLOAT_1(exp10) IN_FLOAT_1(expm1)
IN_FLOAT_1(log) IN_FLOAT_1(log2) IN_FLOAT_1(log10) IN_FLOAT_1(log1p) IN_FLOAT_1(logb)
IN_FLOAT_1(erf) IN_FLOAT_1(erfc) IN_FLOAT_1(lgamma) IN_FLOAT_1(tgamma)
IN_FLOAT_1(sqrt) IN_FLOAT_1(rsqrt) IN_FLOAT_1(cbrt) IN_FLOAT_2(hypot)
IN_FLOAT_2(pow) IN_FLOAT_2(powr) IN_FLOAT_WITH_INT(pown) IN_FLOAT_WITH_INT(rootn) IN_FLOAT_WITH_INT(ldexp)
IN_FLOAT_2(fmod) IN_FLOAT_2(remainder)

float __clvk_frexp_f32(float, private int *);
float __clvk_lgamma_r_f32(float, private int *);
IN_FLOAT_WITH_INT_RESULT(frexp)
IN_FLOAT_WITH_INT_RESULT(lgamma_r)

half __clvk_div_f16(half x, half y) { return to_half((float)x / (float)y); }
int __clvk_ilogb_f16(half x) { return ilogb((float)x); }

float __clvk_remquo_f32(float, float, private int *);
half __clvk_remquo_f16(half x, half y, private int *n) { return to_half(__clvk_remquo_f32((float)x, (float)y, n)); }

half __clvk_sincos_f16(half x, private half *cosine) {
    *cosine = cos(x);
    return sin(x);
}
