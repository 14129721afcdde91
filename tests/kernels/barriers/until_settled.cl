// A loop runs until no work-item reports a change, and one group returns before any barrier.
//! run test global=32 local=16
//! inout int 0 7 14 5 12 3 10 1 8 15 6 13 4 11 2 9 5*16 -> int 0..16 5*16

kernel void test(global int *keys)
{
    local int changed;
    int i = get_local_id(0);
    if (get_group_id(0) == 1)
        return;
    for (;;) {
        if (i == 0)
            changed = 0;
        for (int parity = 0; parity < 2; parity++) {
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
            if (i % 2 == parity && i < 15 && keys[i] > keys[i + 1]) {
                vstore2(vload2(0, keys + i).yx, 0, keys + i);
                atomic_or(&changed, 1);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (!changed)
            break;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
