// Pointers pass through `void *` and byte arithmetic in helpers, as in a hand-written memcpy.
//! run test
//! in uchar 0..32
//! value int 5
//! out uchar 5..12 0xcd int 0x0b0a0908

static void copy_in(private void *to, global const void *from, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        ((char *)to)[i] = ((global const char *)from)[i];
}

static void copy_out(global void *to, const private void *from, size_t bytes)
{
    global char *end = (global char *)to + bytes;
    for (const char *p = from; (global char *)to != end; to = (global char *)to + 1)
        *(global char *)to = *p++;
}

kernel void test(global const int *in, int offset, global int *out)
{
    struct { short a; char b[5]; } value;
    copy_in(&value, (global const char *)in + offset, 7);
    copy_out(out, &value, 7);
    out[2] = *(global const int *)((global const char *)in + offset + 3);
}
