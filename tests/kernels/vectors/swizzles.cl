// Swizzles are read and assigned, in private, local and global memory.
//! run test
//! inout int 0..16 -> int 15 1 13 3 11 5 9 7 107 9 105 11 103 13 101 15
//! out int 2 2 0 14 15 6 1 3

kernel void test(global int16 *values, global int8 *out)
{
    local int4 shared;
    int16 v = *values;
    shared = v.lo.lo;
    shared.wx = shared.xz;
    shared.y = shared.z;
    *out = (int8)(shared.xyw, v.hi.hi.hi, v.even.s3, v.odd.lo.lo);
    values->even = v.sfdb97531;
    values->s8ace += 100;
}
