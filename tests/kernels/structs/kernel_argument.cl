// Struct arguments are indexed at run time and written to, and each work-item has its own copy.
//! run test global=3
//! value char -3 _ short 1000 2000 3000 float 0.5 _ long 0x100000000
//! value uchar 9 uint 70000 ushort 11
//! out long 4295039329 4295040322 4295041322

typedef struct { char bias; short table[3]; float scale; long big; } Settings;
typedef struct __attribute__((packed)) { uchar a; uint b; ushort c; } Packed;

kernel void test(Settings settings, Packed packed, global long *out)
{
    size_t i = get_global_id(0);
    settings.table[i] += 7;
    out[i] = settings.bias + settings.table[i] + settings.table[0] + (int)(settings.scale * 4) + settings.big +
             packed.a + packed.b + packed.c;
}
