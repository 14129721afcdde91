// Pointers of every address space become integers, are rounded and tagged, and come back.
//! run test
//! in int 0..16
//! value int 5
//! out int 4 104 204 304 20

#define ROUND_TRIP(space, base) *(space const int *)((((uintptr_t)(base + index) | 1) & ~(uintptr_t)15))

constant int table[8] __attribute__((aligned(16))) = {100, 101, 102, 103, 104, 105, 106, 107};

kernel void test(global const int *in, int index, global int *out)
{
    local int shared[8] __attribute__((aligned(16)));
    int mine[8] __attribute__((aligned(16)));
    for (int i = 0; i < 8; i++) {
        shared[i] = 200 + i;
        mine[i] = 300 + i;
    }
    out[0] = ROUND_TRIP(global, in);
    out[1] = ROUND_TRIP(constant, table);
    out[2] = ROUND_TRIP(local, shared);
    out[3] = ROUND_TRIP(private, mine);
    *(global int *)((ulong)out + 16) = (intptr_t)&in[index] - (intptr_t)in;
}
