// Vector comparisons give -1, and `?:` chooses by lane or as a whole.
//! run test
//! in float 1 5 nan -0 2 2 9 -3
//! value int 1
//! out int -1 0 0 -1 0 0 0 -1  -1 -1 -1 -1 0 0 -1 -1  0 7 7 0 7 7 7 0  -1 0 0 -1 0 0 0 -1  0 -1 -1 0 -1 -1 -1 0
//! out char 0 -1 0 long -1 0

kernel void test(global const float8 *in, int yes, global int8 *out, global char *narrow)
{
    int8 less = *in < 2.0f, other = *in != 2.0f;
    out[0] = less;
    out[1] = other;
    out[2] = less ? 0 : (int8)(7);
    out[3] = yes ? less && other : other;
    out[4] = !less;
    vstore3((uchar3)(1, 200, 3) > (uchar)(100 * yes), 0, narrow);
    vstore16(as_char16((long2)(-1, 1) < (long)yes), 0, narrow + 3);
}
