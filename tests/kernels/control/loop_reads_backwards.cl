// A convolution, whose counter is subtracted in one index and added in the other, for counts around the unrolled one.
//! run test global=3
//! in int 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24
//! in int 3 8 19
//! value int 2
//! out int 22 192 1710

kernel void test(global const int *data, global const int *counts, int row, global int *out)
{
    int id = get_global_id(0), n = counts[id], sum = 0;
    for (int i = 1; i <= n; i++)
        sum += data[i - 1] * data[row + (n - i)];
    out[id] = sum;
}
