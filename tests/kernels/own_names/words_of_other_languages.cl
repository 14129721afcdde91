// OpenCL C 1.2 does not reserve these words. Programs use them as names, or as GNU C does.
//! options -cl-std=CL1.2
//! run test
//! value int 3
//! out int 9

kernel void test(int generic, global int *out)
{
    int asm = 6;
    typeof(generic) sum = generic + asm;
    *out = sum;
}
