// Local arrays that are written only as whole vectors, and read whole, by lane, and through a pointer to their lanes.
//! run test global=2 local=2
//! in float 1 2 3 4 5 6 7 8
//! out float 15 16 17 18 11 12 13 14
//! out int 2 7 10 6 3 30
//! run after_a_loop global=2 local=2
//! in int 0 20 0 0 1 21 0 0 1 22 0 0 0 23 0 0
//! out int 20 23

kernel void test(global const float4 *in, global float4 *swapped, global int *lanes)
{
    local float4 whole[2];
    local int4 by_lane[2], by_index[2];
    int id = get_local_id(0);
    whole[id] = in[id] + 10.0f;
    by_lane[id] = convert_int4(in[id]);
    by_index[id] = convert_int4(in[id]) * 10;
    barrier(CLK_LOCAL_MEM_FENCE);
    swapped[id] = whole[1 - id];
    lanes[3 * id] = ((local int *)(by_lane + id + 1))[-3];
    lanes[3 * id + 1] = by_lane[1 - id].z;
    lanes[3 * id + 2] = ((local int *)by_index)[2 * id];
}

// One lane of a vector is read in a loop, and another of the same vector after it.
kernel void after_a_loop(global const int4 *in, global int *out)
{
    local int4 items[4];
    int id = get_local_id(0), at = id;
    items[id] = in[id];
    items[id + 2] = in[id + 2];
    barrier(CLK_LOCAL_MEM_FENCE);
    while (items[at].x != 0)
        at++;
    out[id] = items[at].y;
}
