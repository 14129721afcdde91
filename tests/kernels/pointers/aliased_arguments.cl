// Two arguments are one buffer, so a store through either is seen through the other.
//! run test
//! inout int 1 0 -> int 7 12
//! same 0

kernel void test(global int *a, global int *b)
{
    a[0] = 3;
    b[0] += 2;
    int seen = a[0];
    b[0] = 7;
    b[1] = seen + a[0];
}
