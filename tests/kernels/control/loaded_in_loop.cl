// Work-items leave loops at different times, and then use what they loaded on their last pass.
//! run test global=8 local=8
//! in int 1 4 7 10 13 16 19 22 25 28 31 34 37 40 43 46
//! out int 1 10 1 2 4 41 7 8 7 72 13 14 10 103 10 20 13 134 16 26 16 165 22 32 19 196 19 38 22 227 25 44

kernel void test(global const int *in, global int4 *out)
{
    local int shared[8];
    int i = get_local_id(0), k = 0, first, second, third;
    shared[i] = in[i] * 2;
    barrier(CLK_LOCAL_MEM_FENCE);
    while ((first = in[k]) < 3 * i)
        k++;
    k = 0;
    do
        second = in[k] * 10 + k;
    while (k++ < i);
    for (int outer = 0;; outer++)
        for (int inner = 0; inner <= i % 3; inner++) {
            third = in[outer + inner];
            k = shared[outer];
            if (outer == i && inner == i % 3)
                goto done;
        }
done:
    out[i] = (int4)(first, second, third, k);
}
