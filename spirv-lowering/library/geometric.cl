// The geometric functions and hypot. A sum of squares is tried as it is, and rescaled only if it left the safe range.
#ifndef real
#include <prelude.h>
#define SUBJECT <geometric.cl>
#define WITH_HALF
#include <each_float.h>
#else

#define VECTOR(N) JOIN(real, N)
#define VECTOR_BUILTIN(name, N) JOIN(BUILTIN(name), x##N)

real VECTOR_BUILTIN(dot, 2)(VECTOR(2) a, VECTOR(2) b) { return mad(a.y, b.y, a.x * b.x); }
real VECTOR_BUILTIN(dot, 3)(VECTOR(3) a, VECTOR(3) b) { return mad(a.z, b.z, dot(a.xy, b.xy)); }
real VECTOR_BUILTIN(dot, 4)(VECTOR(4) a, VECTOR(4) b) { return mad(a.w, b.w, dot(a.xyz, b.xyz)); }
real VECTOR_BUILTIN(dot, 8)(VECTOR(8) a, VECTOR(8) b) { return dot(a.lo, b.lo) + dot(a.hi, b.hi); }

real VECTOR_BUILTIN(dot, 16)(VECTOR(16) a, VECTOR(16) b) {
    return VECTOR_BUILTIN(dot, 8)(a.lo, b.lo) + VECTOR_BUILTIN(dot, 8)(a.hi, b.hi);
}

VECTOR(3) VECTOR_BUILTIN(cross, 3)(VECTOR(3) a, VECTOR(3) b) { return mad(a.yzx, b.zxy, -(a.zxy * b.yzx)); }
VECTOR(4) VECTOR_BUILTIN(cross, 4)(VECTOR(4) a, VECTOR(4) b) { return (VECTOR(4))(cross(a.xyz, b.xyz), 0); }

real BUILTIN(length)(real x) { return fabs(x); }
real BUILTIN(distance)(real x, real y) { return fabs(x - y); }
real BUILTIN(normalize)(real x) { return isnan(x) ? x : sign(x); }

#if WIDTH == 16

// Float's range and precision cover any sum of squared halves.
#define MEASURES(N)                                                                                                    \
    static float##N widen##N(half##N x) { return __builtin_convertvector(x, float##N); }                               \
    half __clvk_length_f16x##N(half##N x) { return to_half(fast_length(widen##N(x))); }                                \
    half __clvk_distance_f16x##N(half##N x, half##N y) { return to_half(fast_distance(widen##N(x), widen##N(y))); }    \
    half##N __clvk_normalize_f16x##N(half##N x) { return narrow(normalize(widen##N(x))); }

OVERLOADED half2 narrow(float2 x) { return (half2)(to_half(x.x), to_half(x.y)); }
OVERLOADED half3 narrow(float3 x) { return (half3)(narrow(x.xy), to_half(x.z)); }
OVERLOADED half4 narrow(float4 x) { return (half4)(narrow(x.xy), narrow(x.zw)); }

#else

// Nothing overflowed, and whatever underflowed is too small to count.
OVERLOADED bool is_safe_sum(real squares) {
    bits lowest = as_bits(power_of_two(FRACTION_BITS + 4 - BIAS));
    return as_bits(squares) - lowest < INFINITY_BITS - lowest;
}

// The exponent of a factor that brings a vector with an unsafe sum of squares into range.
OVERLOADED int rescue_exponent(real squares) { return squares < 1 ? BIAS * 3 / 4 : -BIAS * 3 / 4; }

#define MEASURES(N)                                                                                                    \
    real VECTOR_BUILTIN(length, N)(VECTOR(N) x) {                                                                      \
        real squares = dot(x, x), unscale = 1;                                                                         \
        if (!is_safe_sum(squares)) {                                                                                   \
            x *= power_of_two(rescue_exponent(squares));                                                               \
            unscale = power_of_two(-rescue_exponent(squares));                                                         \
            squares = dot(x, x);                                                                                       \
        }                                                                                                              \
        return sqrt(squares) * unscale;                                                                                \
    }                                                                                                                  \
    real VECTOR_BUILTIN(distance, N)(VECTOR(N) x, VECTOR(N) y) { return length(x - y); }                               \
    VECTOR(N) VECTOR_BUILTIN(normalize, N)(VECTOR(N) x) {                                                              \
        real squares = dot(x, x);                                                                                      \
        if (is_safe_sum(squares)) return x * rsqrt(squares);                                                           \
        real scale = power_of_two(rescue_exponent(squares));                                                           \
        VECTOR(N) scaled = x * scale;                                                                                  \
        if (isinf(dot(scaled, scaled))) {                                                                              \
            x = scaled = copysign(select((VECTOR(N))0, (VECTOR(N))1, isinf(x)), x);                                    \
            scale = 1;                                                                                                 \
        }                                                                                                              \
        squares = dot(scaled, scaled);                                                                                 \
        if (squares == 0) return scaled;                                                                               \
        /* Scaling down comes last, or it would lose the small lanes. */                                               \
        return scale > 1 ? scaled * rsqrt(squares) : x * rsqrt(squares) * scale;                                       \
    }

real BUILTIN(hypot)(real x, real y) { return isinf(x) || isinf(y) ? K(INFINITY) : length((pair)(x, y)); }

#endif

MEASURES(2)
MEASURES(3)
MEASURES(4)
#undef MEASURES

#if WIDTH == 32

float __clvk_fast_length_f32(float x) { return fabs(x); }
float __clvk_fast_distance_f32(float x, float y) { return fabs(x - y); }
float __clvk_fast_normalize_f32(float x) { return normalize(x); }

#define FAST_MEASURES(N)                                                                                               \
    float __clvk_fast_length_f32x##N(float##N x) { return __prim_sqrt_f32(dot(x, x)); }                                \
    float __clvk_fast_distance_f32x##N(float##N x, float##N y) { return fast_length(x - y); }                          \
    float##N __clvk_fast_normalize_f32x##N(float##N x) {                                                               \
        float squares = dot(x, x);                                                                                     \
        return x * (squares < FLT_MIN ? 1 : __prim_rsqrt_f32(squares));                                                \
    }

FAST_MEASURES(2)
FAST_MEASURES(3)
FAST_MEASURES(4)

#endif

#endif
