// One function is called with private, local and global pointers.
//! options -cl-std=CL3.0
//! requires __opencl_c_generic_address_space
//! run test
//! inout int 1 0 0 -> int 11 12 13

static int bump(int *p) { return *p += 10; }

kernel void test(global int *values)
{
    local int shared;
    int mine = 3;
    shared = 2;
    bump(values);
    values[1] = bump(&shared);
    bump(&mine);
    values[2] = mine;
}
