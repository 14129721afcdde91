// Local memory holds pointers to local, global and constant memory.
//! run test global=4 local=4
//! in int 10 20 30 40
//! out int 443 332 221 110

constant int hundreds[4] = {100, 200, 300, 400};

typedef struct { local int *l; global const int *g; constant int *c; } Pointers;

kernel void test(global const int *tens, global int *out)
{
    local int ones[4];
    local Pointers pointers[4];
    size_t i = get_local_id(0);
    ones[i] = i;
    pointers[i] = (Pointers){ones + i, tens + i, hundreds + i};
    barrier(CLK_LOCAL_MEM_FENCE);
    Pointers other = pointers[3 - i];
    out[i] = *other.l + *other.g + *other.c;
}
