// What the compiler offers to the library, and the helpers that every subject shares.
//
// Inside the library `/` and casts are the raw Vulkan instructions, and `+`, `-` and `*` are never contracted or
// reordered. A call to an ordinary builtin comes back to the library's `__clvk_<name>_<type>`.
#pragma once
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

// Each of these folds to a constant.
bool __fact_relaxed_math(void);
bool __fact_want_exact_divide_sqrt(void);
bool __fact_round_to_nearest_f16(void);
bool __fact_float64(void);
bool __fact_int64(void);
bool __fact_software(void);
bool __fact_emulated_denormals_f64(void);

enum { TO_NEAREST, TOWARD_ZERO, UPWARD, DOWNWARD };

#define OVERLOADED static __attribute__((overloadable, unused))
#define JOIN_EXPANDED(a, b) a##b
#define JOIN(a, b) JOIN_EXPANDED(a, b)

// These take their meaning from the type that each_float.h has selected.
#define TYPED(name) JOIN(name##_f, WIDTH)
#define BUILTIN(name) TYPED(__clvk_##name)
#define PRIMITIVE(name) TYPED(__prim_##name)
#define FUSED_FMA TYPED(__fact_fused_fma)()
#define EXACT_DIVIDE_SQRT TYPED(__fact_exact_divide_sqrt)()
#define DENORMALS TYPED(__fact_denormals)()
#define EMULATED_DENORMALS (WIDTH == 64 && __fact_emulated_denormals_f64())
#define pair JOIN(real, 2)
#define as_real(x) JOIN(as_, real)((bits)(x))
#define as_bits(x) JOIN(as_, bits)((real)(x))
#define K(literal) ((real)(literal))
#define SIGN_BIT ((bits)1 << (WIDTH - 1))
#define FRACTION_MASK (((bits)1 << FRACTION_BITS) - 1)
#define INFINITY_BITS ((bits)(2 * BIAS + 1) << FRACTION_BITS)
#define power_of_two(exponent) as_real((bits)((exponent) + BIAS) << FRACTION_BITS)
#define SMALLEST_NORMAL power_of_two(1 - BIAS)
// Adding this to a small number rounds it to an integer, which the sum's low bits then hold.
#define ROUNDER ((real)((bits)3 << (FRACTION_BITS - 1)))

// Clang folds the choice and the cast, so f32 code never holds a double.
#define FOR_WIDTH(f32, f64) K(WIDTH == 32 ? (f32) : (f64))
// ln 2 in two parts. The first is so short that its product with any exponent is exact.
#define LN2_HIGH FOR_WIDTH(0x1.62e4p-1, 0x1.62e42fefa4p-1)
#define LN2_LOW FOR_WIDTH(0x1.7f7d1cp-20, -0x1.8432a1b0e2634p-43)
#define LOG10_2_HIGH FOR_WIDTH(0x1.344p-2, 0x1.34413509f8p-2)
#define LOG10_2_LOW FOR_WIDTH(0x1.3509f8p-18, -0x1.80433b83b532ap-44)

float __prim_sin_f32(float);
float __prim_cos_f32(float);
float __prim_exp_f32(float);
float __prim_exp2_f32(float);
float __prim_log_f32(float);
float __prim_log2_f32(float);

// Returns `value` from an f32 function if `condition` holds.
#define FLOAT_SHORTCUT(condition, value) JOIN(SHORTCUT_, WIDTH)(condition, value)
#define SHORTCUT_32(condition, value) if (condition) return value
#define SHORTCUT_64(condition, value)
#define RELAXED(value) FLOAT_SHORTCUT(__fact_relaxed_math(), value)

OVERLOADED bool rounds_outward(uint rounding, bool negative) { return rounding == (negative ? DOWNWARD : UPWARD); }

half __clvk_convert_f16_f32(float, uint rounding, uint saturate);
OVERLOADED half to_half(float x) { return __clvk_convert_f16_f32(x, TO_NEAREST, false); }

#define SUBJECT <helpers.h>
#define WITH_HALF
#include <each_float.h>
