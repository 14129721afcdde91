// A generic pointer's address space is known only at run time, and it is stored, cast and queried.
//! options -cl-std=CL3.0
//! requires __opencl_c_generic_address_space
//! run test global=4 local=4
//! inout int 0x100 -> int 0x70100
//! out int 0x70100 1 0x70200 2 0x70300 4 -1 0

kernel void test(global int *value, global int2 *out)
{
    local int shared;
    int mine = 0x300, i = get_global_id(0);
    if (i == 1)
        shared = 0x200;
    int *pointers[4] = {value, &shared, &mine, NULL}, *p = pointers[i];
    if (p)
        ((char *)p)[2] = 7;
    out[i] = (int2)(p ? *p : -1, (to_global(p) != NULL) + 2 * (to_local(p) != NULL) + 4 * (to_private(p) != NULL));
}
