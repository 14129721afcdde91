// A local array is written a pair at a time, and read both in pairs and singly.
//! run test global=4 local=4
//! in float 1..9
//! out float 10 12 11 14 10 12 3 6

kernel void test(global const float2 *in, global float2 *out)
{
    local float2 tile[4];
    int id = get_local_id(0);
    tile[id] = in[id];
    barrier(CLK_LOCAL_MEM_FENCE);
    float2 sum = tile[3 - id] + tile[(id + 1) % 4];
    out[id] = sum + (float2)(tile[id & 1].x - 1, 2 * (id & 1)) * (float2)(0.5f, 1);
}
