// Selectors of 8 and 64 bits, with negative and large labels.
//! run test global=5
//! in long 1 0x100000001 -1 0xffffffff 0x8000000000000000
//! out int 11 12 23 24 30

kernel void test(global const long *in, global int *out)
{
    long value = in[get_global_id(0)];
    int result = 0;
    switch (value) {
    case 1: result = 1; break;
    case 0x100000001: result = 2; break;
    case -1: result = 3; break;
    case 0xffffffff: result = 4; break;
    }
    switch ((char)value) {
    case 1: result += 10; break;
    case -1: result += 20; break;
    default: result += 30;
    }
    out[get_global_id(0)] = result;
}
