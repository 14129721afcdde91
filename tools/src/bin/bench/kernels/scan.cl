// An inclusive prefix sum: scan each block, scan the blocks' totals, add them back.
#define GROUP 256

kernel void scan_blocks(global const uint4 *in, global uint4 *out, global uint *totals, uint vectors)
{
    local uint sums[GROUP];
    uint i = get_global_id(0), lid = get_local_id(0);
    uint4 v = i < vectors ? in[i] : (uint4)(0);
    v.y += v.x;
    v.z += v.y;
    v.w += v.z;
    sums[lid] = v.w;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint offset = 1; offset < GROUP; offset *= 2) {
        uint before = lid >= offset ? sums[lid - offset] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[lid] += before;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i < vectors)
        out[i] = v + (sums[lid] - v.w);
    if (lid == GROUP - 1)
        totals[get_group_id(0)] = sums[lid];
}

kernel void add_totals(global uint4 *out, global const uint *totals)
{
    uint group = get_group_id(0);
    if (group > 0)
        out[get_global_id(0)] += totals[group - 1];
}
