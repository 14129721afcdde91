// Signed and narrow indices step backwards, and a pointer may leave its buffer and return.
//! run test global=4
//! in int 0..300
//! value int -2
//! out int 8 100 250 0 7 99 251 1 6 98 252 2 5 97 253 3

kernel void test(global const int *in, int back, global int4 *out)
{
    int i = get_global_id(0);
    char small = -100 - i;
    uchar large = 250 + i;
    global const int *one_based = in - 1;
    out[i] = (int4)((in + 10)[back - i], (in + 200)[small], in[large], one_based[i + 1]);
}
