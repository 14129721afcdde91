// A work-group goes round an irreducible loop together, with barriers in it.
//! run test global=16 local=8
//! out int 28 36 44 52 60 4 12 20 16 20 24 28 32 4 8 12

kernel void test(global int *out)
{
    local int ring[8];
    int i = get_local_id(0), value = i, round = 0;
    if (get_group_id(0))
        goto pass_on;
    do {
        value *= 2;
        barrier(CLK_LOCAL_MEM_FENCE);
pass_on:
        ring[i] = value;
        barrier(CLK_LOCAL_MEM_FENCE);
        value = ring[(i + 1) % 8] + round;
    } while (++round < 3);
    out[get_global_id(0)] = value;
}
