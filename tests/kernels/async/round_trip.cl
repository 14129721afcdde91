// More elements than work-items are copied to local memory and back, with two copies on one event.
//! run test global=8 local=4
//! in int 0..22
//! out int 20 18 16 14 12 10 8 6 4 2 0 42 40 38 36 34 32 30 28 26 24 22

kernel void test(global const int *in, global int *out)
{
    local int tile[11], reversed[11];
    size_t start = get_group_id(0) * 11;
    prefetch(in + start, 11);
    event_t event = async_work_group_copy(tile, in + start, 5, 0);
    event = async_work_group_copy(tile + 5, in + start + 5, 6, event);
    wait_group_events(1, &event);
    for (size_t i = get_local_id(0); i < 11; i += get_local_size(0))
        reversed[10 - i] = tile[i] * 2;
    barrier(CLK_LOCAL_MEM_FENCE);
    event = async_work_group_copy(out + start, reversed, 11, 0);
    wait_group_events(1, &event);
}
