// Sub-groups come together again after different numbers of calls that are too many to inline, in branches and loops.
// Each work-item counts the sums that are not those of the work-items that the source has running together.
//! options -cl-std=CL3.0
//! requires cl_khr_subgroup_non_uniform_arithmetic
//! run test global=48 local=48
//! out uint 0*48
//! out uint _*48

uint mix0(uint x) { return x * 2654435761u + 1; }
#define LEVEL(n, inner)                      \
    uint mix##n(uint x)                      \
    {                                        \
        switch (x >> (n + 3) & 3) {          \
        case 0: return inner(x + 1);         \
        case 1: return inner(x ^ 9) ^ x;     \
        case 2: return inner(x >> 1) + 3;    \
        default: return inner(x * 3) - x;    \
        }                                    \
    }
LEVEL(1, mix0) LEVEL(2, mix1) LEVEL(3, mix2) LEVEL(4, mix3) LEVEL(5, mix4) LEVEL(6, mix5)
LEVEL(7, mix6) LEVEL(8, mix7) LEVEL(9, mix8) LEVEL(10, mix9) LEVEL(11, mix10) LEVEL(12, mix11)
LEVEL(13, mix12) LEVEL(14, mix13)

// How many work-items of the sub-group have a lane whose remainder by 4 is at least `least`.
uint lanes_from(uint least)
{
    uint size = get_sub_group_size();
    return size / 4 * (4 - least) + sub_sat(size % 4, least);
}

kernel void test(global uint *wrong, global uint *mixed)
{
    uint lane = get_sub_group_local_id() % 4, x = get_local_id(0) * 0x9e3779b9, faults = 0;
    if (lane >= 2) {
        if (lane == 3)
            x = mix14(x);
        faults += sub_group_non_uniform_reduce_add(1u) != lanes_from(2);
    }
    faults += sub_group_non_uniform_reduce_add(1u) != lanes_from(0);
    for (uint round = 1; round <= lane; round++) {
        faults += sub_group_non_uniform_reduce_add(1u) != lanes_from(round);
        if (lane == 3) {
            x = mix14(x);
            faults += sub_group_non_uniform_reduce_add(1u) != lanes_from(3);
        }
    }
    wrong[get_local_id(0)] = faults + (sub_group_reduce_add(1u) != lanes_from(0));
    barrier(CLK_GLOBAL_MEM_FENCE);
    mixed[get_local_id(0)] = x;
}
