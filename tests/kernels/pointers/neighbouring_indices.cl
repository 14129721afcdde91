// Indices that differ by sums and products of the arguments, some of which wrap on the way.
//! run test global=2,2 local=2,2
//! in int 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26
//! out int 9 3 0 18 14  10 4 1 19 15  12 6 3 21 17  13 7 4 22 18
//! value int 3
//! value uint 0x80000000

kernel void test(global const int *in, global int *out, int n, uint half_way)
{
    int x = get_global_id(0), y = get_global_id(1), z = in[1];
    out += (y * 2 + x) * 5;
    out[0] = in[(z * n + y) * n + x];
    out[1] = in[(z * n + y - 2) * n + x];
    out[2] = in[((z - 1) * n + y) * n + x];
    out[3] = in[(int)(((z + 1) * n + y + half_way) * n + x - half_way)];
    out[4] = x < n ? in[(z * n + y + 1) * n + x + n - 1] : 0;
}
