// A long that is only aligned to two bytes is put together from shorts, changed, and taken apart again. Honeykrisp's
// compiler never finishes on the plain form of that.
//! run test global=2
//! inout ushort 7 0xffff 0xffff 0 0 8 1 2 3 4 -> ushort 7 0 0 1 0 8 2 2 3 4

typedef struct __attribute__((packed)) {
    ushort tag;
    ulong count;
} Item;

kernel void test(global Item *items) { items[get_global_id(0)].count++; }
