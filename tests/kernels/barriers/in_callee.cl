// A function with barriers is called twice, from a loop and from a branch that the whole group takes.
//! run test global=128 local=64
//! local 256
//! out int 6048*64 18400*64

static int group_sum(local int *scratch, int value)
{
    int i = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    scratch[i] = value;
    for (int stride = get_local_size(0) / 2; stride; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i >= stride)
            continue;
        scratch[i] += scratch[i + stride];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return scratch[0];
}

kernel void test(local int *scratch, global int *out)
{
    int total = 0;
    for (int k = 1; k < 3; k++)
        total += group_sum(scratch, get_global_id(0) * k);
    if (get_group_id(0))
        total += group_sum(scratch, 1);
    out[get_global_id(0)] = total;
}
