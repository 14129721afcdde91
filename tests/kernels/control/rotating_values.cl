// Variables trade values on every pass, and the values before the last pass are used after the loop.
//! run test global=6
//! out int 2 3 1 0 3 1 2 1 1 2 3 2 2 3 1 3 3 1 2 4 1 2 3 5

kernel void test(global int4 *out)
{
    int a = 1, b = 2, c = 3, i = 0, before;
    do {
        int t = a;
        a = b, b = c, c = t;
        before = i++;
    } while (i <= get_global_id(0));
    out[get_global_id(0)] = (int4)(a, b, c, before);
}
