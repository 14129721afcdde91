// A loop that runs no iteration, or a branch that no work-item takes, loads nothing.
//! run test global=16
//! null
//! value int 0
//! value long 0x10000000000
//! out int 1*16

kernel void test(global const int *in, int count, long far, global int *out)
{
    int sum = 1;
    for (int k = 0; k < count; k++)
        sum += in[k];
    if (get_global_id(0) > 100)
        sum += out[far];
    out[get_global_id(0)] = sum;
}
