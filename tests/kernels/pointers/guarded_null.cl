// A load or store behind a test for null is never executed.
//! run test global=16
//! null
//! null
//! null
//! out int 0..16

kernel void test(global const int *in, constant int *table, global int *log, global int *out)
{
    int i = get_global_id(0), value = i;
    if (in)
        value += *in;
    value += table != 0 ? table[3] : 0;
    if (log)
        *log = value;
    out[i] = value;
}
