// The integer functions, for every width. Narrow types are computed in 32 bits.

uint __prim_popcount_u(uint);
uint __prim_findmsb_u(uint);
uint __prim_findlsb_u(uint);
uint __prim_umulhi_u(uint, uint);
int __prim_smulhi_i(int, int);
ulong __prim_umulhi_ul(ulong, ulong);
bool __fact_wide_products(void);

#define INTEGER_PRIMITIVES(W, S, U)                                                                                    \
    S __prim_smin_##W(S, S);                                                                                           \
    S __prim_smax_##W(S, S);                                                                                           \
    U __prim_umin_##W(U, U);                                                                                           \
    U __prim_umax_##W(U, U);

// Functions whose formula is the same at every width. `s` is `s` or `u`; T has that signedness and U is unsigned.
#define EITHER_SIGN(s, W, T, U)                                                                                        \
    T __clvk_##s##_min_##W(T x, T y) { return __prim_##s##min_##W(x, y); }                                             \
    T __clvk_##s##_max_##W(T x, T y) { return __prim_##s##max_##W(x, y); }                                             \
    T __clvk_##s##_clamp_##W(T x, T low, T high) { return __prim_##s##min_##W(__prim_##s##max_##W(x, low), high); }    \
    U __clvk_##s##_abs_diff_##W(T x, T y) { return (U)__prim_##s##max_##W(x, y) - (U)__prim_##s##min_##W(x, y); }      \
    T __clvk_##s##_hadd_##W(T x, T y) { return (x & y) + ((x ^ y) >> 1); }                                             \
    T __clvk_##s##_rhadd_##W(T x, T y) { return (x | y) - ((x ^ y) >> 1); }                                            \
    T __clvk_##s##_mad_hi_##W(T x, T y, T z) { return (U)mul_hi(x, y) + (U)z; }

#define EVERY_WIDTH(W, S, U, BITS, S_MAX)                                                                              \
    INTEGER_PRIMITIVES(W, S, U)                                                                                        \
    EITHER_SIGN(s, W, S, U)                                                                                            \
    EITHER_SIGN(u, W, U, U)                                                                                            \
    U __clvk_s_abs_##W(S x) { return __prim_smax_##W(x, (S)(0 - (U)x)); }                                              \
    U __clvk_u_abs_##W(U x) { return x; }                                                                              \
    U __clvk_u_add_sat_##W(U x, U y) { return __prim_umin_##W(x, (U)~y) + y; }                                         \
    U __clvk_u_sub_sat_##W(U x, U y) { return __prim_umax_##W(x, y) - y; }                                             \
    /* On overflow the result is the limit on the side of x's sign. */                                                 \
    S __clvk_s_add_sat_##W(S x, S y) {                                                                                 \
        S sum = (U)x + (U)y, limit = (x >> (BITS - 1)) ^ S_MAX;                                                        \
        return ((sum ^ x) & (sum ^ y)) < 0 ? limit : sum;                                                              \
    }                                                                                                                  \
    S __clvk_s_sub_sat_##W(S x, S y) {                                                                                 \
        S difference = (U)x - (U)y, limit = (x >> (BITS - 1)) ^ S_MAX;                                                 \
        return ((x ^ y) & (difference ^ x)) < 0 ? limit : difference;                                                  \
    }                                                                                                                  \
    U __clvk_rotate_##W(U x, U by) { return x << (by & (BITS - 1)) | x >> (-by & (BITS - 1)); }                        \
    U __clvk_bitselect_##W(U a, U b, U mask) { return a ^ ((a ^ b) & mask); }

EVERY_WIDTH(i8, char, uchar, 8, CHAR_MAX)
EVERY_WIDTH(i16, short, ushort, 16, SHRT_MAX)
EVERY_WIDTH(i32, int, uint, 32, INT_MAX)
EVERY_WIDTH(i64, long, ulong, 64, LONG_MAX)

#define NARROW(W, S, U, BITS, S_MAX, U_MAX, WIDER)                                                                     \
    U __clvk_clz_##W(U x) { return BITS - 1 - __prim_findmsb_u(x); }                                                   \
    U __clvk_ctz_##W(U x) { return __prim_findlsb_u(x | 1u << BITS); }                                                 \
    U __clvk_popcount_##W(U x) { return __prim_popcount_u(x); }                                                        \
    S __clvk_s_mul_hi_##W(S x, S y) { return x * y >> BITS; }                                                          \
    U __clvk_u_mul_hi_##W(U x, U y) { return (uint)x * y >> BITS; }                                                    \
    S __clvk_s_mad_sat_##W(S x, S y, S z) { return clamp(x * y + z, -S_MAX - 1, S_MAX); }                              \
    U __clvk_u_mad_sat_##W(U x, U y, U z) { return min((uint)x * y + z, (uint)U_MAX); }                                \
    WIDER __clvk_u_upsample_##W(U high, U low) { return (uint)high << BITS | low; }                                    \
    WIDER __clvk_s_upsample_##W(U high, U low) { return __clvk_u_upsample_##W(high, low); }

NARROW(i8, char, uchar, 8, CHAR_MAX, UCHAR_MAX, ushort)
NARROW(i16, short, ushort, 16, SHRT_MAX, USHRT_MAX, uint)

// The two bit searches give -1 for zero.
uint __clvk_clz_i32(uint x) { return 31 - __prim_findmsb_u(x); }
uint __clvk_ctz_i32(uint x) { return min(__prim_findlsb_u(x), 32u); }
uint __clvk_popcount_i32(uint x) { return __prim_popcount_u(x); }
int __clvk_s_mul_hi_i32(int x, int y) { return __prim_smulhi_i(x, y); }
uint __clvk_u_mul_hi_i32(uint x, uint y) { return __prim_umulhi_u(x, y); }
ulong __clvk_u_upsample_i32(uint high, uint low) { return (ulong)high << 32 | low; }
ulong __clvk_s_upsample_i32(uint high, uint low) { return __clvk_u_upsample_i32(high, low); }

// The result for operands beyond 24 bits is the implementation's choice, and a full multiply is one instruction.
uint __clvk_s_mul24_i32(uint x, uint y) { return x * y; }
uint __clvk_u_mul24_i32(uint x, uint y) { return x * y; }
uint __clvk_s_mad24_i32(uint x, uint y, uint z) { return x * y + z; }
uint __clvk_u_mad24_i32(uint x, uint y, uint z) { return x * y + z; }

ulong __clvk_clz_i64(ulong x) {
    uint high = x >> 32, low = x;
    return high != 0 ? clz(high) : 32 + clz(low);
}

ulong __clvk_ctz_i64(ulong x) {
    uint high = x >> 32, low = x;
    return low != 0 ? ctz(low) : 32 + ctz(high);
}

ulong __clvk_popcount_i64(ulong x) { return popcount((uint)(x >> 32)) + popcount((uint)x); }

ulong __clvk_u_mul_hi_i64(ulong x, ulong y) {
    if (__fact_wide_products()) return __prim_umulhi_ul(x, y);
    ulong x0 = (uint)x, x1 = x >> 32, y0 = (uint)y, y1 = y >> 32;
    ulong first = x1 * y0 + (x0 * y0 >> 32);
    ulong second = x0 * y1 + (uint)first;
    return x1 * y1 + (first >> 32) + (second >> 32);
}

// A negative operand read as unsigned is 2^64 too large, which adds the other operand to the high half.
long __clvk_s_mul_hi_i64(long x, long y) { return __clvk_u_mul_hi_i64(x, y) - (x >> 63 & y) - (y >> 63 & x); }

// x * y + z is formed at double width, as two words, and must fit the low one.
#define WIDE_MAD_SAT(W, S, U, BITS, S_MAX)                                                                             \
    U __clvk_u_mad_sat_##W(U x, U y, U z) { return mul_hi(x, y) != 0 ? ~(U)0 : add_sat(x * y, z); }                    \
    S __clvk_s_mad_sat_##W(S x, S y, S z) {                                                                            \
        U low = (U)x * (U)y + (U)z;                                                                                    \
        S high = mul_hi(x, y) + (z >> (BITS - 1)) + (low < (U)z);                                                      \
        return high == (S)low >> (BITS - 1) ? (S)low : (high >> (BITS - 1)) ^ S_MAX;                                   \
    }

WIDE_MAD_SAT(i32, int, uint, 32, INT_MAX)
WIDE_MAD_SAT(i64, long, ulong, 64, LONG_MAX)
