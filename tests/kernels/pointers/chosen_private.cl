// A pointer reaches one of several private variables of different shapes.
//! run test global=4
//! out int 101 2 3 4 1 102 3 4 1 2 103 4 1 2 3 104

static int *pick(int which, int *a, int *b, int *c)
{
    if (which == 0)
        return a;
    return which == 3 ? c : b + which - 1;
}

kernel void test(global int4 *out)
{
    int scalar = 1, array[2] = {2, 3};
    struct { char tag; int value; } record = {0, 4};
    *pick(get_global_id(0), &scalar, array, &record.value) += 100;
    out[get_global_id(0)] = (int4)(scalar, array[0], array[1], record.value);
}
