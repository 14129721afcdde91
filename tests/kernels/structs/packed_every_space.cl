// Packed structs are indexed at run time in constant, private and local memory.
//! run test global=3 local=3
//! out uchar 3 uint 0x99aabbce ulong 0x3000000000000007 uchar 2 uint 0x55667789 ulong 0x2000000000000004 uchar 1 uint
//!   0x11223344 ulong 0x1000000000000002

typedef struct __attribute__((packed)) { uchar tag; uint word; ulong wide; } Packed;

constant Packed table[3] = {
    {1, 0x11223344, 0x1000000000000001}, {2, 0x55667788, 0x2000000000000002}, {3, 0x99aabbcc, 0x3000000000000004}};

kernel void test(global Packed *out)
{
    local Packed shared[3];
    size_t i = get_local_id(0);
    Packed mine[3];
    for (int k = 0; k < 3; k++)
        mine[k] = table[k];
    mine[i].word += i;
    shared[i].tag = table[i].tag;
    shared[i].word = mine[i].word;
    shared[i].wide = mine[i].wide + mine[i].tag;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = shared[2 - i];
}
