// A private array that a loop writes keeps the contents of the round in which its work-item left. This one fits in a
// word, so a driver can make a value of it.
//! run test global=8 local=8
//! in int 1 1 0 1 1 1 0 1   2 3 1 2 1 2 3 4
//! out int 3000 6000 1 3000 1000 3000 6 10000

kernel void test(global const int *in, global int *out)
{
    int id = get_global_id(0), round = 0;
    ushort sums[2] = {0, 0};
    do
        sums[in[id]] += ++round;
    while (round < in[8 + id]);
    out[id] = sums[0] + 1000 * sums[1];
}
