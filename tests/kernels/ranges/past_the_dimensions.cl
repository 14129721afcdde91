// Past the range's dimensions, ids are 0 and sizes are 1.
//! run test
//! in uint 1 2 3 1000
//! out int 0*4 1 1 1 0*4 1 1 1 0*4 1 1 1 0*4 1 1 1

kernel void test(global const uint *dimensions, global int *out)
{
    for (int k = 0; k < 4; k++) {
        uint d = dimensions[k];
        *out++ = get_global_id(d);
        *out++ = get_local_id(d);
        *out++ = get_group_id(d);
        *out++ = get_global_offset(d);
        *out++ = get_global_size(d);
        *out++ = get_local_size(d);
        *out++ = get_num_groups(d);
    }
}
