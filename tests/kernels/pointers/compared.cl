// Pointers of every address space are ordered, compared and subtracted.
//! run test
//! in int 0*8
//! value int 2
//! value int 5
//! out int 1 0 1 3 -12 1 1 0 1 3 -12 1 1 0 1 3 -12 1 1 0 1 3 -12 1

#define COMPARE(space, base)                                \
    {                                                       \
        space const int *p = base + low, *q = base + high;  \
        *out++ = p < q;                                     \
        *out++ = p >= q;                                    \
        *out++ = p + 3 == q;                                \
        *out++ = q - p;                                     \
        *out++ = (space const char *)p - (space const char *)q; \
        *out++ = base != 0;                                 \
    }

constant int table[8] = {1};

kernel void test(global const int *in, int low, int high, global int *out)
{
    local int shared[8];
    int mine[8];
    COMPARE(global, in)
    COMPARE(constant, &table[0])
    COMPARE(local, &shared[0])
    COMPARE(private, &mine[0])
}
