// Callees advance and replace the caller's pointers.
//! run test
//! in uchar 0x96 0x01 0x05 0xff 0xff 0x03
//! out int 150 5 65535 6

static int read_varint(global const uchar **cursor)
{
    int value = 0, shift = 0;
    do
        value |= (**cursor & 127) << shift, shift += 7;
    while (*(*cursor)++ & 128);
    return value;
}

static void emit(global int ***sink, int value) { *(**sink)++ = value; }

kernel void test(global const uchar *in, global int *out)
{
    global const uchar *cursor = in;
    global int **sink = &out;
    for (int i = 0; i < 3; i++)
        emit(&sink, read_varint(&cursor));
    *out = cursor - in;
}
