// Sub-group and work-group functions, built on three operations: ballot, shuffle and arithmetic. Values are 32 or 64
// bits wide here; the compiler widens or splits the others. It also fits the operations to the sub-group's size.
#include <prelude.h>

bool __fact_vulkan_subgroups(void);
uint4 __prim_ballot_(bool);
uint __prim_shuffle_(uint, uint lane);

// SPIR-V's opcodes for the arithmetic of a sub-group, and its numbers for who takes part in each result.
enum { ADD = 349, FLOAT_ADD, MUL, FLOAT_MUL, SIGNED_MIN, UNSIGNED_MIN, FLOAT_MIN };
enum { SIGNED_MAX = 356, UNSIGNED_MAX, FLOAT_MAX, BIT_AND, BIT_OR, BIT_XOR };
enum { REDUCE, INCLUSIVE_SCAN, EXCLUSIVE_SCAN, CLUSTERED_REDUCE };

// The sub-groups' totals that a work-group exchanges at once. The compiler provides the memory.
#define SCRATCH_SLOTS 64

// Drivers take minutes over these loops if they unroll them.
#define ROLLED __attribute__((opencl_unroll_hint(1)))

static uint word_below(int count) { return count <= 0 ? 0 : count >= 32 ? ~0u : (1u << (count & 31)) - 1; }

// The mask of the first `count` lanes. Words past the sub-group's size fold to zero.
static uint4 lanes_below(uint count) {
    int size = get_max_sub_group_size(), n = count;
    return (uint4)(word_below(n), size > 32 ? word_below(n - 32) : 0, size > 64 ? word_below(n - 64) : 0,
                   size > 96 ? word_below(n - 96) : 0);
}

static uint4 whole_sub_group(void) { return lanes_below(get_sub_group_size()); }

uint4 __clvk_builtin_SubgroupLtMask(void) { return lanes_below(get_sub_group_local_id()); }
uint4 __clvk_builtin_SubgroupLeMask(void) { return lanes_below(get_sub_group_local_id() + 1); }
uint4 __clvk_builtin_SubgroupEqMask(void) { return __clvk_builtin_SubgroupLeMask() ^ __clvk_builtin_SubgroupLtMask(); }
uint4 __clvk_builtin_SubgroupGeMask(void) { return whole_sub_group() ^ __clvk_builtin_SubgroupLtMask(); }
uint4 __clvk_builtin_SubgroupGtMask(void) { return whole_sub_group() ^ __clvk_builtin_SubgroupLeMask(); }

uint4 __clvk_ballot(bool predicate) { return __prim_ballot_(predicate) & lanes_below(get_max_sub_group_size()); }

bool __clvk_sub_group_any(bool predicate) {
    uint4 votes = __clvk_ballot(predicate);
    return (votes.x | votes.y | votes.z | votes.w) != 0;
}

bool __clvk_ballot_bit(uint4 mask, uint lane) {
    return (lane < 32 ? mask.x : lane < 64 ? mask.y : lane < 96 ? mask.z : mask.w) >> (lane & 31) & 1;
}

uint __clvk_ballot_count(uint4 mask, uint mode) {
    uint4 counts = popcount(mask & lanes_below(mode == REDUCE ? get_max_sub_group_size()
                                                               : get_sub_group_local_id() + (mode == INCLUSIVE_SCAN)));
    return counts.x + counts.y + counts.z + counts.w;
}

uint __clvk_ballot_lowest(uint4 mask) {
    mask &= lanes_below(get_max_sub_group_size());
    return mask.x ? ctz(mask.x) : mask.y ? 32 + ctz(mask.y) : mask.z ? 64 + ctz(mask.z) : 96 + ctz(mask.w);
}

uint __clvk_ballot_highest(uint4 mask) {
    mask &= lanes_below(get_max_sub_group_size());
    return mask.w ? 127 - clz(mask.w) : mask.z ? 95 - clz(mask.z) : mask.y ? 63 - clz(mask.y) : 31 - clz(mask.x);
}

uint __clvk_first_active_lane(void) { return __clvk_ballot_lowest(__clvk_ballot(true)); }

// A lane past the end may give any value, but some drivers make it poison.
uint __clvk_shuffle_i32(uint x, uint lane) { return __prim_shuffle_(x, lane & (get_max_sub_group_size() - 1)); }
float __clvk_shuffle_f32(float x, uint lane) { return as_float(__clvk_shuffle_i32(as_uint(x), lane)); }
ulong __clvk_shuffle_i64(ulong x, uint lane) {
    return upsample(__clvk_shuffle_i32(x >> 32, lane), __clvk_shuffle_i32(x, lane));
}
double __clvk_shuffle_f64(double x, uint lane) { return as_double(__clvk_shuffle_i64(as_ulong(x), lane)); }

#define INTEGER_OPERATIONS(W, S, U, S_MAX)                                                                             \
    static U identity_##W(uint op) {                                                                                   \
        if (op == SIGNED_MIN || op == SIGNED_MAX) return (U)S_MAX + (op == SIGNED_MAX);                                \
        return op == UNSIGNED_MIN || op == BIT_AND ? ~(U)0 : op == MUL;                                                \
    }                                                                                                                  \
    static U combine_##W(uint op, U a, U b) {                                                                          \
        if (op == SIGNED_MIN || op == SIGNED_MAX) return op == SIGNED_MIN ? min((S)a, (S)b) : max((S)a, (S)b);         \
        if (op == UNSIGNED_MIN || op == UNSIGNED_MAX) return op == UNSIGNED_MIN ? min(a, b) : max(a, b);               \
        return op == ADD ? a + b : op == MUL ? a * b : op == BIT_AND ? a & b : op == BIT_OR ? a | b : a ^ b;           \
    }

#define FLOAT_OPERATIONS(W, T)                                                                                         \
    static T identity_##W(uint op) {                                                                                   \
        return op == FLOAT_MIN ? (T)INFINITY : op == FLOAT_MAX ? (T)-INFINITY : op == FLOAT_MUL ? (T)1 : (T)0;         \
    }                                                                                                                  \
    static T combine_##W(uint op, T a, T b) {                                                                          \
        return op == FLOAT_ADD ? a + b : op == FLOAT_MUL ? a * b : op == FLOAT_MIN ? fmin(a, b) : fmax(a, b);          \
    }

INTEGER_OPERATIONS(i32, int, uint, INT_MAX)
INTEGER_OPERATIONS(i64, long, ulong, LONG_MAX)
FLOAT_OPERATIONS(f32, float)
FLOAT_OPERATIONS(f64, double)

// Vulkan need not have clusters or 64-bit integers, and its instruction has no slow path for denormal doubles. For
// those, each lane visits the others of its cluster.
#define SUB_GROUP_ARITHMETIC(W, T, IS_NATIVE)                                                                          \
    T __prim_combine_##W(uint op, uint mode, T x);                                                                     \
    T __clvk_sub_group_arithmetic_##W(T x, uint op, uint mode, uint cluster) {                                         \
        if (IS_NATIVE && mode != CLUSTERED_REDUCE) return __prim_combine_##W(op, mode, x);                             \
        uint size = min(mode == CLUSTERED_REDUCE ? cluster : ~0u, get_max_sub_group_size());                           \
        uint own = get_sub_group_local_id();                                                                           \
        uint end = mode == INCLUSIVE_SCAN ? own + 1 : mode == EXCLUSIVE_SCAN ? own : ~0u;                              \
        uint4 active = __clvk_ballot(true);                                                                            \
        T result = identity_##W(op);                                                                                   \
        ROLLED for (uint i = 0; i < size; i++) {                                                                       \
            uint lane = (own & -size) + i;                                                                             \
            T combined = combine_##W(op, result, __clvk_shuffle_##W(x, lane));                                         \
            result = lane < end && __clvk_ballot_bit(active, lane) ? combined : result;                                \
        }                                                                                                              \
        return result;                                                                                                 \
    }

SUB_GROUP_ARITHMETIC(i32, uint, true)
SUB_GROUP_ARITHMETIC(i64, ulong, false)
SUB_GROUP_ARITHMETIC(f32, float, true)
SUB_GROUP_ARITHMETIC(f64, double, !__fact_emulated_denormals_f64())

// A work-group is made of teams that can combine values without memory: sub-groups, or else single work-items. The
// teams publish their totals, and each gathers those that it needs.
#define WORK_GROUP_ARITHMETIC(W, T)                                                                                    \
    T __clvk_work_group_arithmetic_##W(T x, uint op, uint mode, local T *scratch) {                                    \
        bool teamed = __fact_vulkan_subgroups();                                                                       \
        uint team = teamed ? get_sub_group_id() : get_local_linear_id();                                               \
        uint teams = teamed ? get_num_sub_groups() : get_local_size(0) * get_local_size(1) * get_local_size(2);        \
        uint member = teamed ? get_sub_group_local_id() : 0, members = teamed ? get_sub_group_size() : 1;              \
        int needed = mode == REDUCE ? teams : team;                                                                    \
        T total = teamed ? __clvk_sub_group_arithmetic_##W(x, op, REDUCE, 0) : x, gathered = identity_##W(op);         \
        for (int first = 0; first < teams; first += SCRATCH_SLOTS) {                                                   \
            if (member == 0 && team - first < SCRATCH_SLOTS) scratch[team - first] = total;                            \
            barrier(CLK_LOCAL_MEM_FENCE);                                                                              \
            ROLLED for (int i = member; i < min(needed - first, SCRATCH_SLOTS); i += members)                          \
                gathered = combine_##W(op, gathered, scratch[i]);                                                      \
            barrier(CLK_LOCAL_MEM_FENCE);                                                                              \
        }                                                                                                              \
        if (teamed) gathered = __clvk_sub_group_arithmetic_##W(gathered, op, REDUCE, 0);                               \
        if (mode == REDUCE || (mode == EXCLUSIVE_SCAN && !teamed)) return gathered;                                    \
        return combine_##W(op, gathered, teamed ? __clvk_sub_group_arithmetic_##W(x, op, mode, 0) : x);                \
    }

WORK_GROUP_ARITHMETIC(i32, uint)
WORK_GROUP_ARITHMETIC(i64, ulong)
WORK_GROUP_ARITHMETIC(f32, float)
WORK_GROUP_ARITHMETIC(f64, double)

// `id` has the source's local id in its first `dimensions` lanes.
uint __clvk_work_group_broadcast(uint x, uint3 id, uint dimensions, local uint *scratch) {
    if (get_local_id(0) == id.x && (dimensions < 2 || get_local_id(1) == id.y) &&
        (dimensions < 3 || get_local_id(2) == id.z))
        *scratch = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    x = *scratch;
    barrier(CLK_LOCAL_MEM_FENCE);
    return x;
}

// Intel's names for the functions on chars and shorts reach the compiler as imports.
#define INTEL_ALIAS(T, name)                                                                                           \
    __attribute__((overloadable)) T intel_sub_group_##name(T x) { return sub_group_##name(x); }
#define INTEL_ALIASES(T, op)                                                                                           \
    INTEL_ALIAS(T, reduce_##op) INTEL_ALIAS(T, scan_inclusive_##op) INTEL_ALIAS(T, scan_exclusive_##op)
#define INTEL_BROADCAST(T)                                                                                             \
    __attribute__((overloadable)) T intel_sub_group_broadcast(T x, uint lane) { return sub_group_broadcast(x, lane); }
#define INTEL_NARROW(T)                                                                                                \
    INTEL_ALIASES(T, add) INTEL_ALIASES(T, min) INTEL_ALIASES(T, max) INTEL_BROADCAST(T) INTEL_BROADCAST(T##2)         \
    INTEL_BROADCAST(T##3) INTEL_BROADCAST(T##4) INTEL_BROADCAST(T##8) INTEL_BROADCAST(T##16)

INTEL_NARROW(char)
INTEL_NARROW(uchar)
INTEL_NARROW(short)
INTEL_NARROW(ushort)
