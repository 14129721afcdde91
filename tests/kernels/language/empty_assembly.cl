// Assembly with no instructions is how programs keep a compiler from moving code or from looking through a value.
//! run test
//! value int 5
//! out int 12 5 6

// A function that no kernel calls may have any assembly.
int lane(void)
{
    int id;
    __asm__("mov.u32 %0, %%laneid;" : "=r"(id));
    return id;
}

kernel void test(int x, global int *out)
{
    int y = x + 1;
    out[0] = x;
    asm volatile("" ::: "memory");
    out[0] += 7;
    __asm__("" : "+r"(x), "+r"(y));
    __asm("// a comment" ::"r"(x));
    out[1] = x;
    out[2] = y;
}
