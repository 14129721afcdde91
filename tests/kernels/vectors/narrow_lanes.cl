// Narrow lanes wrap without promotion, and shift counts wrap at the lane's width.
//! run test
//! in char 100 -128 -7 127
//! out char -56 0 -14 -2  50 -64 -4 63  33 -42 -2 42  1 -2 -1 1  -100 -128 7 -127  50 64 124 63

kernel void test(global const char4 *in, global char4 *out)
{
    char4 v = *in;
    out[0] = v << (char4)(9);
    out[1] = v >> (char4)(17);
    out[2] = v / (char)3;
    out[3] = v % (char)3;
    out[4] = -v;
    out[5] = as_char4(as_uchar4(v) >> (uchar4)(1));
}
