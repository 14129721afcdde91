// Conversions between the floating-point formats. Half is also handled as bare bits, for vload_half and vstore_half on
// devices without the type.
#include <prelude.h>

float __prim_unpackhalf(uint);

// Turns the bits of a magnitude that was rounded to a neighbour into those of the one that `rounding` wants.
OVERLOADED uint redirect(uint nearby, bool was_increased, bool was_reduced, uint rounding, bool negative) {
    return rounds_outward(rounding, negative) ? nearby + was_reduced : nearby - was_increased;
}

float __clvk_half_bits_to_f32(ushort x) {
    if (__fact_denormals_f16() || (x & 0x7c00) != 0) return __prim_unpackhalf(x);
    return flip_sign((float)(x & 0x3ff) * 0x1p-24f, (uint)x << 16);
}

// Vulkan's own packing may round any way and flush. Here the adder rounds: adding a power of two whose ulp is the
// half's leaves the half's significand in the sum's low bits.
ushort __clvk_f32_to_half_bits(float x, uint rounding) {
    uint magnitude = as_uint(x) & 0x7fffffff, clamped = min(magnitude, as_uint(65536.0f) - 1);
    uint binade = max(clamped & 0x7f800000, as_uint(0x1p-14f));
    float rounder = as_float(binade + (13 << 23)), sum = as_float(clamped) + rounder;
    uint result = (as_uint(sum) - as_uint(rounder)) + ((binade - as_uint(0x1p-14f)) >> 13);
    if (rounding != TO_NEAREST) {
        uint rounded = as_uint(sum - rounder);
        result = redirect(result, rounded > clamped, rounded < clamped, rounding, as_int(x) < 0);
        if (magnitude == 0x7f800000) result = 0x7c00;
    }
    if (magnitude > 0x7f800000) result = 0x7e00 | (magnitude >> 13 & 0x1ff);
    return result | (as_uint(x) >> 16 & 0x8000);
}

float __clvk_convert_f32_f64(double x, uint rounding, uint saturate) {
    if (rounding == TO_NEAREST || !isfinite(x)) return (float)x;
    double magnitude = fabs(x);
    uint nearby = as_uint((float)magnitude);
    double rounded = (double)as_float(nearby);
    if (magnitude < (double)FLT_MIN) {
        // A device may flush this range, so count its steps in double.
        nearby = (uint)(magnitude * 0x1p149);
        rounded = (double)nearby * 0x1p-149;
    }
    uint result = redirect(nearby, rounded > magnitude, rounded < magnitude, rounding, signbit(x));
    return flip_sign(as_float(result), signbit(x) ? 0x80000000 : 0);
}

// Truncating and then setting the last bit if anything was lost makes the second rounding harmless.
ushort __clvk_f64_to_half_bits(double x, uint rounding) {
    float truncated = __clvk_convert_f32_f64(x, TOWARD_ZERO, false);
    return __clvk_f32_to_half_bits(as_float(as_uint(truncated) | islessgreater((double)truncated, x)), rounding);
}

half __clvk_convert_f16_f32(float x, uint rounding, uint saturate) {
    if (rounding == TO_NEAREST && __fact_round_to_nearest_f16()) return (half)x;
    return as_half(__clvk_f32_to_half_bits(x, rounding));
}

half __clvk_convert_f16_f64(double x, uint rounding, uint saturate) {
    return as_half(__clvk_f64_to_half_bits(x, rounding));
}

float __clvk_convert_f32_f16(half x, uint rounding, uint saturate) { return (float)x; }
double __clvk_convert_f64_f16(half x, uint rounding, uint saturate) { return (double)(float)x; }
double __clvk_convert_f64_f32(float x, uint rounding, uint saturate) { return (double)x; }
