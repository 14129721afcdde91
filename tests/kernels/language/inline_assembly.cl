// A construct that cannot be lowered fails the build with a message, and does not end the process.
//! rejected :7:5: error: not supported: inline assembly

kernel void test(global int *out)
{
    int value;
    __asm__ volatile("mov.u32 %0, %%laneid;" : "=r"(value));
    *out = value;
}
