// Alignment attributes move members and pad sizes, in every address space, and show in addresses.
//! run test global=2 local=2
//! inout char 1 _*15 int 10 char _*44 char 2 _*15 int 20 char _*44 -> char 1 _*15 int 221 char _*44 char 2 _*15 int
//!   112 char _*44
//! out int 64 0 0 0 64 0 0 0

typedef struct __attribute__((aligned(64))) { char tag; int value __attribute__((aligned(16))); } Wide;

constant char shift = 1;
constant Wide table[2] = {{5, 100}, {6, 200}};

kernel void test(global Wide *items, global int4 *facts)
{
    local char pad[3];
    local Wide shared[2];
    size_t i = get_local_id(0);
    char bytes[3] = {0, 0, 0};
    Wide mine[2];
    bytes[i] = pad[i] = shift;
    mine[i] = items[i];
    shared[i].value = mine[i].value * bytes[i] + table[i].value;
    barrier(CLK_LOCAL_MEM_FENCE);
    items[i].value = shared[1 - i].value + mine[i].tag * pad[1 - i];
    facts[i] = (int4)(sizeof(Wide), (size_t)&mine[i] % 64, (size_t)&shared[i] % 64, (size_t)&table[i] % 64);
}
