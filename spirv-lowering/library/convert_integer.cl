// Conversions to and from integers, with every rounding mode and with saturation.
#ifndef real
#include <prelude.h>

// Calls `f` with each integer type's suffix, name and limits.
#define EACH_INTEGER(f, ...)                                                                                           \
    f(s8, char, CHAR_MIN, CHAR_MAX, __VA_ARGS__) f(u8, uchar, 0, UCHAR_MAX, __VA_ARGS__)                               \
    f(s16, short, SHRT_MIN, SHRT_MAX, __VA_ARGS__) f(u16, ushort, 0, USHRT_MAX, __VA_ARGS__)                           \
    f(s32, int, INT_MIN, INT_MAX, __VA_ARGS__) f(u32, uint, 0, UINT_MAX, __VA_ARGS__)                                  \
    f(s64, long, LONG_MIN, LONG_MAX, __VA_ARGS__) f(u64, ulong, 0, ULONG_MAX, __VA_ARGS__)

#define BETWEEN_INTEGERS(to, To, TO_MIN, TO_MAX, from, From, FROM_MIN, FROM_MAX)                                       \
    To __clvk_convert_##to##_##from(From x, uint rounding, uint saturate) {                                            \
        if ((long)FROM_MIN < (long)TO_MIN && saturate) x = max(x, (From)TO_MIN);                                       \
        if ((ulong)FROM_MAX > (ulong)TO_MAX && saturate) x = min(x, (From)TO_MAX);                                     \
        return x;                                                                                                      \
    }

EACH_INTEGER(BETWEEN_INTEGERS, s8, char, CHAR_MIN, CHAR_MAX)
EACH_INTEGER(BETWEEN_INTEGERS, u8, uchar, 0, UCHAR_MAX)
EACH_INTEGER(BETWEEN_INTEGERS, s16, short, SHRT_MIN, SHRT_MAX)
EACH_INTEGER(BETWEEN_INTEGERS, u16, ushort, 0, USHRT_MAX)
EACH_INTEGER(BETWEEN_INTEGERS, s32, int, INT_MIN, INT_MAX)
EACH_INTEGER(BETWEEN_INTEGERS, u32, uint, 0, UINT_MAX)
EACH_INTEGER(BETWEEN_INTEGERS, s64, long, LONG_MIN, LONG_MAX)
EACH_INTEGER(BETWEEN_INTEGERS, u64, ulong, 0, ULONG_MAX)

// Narrow types go through int. Long ones are built from their halves on a device that lacks them.
#define TO_INTEGER(to, To, MIN, MAX, ...)                                                                              \
    To BUILTIN(convert_##to)(real x, uint rounding, uint saturate) {                                                   \
        x = rounding == TO_NEAREST ? rint(x) : rounding == UPWARD ? ceil(x) : rounding == DOWNWARD ? floor(x) : x;     \
        if (saturate) {                                                                                                \
            x = MIN < 0 && isnan(x) ? 0 : fmax(x, (real)MIN);                                                          \
            if (sizeof(To) < 4) x = fmin(x, (real)MAX);                                                                \
            else if (x >= (real)MAX) return MAX;                                                                       \
        }                                                                                                              \
        if (sizeof(To) < 4) return (int)x;                                                                             \
        if (sizeof(To) == 8 && !__fact_int64()) return truncate_in_halves(x);                                          \
        return (To)x;                                                                                                  \
    }

#define FROM_INTEGER(from, From, MIN, MAX, ...)                                                                        \
    real JOIN(BUILTIN(convert), _##from)(From x, uint rounding, uint saturate) {                                       \
        if (sizeof(From) < 4) return (real)(int)x;                                                                     \
        bool exact = sizeof(From) < sizeof(real);                                                                      \
        if ((exact || rounding == TO_NEAREST) && (sizeof(From) < 8 || __fact_int64())) return (real)x;                 \
        if (sizeof(From) < 8) return TYPED(from_magnitude)((uint)abs(x), MIN < 0 && (int)x < 0, rounding);             \
        return TYPED(from_magnitude)((ulong)abs(x), MIN < 0 && (long)x < 0, rounding);                                 \
    }

// Every integer that float must round is far beyond half's range, so converting twice is safe.
#define WITH_HALF_THROUGH_FLOAT(name, Integer, ...)                                                                    \
    Integer __clvk_convert_##name##_f16(half x, uint rounding, uint saturate) {                                        \
        return __clvk_convert_##name##_f32((float)x, rounding, saturate);                                              \
    }                                                                                                                  \
    half __clvk_convert_f16_##name(Integer x, uint rounding, uint saturate) {                                          \
        return __clvk_convert_f16_f32(__clvk_convert_f32_##name(x, TO_NEAREST, false), rounding, false);               \
    }

// A directed conversion clears the bits that do not fit, which is then exact, and steps outward if it must.
#define FROM_MAGNITUDE(Unsigned)                                                                                       \
    OVERLOADED real TYPED(from_magnitude)(Unsigned magnitude, bool negative, uint rounding) {                          \
        int excess = max((int)sizeof(Unsigned) * 8 - (int)clz(magnitude) - (FRACTION_BITS + 1), 0);                    \
        Unsigned kept = rounding == TO_NEAREST ? magnitude : magnitude >> excess << excess;                            \
        bits result = as_bits(TYPED(nearest)(kept)) + (kept != magnitude && rounds_outward(rounding, negative));       \
        return negative ? -as_real(result) : as_real(result);                                                          \
    }

#define SUBJECT <convert_integer.cl>
#include <each_float.h>
#else

OVERLOADED ulong truncate_in_halves(real x) {
    real high = trunc(fabs(x) * K(0x1p-32)), low = fabs(x) - high * K(0x1p32);
    ulong magnitude = upsample((uint)high, (uint)low);
    return x < 0 ? -magnitude : magnitude;
}

OVERLOADED real TYPED(nearest)(uint x) { return (real)x; }

OVERLOADED real TYPED(nearest)(ulong x) {
    if (__fact_int64()) return (real)x;
#if WIDTH == 64
    return (real)(uint)(x >> 32) * 0x1p32 + (real)(uint)x;
#else
    // The leading 32 bits, the last of them set if any later one is.
    int dropped = 32 - clz((uint)(x >> 32));
    uint leading = x >> dropped;
    return (real)(leading | ((ulong)leading << dropped != x)) * power_of_two(dropped);
#endif
}

FROM_MAGNITUDE(uint)
FROM_MAGNITUDE(ulong)
EACH_INTEGER(TO_INTEGER, )
EACH_INTEGER(FROM_INTEGER, )

#if WIDTH == 32
EACH_INTEGER(WITH_HALF_THROUGH_FLOAT, )
#endif

#endif
