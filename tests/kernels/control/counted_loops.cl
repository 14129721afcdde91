// Loops that run several rounds at a time: each remainder, and bounds and steps at the ends of their type.
//! run test
//! in int -2147483648 -2147483646 2147483641 2147483647 5 1073741824 -1
//! out int 0 1 3 6 10 15 21 28 36 2 6 0 3 3 2

kernel void test(global const int *in, global int *out)
{
    for (int n = 0; n < 9; n++) {
        int sum = 0;
        for (int i = in[4] - 4; i <= n; i++)
            sum += i;
        out[n] = sum;
    }
    int counts[6] = {0};
    for (int i = in[0]; i < in[1]; i++)
        counts[0]++;
    for (int i = in[2]; i < in[3]; i++)
        counts[1]++;
    for (uint i = in[4]; i < 2; i++)
        counts[2]++;
    for (uint i = 0; i < 3u << 30; i += in[5])
        counts[3]++;
    for (int i = in[0]; i < in[5]; i += in[5])
        counts[4]++;
    for (uint i = 1; i < in[4]; i += in[6])
        counts[5]++;
    for (int i = 0; i < 6; i++)
        out[9 + i] = counts[i];
}
