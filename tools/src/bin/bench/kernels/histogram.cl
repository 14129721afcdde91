kernel void clear(global uint *bins)
{
    bins[get_global_id(0)] = 0;
}

kernel void histogram(global const uchar4 *data, global uint *bins, uint count)
{
    local uint counts[256];
    for (uint i = get_local_id(0); i < 256; i += get_local_size(0))
        counts[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_global_id(0); i < count; i += get_global_size(0)) {
        uchar4 v = data[i];
        atomic_inc(&counts[v.x]);
        atomic_inc(&counts[v.y]);
        atomic_inc(&counts[v.z]);
        atomic_inc(&counts[v.w]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_local_id(0); i < 256; i += get_local_size(0))
        atomic_add(&bins[i], counts[i]);
}
