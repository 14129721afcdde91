// Data passes through a buffer at barriers that name only local memory, and the other way round.
//! run test global=128 local=128
//! in int 3 0 1 2
//! inout int 0 0 -> int 3 3
//! out int 9*128

kernel void test(global const int *next, global int *node, global int *out)
{
    local int shared;
    int id = get_local_id(0), sum = 0;
    for (int step = 0; step < 5; step++) {
        if (id == node[0] * 40)
            node[1] = next[node[0]];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id == 0)
            node[0] = node[1];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id == 127)
            shared = node[0];
        barrier(CLK_GLOBAL_MEM_FENCE);
        sum += shared;
    }
    out[id] = sum;
}
