// Unions are copied whole from constant to private, local and global memory, and edited at each stop.
//! run test global=2 local=2
//! out uchar 0xa1 2 0xb1 4 0xc1 6 7 8 0xa0 0 0xb0 0x3f 0xc0 0 0 0x40

typedef union { uchar bytes[8]; float floats[2]; uint2 words; } Any;

constant Any table[2] = {{.floats = {1.0f, 2.0f}}, {.bytes = {1, 2, 3, 4, 5, 6, 7, 8}}};

kernel void test(global Any *out)
{
    local Any shared[2];
    size_t i = get_local_id(0);
    Any mine = table[i];
    mine.bytes[0] = 0xa0 + i;
    shared[i] = mine;
    shared[i].bytes[2] = 0xb0 + i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = shared[1 - i];
    out[i].words.y = out[i].words.y & ~0xff | 0xc1 - i;
}
