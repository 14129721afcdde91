// Each work-item chooses among buffers at run time, by `?:`, by branches and from an array.
//! run test global=4
//! in int 1 2 3 4
//! in int 10 20 30 40
//! inout int 0*4 -> int 11 0 33 0
//! inout int 0*4 -> int 0 22 0 44

kernel void test(global const int *a, global const int *b, global int *even, global int *odd)
{
    size_t i = get_global_id(0);
    global const int *first = i & 1 ? a : b, *second;
    if (first == a)
        second = b + i;
    else
        second = a + i;
    global int *targets[2] = {even, odd};
    targets[i & 1][i] = first[i] + *second;
}
