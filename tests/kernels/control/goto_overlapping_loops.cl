// Two loops made of backward gotos overlap without nesting.
//! run test global=10
//! out int 24 33 99 96 342 243 1041 1854 2040 4929

kernel void test(global int *out)
{
    int n = get_global_id(0) + 2, trace = 0;
first:
    trace = trace * 3 + 1;
    n--;
second:
    trace += 5;
    if (n > 0 && n % 2)
        goto first;
    trace ^= n--;
    if (n > 0)
        goto second;
    out[get_global_id(0)] = trace;
}
