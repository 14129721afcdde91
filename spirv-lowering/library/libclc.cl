// The functions that come from libclc, and the answers to what libclc asks about the device.
#include <prelude.h>

bool __clc_fp16_subnormals_supported(void) { return __fact_denormals_f16(); }
bool __clc_fp32_subnormals_supported(void) { return __fact_denormals_f32(); }
bool __clc_fp64_subnormals_supported(void) { return __fact_denormals_f64(); }
bool __clc_runtime_has_hw_fma32(void) { return __fact_fused_fma_f32(); }

// A mangled name holds the length of the plain one, and a letter for each parameter.
#define FROM_LIBCLC_1(length, name)                                                                                    \
    float __libclc__Z##length##name##f(float);                                                                         \
    double __libclc__Z##length##name##d(double);                                                                       \
    float __clvk_##name##_f32(float x) { return __libclc__Z##length##name##f(x); }                                     \
    double __clvk_##name##_f64(double x) { return __libclc__Z##length##name##d(x); }

#define FROM_LIBCLC_2(length, name)                                                                                    \
    float __libclc__Z##length##name##ff(float, float);                                                                 \
    double __libclc__Z##length##name##dd(double, double);                                                              \
    float __clvk_##name##_f32(float x, float y) { return __libclc__Z##length##name##ff(x, y); }                        \
    double __clvk_##name##_f64(double x, double y) { return __libclc__Z##length##name##dd(x, y); }

FROM_LIBCLC_1(4, acos)
FROM_LIBCLC_1(5, acosh)
FROM_LIBCLC_1(6, acospi)
FROM_LIBCLC_1(4, asin)
FROM_LIBCLC_1(5, asinh)
FROM_LIBCLC_1(6, asinpi)
FROM_LIBCLC_1(4, atan)
FROM_LIBCLC_1(5, atanh)
FROM_LIBCLC_1(6, atanpi)
FROM_LIBCLC_2(5, atan2)
FROM_LIBCLC_2(7, atan2pi)
FROM_LIBCLC_1(4, cbrt)
FROM_LIBCLC_1(4, cosh)
FROM_LIBCLC_1(3, erf)
FROM_LIBCLC_1(4, erfc)
FROM_LIBCLC_1(5, expm1)
FROM_LIBCLC_1(6, lgamma)
FROM_LIBCLC_1(5, log1p)
FROM_LIBCLC_1(4, sinh)
FROM_LIBCLC_1(4, tanh)

float __libclc__Z8lgamma_rfPi(float, private int *);
double __libclc__Z8lgamma_rdPi(double, private int *);
float __clvk_lgamma_r_f32(float x, private int *sign) { return __libclc__Z8lgamma_rfPi(x, sign); }
double __clvk_lgamma_r_f64(double x, private int *sign) { return __libclc__Z8lgamma_rdPi(x, sign); }
