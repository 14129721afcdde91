// Volatile objects of every address space keep their values.
//! run test global=2 local=2
//! inout int 1 2 -> int 13 12

kernel void test(volatile global int *values)
{
    volatile local short shared[2];
    volatile int mine = 0;
    size_t i = get_local_id(0);
    while (mine < 10)
        mine++;
    shared[i] = values[i] + mine;
    barrier(CLK_LOCAL_MEM_FENCE);
    values[i] = shared[1 - i];
    values[i]++;
}
