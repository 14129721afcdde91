// A product with a negative constant that comes to the least char or short keeps its sign as it is widened.
//! run test global=2
//! in uchar 64 3
//! in char 5 -7
//! out int 1 -128 -128 -32768 0 -6 -6 -1536

kernel void test(global const uchar *in, global const char *limits, global int *out)
{
    uint id = get_global_id(0), x = in[id];
    out += 4 * id;
    out[0] = (char)(x * 0xfffffffe) < limits[id];
    out[1] = (char)(x * 0xfffffffe);
    out[2] = (char)(x * 254);
    out[3] = (short)(x * -512);
}
