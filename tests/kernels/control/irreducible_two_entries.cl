// A goto enters a loop in its middle.
//! run test global=10
//! out int 1 2 14 27 139 260 1272 2365 11477 21318

kernel void test(global int *out)
{
    int n = get_global_id(0), trace = 1, i = 0;
    if (n & 1)
        goto middle;
    for (; i < n; i++) {
        trace *= 3;
middle:
        trace += i + 1;
    }
    out[n] = trace;
}
