// Two local buffers, one of them an argument, swap roles on every pass of a scan.
//! run test global=16 local=8
//! inout int 1..17 -> int 1 3 6 10 15 21 28 36 9 19 30 42 55 69 84 100
//! local 32

kernel void test(global int *values, local int *given)
{
    local int declared[8];
    local int *from = declared, *to = given;
    int i = get_local_id(0);
    from[i] = values[get_global_id(0)];
    for (int step = 1; step < get_local_size(0); step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        to[i] = from[i] + (i >= step ? from[i - step] : 0);
        local int *swap = from;
        from = to;
        to = swap;
    }
    values[get_global_id(0)] = from[i];
}
