// What OpenCL 3.1 adds: its macro, sub-group functions with no extension, `%zu` and `%td`, and a local argument of 0 bytes.
//! options -cl-std=CL3.1
//! run core global=4 local=4
//! out int 0 2 3 4 1 310 310 6
//! local 0
//! prints 4294967300 -3

kernel void core(global int *out, local int *unused) {
    uint lane = get_sub_group_local_id();
    out[1 + lane] = sub_group_clustered_rotate(sub_group_shuffle((char)(lane + 1), lane), 1, 4);
    int sum = sub_group_reduce_add((short)lane);
    if (lane == 0) {
        out[0] = bitfield_extract_unsigned(0xf0u, 0, 4);
        out[5] = __OPENCL_C_VERSION__;
        out[6] = CL_VERSION_3_1;
        out[7] = sum;
        printf("%zu %td\n", get_global_size(0) + (1ul << 32), out - (out + 3));
    }
}
