// Flexible and zero-length array members take no room, and lead to whatever follows them.
//! run test
//! in uint 3 0 ushort 10 20 30 40
//! out uint 8 30 4 0x14000a 6 12

typedef struct { uint count, spare; ushort item[]; } Packet;
typedef struct { uint first; uint rest[0]; } Old;
typedef struct { int a; char mark[0]; int b; } Marked;
constant struct { int count; int item[]; } LIST = {3, {10, 11, 12}};

kernel void test(global const Packet *packet, global uint *out)
{
    out[0] = sizeof(Packet);
    out[1] = packet->item[packet->count - 1];
    out[2] = sizeof(Old);
    out[3] = ((global const Old *)packet)->rest[1];
    Marked marked = {.a = 5, .b = 6}, copy = marked;
    out[4] = copy.mark[packet->spare];
    out[5] = LIST.item[packet->count - 1];
}
