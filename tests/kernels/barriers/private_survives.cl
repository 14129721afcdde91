// Private arrays and pointers into them keep their values across barriers, in a group of odd shape.
//! run test global=3,5 local=3,5
//! out int 14 24 34 44 50 60 70 80 86 96 106 116 122 132 142

kernel void test(global int *out)
{
    local char shared[5][3];
    int x = get_local_id(0), y = get_local_id(1), i = y * 3 + x, mine[4];
    for (int k = 0; k < 4; k++)
        mine[k] = i * 10 + k;
    int *kept = &mine[i % 4];
    shared[y][x] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = *kept + shared[4 - y][2 - x];
}
