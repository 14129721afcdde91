// Bit fields, packed dot products and clocks. The translator leaves some of these as imports, which link by their
// mangled names. They must not call each other, because a newer translator takes such a call for an instruction.

uint __prim_bitreverse_u(uint);
uint2 __prim_clock_(uint scope);

#define BIT_FIELDS(W, S, U, BITS)                                                                                      \
    static U field_mask_##W(uint count) { return count < BITS ? ((U)1 << count) - 1 : ~(U)0; }                         \
    U __clvk_bitfield_insert_##W(U base, U field, uint offset, uint count) {                                           \
        return bitselect(base, (U)(field << offset), (U)(field_mask_##W(count) << offset));                            \
    }                                                                                                                  \
    U __clvk_u_bitfield_extract_##W(U base, uint offset, uint count) {                                                 \
        return base >> offset & field_mask_##W(count);                                                                 \
    }                                                                                                                  \
    S __clvk_s_bitfield_extract_##W(U base, uint offset, uint count) {                                                 \
        return count == 0 ? 0 : (S)(base << (BITS - offset - count)) >> (BITS - count);                                \
    }

BIT_FIELDS(i8, char, uchar, 8)
BIT_FIELDS(i16, short, ushort, 16)
BIT_FIELDS(i32, int, uint, 32)
BIT_FIELDS(i64, long, ulong, 64)

uchar __clvk_bit_reverse_i8(uchar x) { return __prim_bitreverse_u(x) >> 24; }
ushort __clvk_bit_reverse_i16(ushort x) { return __prim_bitreverse_u(x) >> 16; }
uint __clvk_bit_reverse_i32(uint x) { return __prim_bitreverse_u(x); }
ulong __clvk_bit_reverse_i64(ulong x) { return upsample(__prim_bitreverse_u(x), __prim_bitreverse_u(x >> 32)); }

static int4 unsigned_bytes(uint x) { return as_int4((uint4)x >> (uint4)(0, 8, 16, 24) & 0xff); }
static int4 signed_bytes(uint x) { return as_int4((uint4)x << (uint4)(24, 16, 8, 0)) >> 24; }

static int sum_of_lanes(int4 x) { return x.x + x.y + x.z + x.w; }

#define PACKED_DOT(Result, plain, saturating, left, right)                                                             \
    Result plain(uint a, uint b) { return sum_of_lanes(left##_bytes(a) * right##_bytes(b)); }                          \
    Result saturating(uint a, uint b, Result sum) {                                                                    \
        return add_sat((Result)sum_of_lanes(left##_bytes(a) * right##_bytes(b)), sum);                                 \
    }

PACKED_DOT(uint, _Z21dot_4x8packed_uu_uintjj, _Z29dot_acc_sat_4x8packed_uu_uintjjj, unsigned, unsigned)
PACKED_DOT(int, _Z20dot_4x8packed_ss_intjj, _Z28dot_acc_sat_4x8packed_ss_intjji, signed, signed)
PACKED_DOT(int, _Z20dot_4x8packed_us_intjj, _Z28dot_acc_sat_4x8packed_us_intjji, unsigned, signed)
PACKED_DOT(int, _Z20dot_4x8packed_su_intjj, _Z28dot_acc_sat_4x8packed_su_intjji, signed, unsigned)

// Vulkan has no work-group clock, but the device's serves. The numbers are SPIR-V's scopes.
#define CLOCK(whole, halves, scope)                                                                                    \
    uint2 halves(void) { return __prim_clock_(scope); }                                                                \
    ulong whole(void) { return as_ulong(__prim_clock_(scope)); }

CLOCK(_Z17clock_read_devicev, _Z22clock_read_hilo_devicev, 1)
CLOCK(_Z21clock_read_work_groupv, _Z26clock_read_hilo_work_groupv, 1)
CLOCK(_Z20clock_read_sub_groupv, _Z25clock_read_hilo_sub_groupv, 3)

// Arm's dot products reach the compiler as imports.
#define ARM_DOT(T, V)                                                                                                  \
    __attribute__((overloadable)) T arm_dot(V a, V b) { return dot(a, b); }                                            \
    __attribute__((overloadable)) T arm_dot_acc(V a, V b, T sum) { return (uint)sum + dot(a, b); }                     \
    __attribute__((overloadable)) T arm_dot_acc_sat(V a, V b, T sum) { return dot_acc_sat(a, b, sum); }

ARM_DOT(int, char4)
ARM_DOT(uint, uchar4)
