// Unroll hints leave the results alone, whatever the trip count.
//! options -cl-std=CL3.0
//! run test global=7
//! out int 3000028 3000028 3010128 3030328 3060628 3061028 3061528

kernel void test(global int *out)
{
    int n = get_global_id(0), sum = 0;
    #pragma unroll
    for (int i = 0; i < 8; i++)
        sum += i;
    #pragma unroll 4
    for (int i = 0; i < n; i++)
        sum += i * 100;
    __attribute__((opencl_unroll_hint))
    for (int i = 0; i < 4; i++) {
        if (i == n)
            break;
        sum += i * 10000;
    }
    __attribute__((opencl_unroll_hint(1)))
    for (int i = 0; i < 3; i++)
        sum += 1000000;
    out[n] = sum;
}
