// Vectors inside a packed struct are misaligned too.
//! run test global=2
//! inout char 1 float 1 2 3 4 short 5 6 7 _ char 2 float 8 9 10 11 short 12 13 14 _ -> char 1 float 4 3 2 1 short 6 7
//!   8 _ char 2 float 11 10 9 8 short 14 15 16 _

typedef struct __attribute__((packed)) { char tag; float4 reals; short3 shorts; } Packed;

kernel void test(global Packed *items)
{
    size_t i = get_global_id(0);
    items[i].reals = items[i].reals.wzyx;
    items[i].shorts += (short)items[i].tag;
}
