// Vectors of 3, 8 and 16 go through loops, branches and calls.
//! run test global=4
//! out uchar 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 0 4 7 10 13 16 19 22 25 28 31 34 37 40 43 46 1 7 10 13 16 19 22 25
//!   28 31 34 37 40 43 46 1 4 24 33 42 51 60 69 78 87 96 105 114 123 132 141 6 15
//! out long 1024 2048 3072 _ 1048576 2097152 3145728 _ 1073741824 2147483648 3221225472 _ 1099511627776 2199023255552
//!   3298534883328 _

static uchar16 turn(uchar16 v) { return v.s123456789abcdef0; }

kernel void test(global uchar16 *bytes, global long3 *longs)
{
    uchar16 v = (uchar16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    long3 w = (long3)(1, 2, 3);
    for (uchar i = 0; i <= get_global_id(0); i++) {
        if (i & 1)
            v = v * (uchar)3 + i;
        else
            v = turn(v);
        w <<= 10;
    }
    bytes[get_global_id(0)] = v;
    longs[get_global_id(0)] = w;
}
