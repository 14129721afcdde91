// Work-items leave loops, switches and gotos at different times, and meet at the barrier that follows.
//! run test global=64 local=64
//! out int 2274*42 1274 268 216 216 182 164 150 122 96 110 74 54 54 52 24 24 14 20 6 2 0 14

kernel void test(global int *out)
{
    local int shared[64];
    int i = get_local_id(0), total = 0;
    for (int round = 0; round < 2; round++) {
        int value = 0;
        for (int k = 0; k < i; k++) {
            if (k == 20 + round) {
                value += 1000;
                goto meet;
            }
            if (k % 3 == 0)
                continue;
            value += k;
        }
        switch (i % 4) {
        case 0: value += 7;
        }
meet:
        shared[i] = value;
        barrier(CLK_LOCAL_MEM_FENCE);
        total += shared[63 - i];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[i] = total;
}
