// Unused arguments, and kernels with no argument or no body, still launch.
//! run nothing
//! run test
//! null
//! local 16
//! value long 1
//! out int 5
//! value int 5

kernel void nothing(void) {}

kernel void test(global float *a, local int *b, long c, global int *out, int value)
{
    *out = value;
}
