// The two families of float functions that trade precision for speed.
#include <prelude.h>

// `native_*` is the hardware's instruction, whatever its precision.
float __clvk_native_sin_f32(float x) { return __prim_sin_f32(x); }
float __clvk_native_cos_f32(float x) { return __prim_cos_f32(x); }
float __clvk_native_tan_f32(float x) { return __prim_sin_f32(x) * (1 / __prim_cos_f32(x)); }
float __clvk_native_exp_f32(float x) { return __prim_exp_f32(x); }
float __clvk_native_exp2_f32(float x) { return __prim_exp2_f32(x); }
float __clvk_native_exp10_f32(float x) { return __prim_exp2_f32(x * (float)(M_LN10 / M_LN2)); }
float __clvk_native_log_f32(float x) { return __prim_log_f32(x); }
float __clvk_native_log2_f32(float x) { return __prim_log2_f32(x); }
float __clvk_native_log10_f32(float x) { return __prim_log2_f32(x) * (float)(M_LN2 / M_LN10); }
float __clvk_native_powr_f32(float x, float y) { return __prim_exp2_f32(y * __prim_log2_f32(x)); }
float __clvk_native_sqrt_f32(float x) { return __prim_sqrt_f32(x); }
float __clvk_native_rsqrt_f32(float x) { return __prim_rsqrt_f32(x); }
float __clvk_native_recip_f32(float x) { return 1 / x; }
float __clvk_native_divide_f32(float x, float y) { return x / y; }

// `half_*` may be off by 8192 ulp, but that is relative to the result and every edge case must be right. The hardware
// promises neither, so these are the full functions.
float __clvk_div_f32(float, float);
float __clvk_half_sin_f32(float x) { return sin(x); }
float __clvk_half_cos_f32(float x) { return cos(x); }
float __clvk_half_tan_f32(float x) { return tan(x); }
float __clvk_half_exp_f32(float x) { return exp(x); }
float __clvk_half_exp2_f32(float x) { return exp2(x); }
float __clvk_half_exp10_f32(float x) { return exp10(x); }
float __clvk_half_log_f32(float x) { return log(x); }
float __clvk_half_log2_f32(float x) { return log2(x); }
float __clvk_half_log10_f32(float x) { return log10(x); }
float __clvk_half_powr_f32(float x, float y) { return powr(x, y); }
float __clvk_half_sqrt_f32(float x) { return sqrt(x); }
float __clvk_half_rsqrt_f32(float x) { return rsqrt(x); }
float __clvk_half_recip_f32(float x) { return __clvk_div_f32(1, x); }
float __clvk_half_divide_f32(float x, float y) { return __clvk_div_f32(x, y); }
