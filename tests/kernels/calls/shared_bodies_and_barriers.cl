// Inlined, these calls would be billions of instructions. Work-items make different numbers of them between barriers.
//! run test global=40 local=40
//! out uint 1112112228 4153210617 3179936095 3943983828 2816920378 1941678119 3418072085 1070763403 2968373734 2293453383
//!   4255450282 351699608 2157503221 1473845965 1436663219 2394290269 2201839058 1453510570 743653840 135767083
//!   3599245046 3358907862 3244434853 328200841 4256384630 2184047632 2985318143 54454243 2659004957 1443742410
//!   708747514 986530384 3877102001 2540665205 1184434617 3404688400 1192864327 4122987030 287338993 4075667825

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
LEVEL(13, mix12) LEVEL(14, mix13) LEVEL(15, mix14) LEVEL(16, mix15)

uint pass_on(uint x, local uint *ring)
{
    barrier(CLK_LOCAL_MEM_FENCE);
    ring[get_local_id(0)] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    return ring[(get_local_id(0) + 7) % 40];
}

kernel void test(global uint *out)
{
    local uint ring[40];
    uint id = get_local_id(0), x = id * 0x9e3779b9;
    for (uint round = 0; round < 3; round++) {
        for (uint i = 0; i < id % 3; i++)
            x = mix16(x);
        x = pass_on(x, ring) ^ round;
    }
    out[id] = x;
}
