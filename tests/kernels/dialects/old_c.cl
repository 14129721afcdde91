// Clang 15 warns of these, and later versions refuse them unless told otherwise.
//! options -cl-std=CL1.2
//! run test
//! inout uint 0x3f800000 0 0 -> uint 0x3f800000 1 8

float first(global float *values) { return *values; }
static twice(int x) { return 2 * x; }

kernel void test(global uint *values)
{
    ulong address = values + 2;
    global uint *last = address;
    values[1] = first(values);
    *last = twice(4);
}
