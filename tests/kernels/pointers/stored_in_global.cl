// Global pointers are stored in global memory, and followed by other work-items.
//! run test global=4 local=4
//! out ulong _*8
//! inout int 1 2 3 4 -> int 11 12 13 14
//! out int 4 3 2 1

typedef struct Link { global struct Link *next; global int *value; } Link;

kernel void test(global ulong *room, global int *values, global int *lengths)
{
    global Link *links = (global Link *)room;
    size_t i = get_global_id(0);
    links[i] = (Link){i < 3 ? &links[i + 1] : 0, values + i};
    barrier(CLK_GLOBAL_MEM_FENCE);
    *links[3 - i].value += 10;
    int length = 0;
    for (global Link *link = links + i; link; link = link->next)
        length++;
    lengths[i] = length;
}
