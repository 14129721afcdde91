// Counted loops with a branch in each round. Their loads may move up, except past a store that feeds them.
//! run gather global=20
//! in uint 0 10 11 3 9 6 17 19 12 19 17 6 9 3 11 10 0 4 22 8 8 22 4
//! out uint 1 1 5 5 5 7 13 13 36 36 94 94 121 104 104 104 134 134 134 134
//! run chain global=1
//! inout uint 1 2 2 2 2 2 2 3 2 2 2 2 -> uint 1 3 5 7 9 11 13 16 2 2 2 2
//! value int 11

kernel void gather(global const uint *links, global uint *out)
{
    uint count = get_global_id(0), sum = 1;
    for (uint k = 0; k < count; k++) {
        uint value = links[links[k]];
        if (value % 3)
            sum = (sum * 5 + value) / (value % 7 + 1);
    }
    out[count] = sum;
}

kernel void chain(global uint *data, int count)
{
    for (int k = 0; k < count; k++)
        if (data[k] & 1)
            data[k + 1] += data[k];
}
