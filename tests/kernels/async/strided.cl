// Strided copies gather bytes and scatter three-element vectors, in a two-dimensional group.
//! run test global=2,2 local=2,2
//! in uchar 0..21
//! inout short 0*20 -> short 0 3 6 _ 0*4 3 6 9 _ 0*4 6 9 12 _

kernel void test(global const uchar *in, global short3 *out)
{
    local uchar bytes[7];
    local short3 vectors[3];
    event_t events[2];
    events[0] = async_work_group_strided_copy(bytes, in, 4, 3, 0);
    events[1] = async_work_group_strided_copy(bytes + 4, in + 12, 3, 3, 0);
    wait_group_events(2, events);
    size_t i = get_local_id(1) * 2 + get_local_id(0);
    if (i < 3)
        vectors[i] = convert_short3(vload3(0, bytes + i));
    barrier(CLK_LOCAL_MEM_FENCE);
    events[0] = async_work_group_strided_copy(out, vectors, 3, 2, 0);
    wait_group_events(1, events);
}
