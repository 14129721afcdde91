// The members of packed structs in global memory lie at every misalignment.
//! run test global=4
//! inout uchar 0 uint 0x1020304 short 0 ulong 0x1122334455667788 float 0.5 uchar 1 uint 0x2040608 short -300 ulong
//!   0x1122334555667788 float 1.5 uchar 2 uint 0x306090c short -600 ulong 0x1122334655667788 float 2.5 uchar 3 uint
//!   0x4080c10 short -900 ulong 0x1122334755667788 float 3.5 -> uchar 0 uint 0x1020305 short -1 ulong
//!   0x1122334555667789 float 1.0 uchar 1 uint 0x2040609 short -301 ulong 0x1122334655667789 float 3.0 uchar 2 uint
//!   0x306090d short -601 ulong 0x1122334755667789 float 5.0 uchar 3 uint 0x4080c11 short -901 ulong
//!   0x1122334855667789 float 7.0

typedef struct __attribute__((packed)) { uchar tag; uint word; short half_word; ulong wide; float real; } Packed;

kernel void test(global Packed *items)
{
    global Packed *item = items + get_global_id(0);
    item->word++;
    item->half_word--;
    item->wide += 0x100000001;
    item->real *= 2;
}
