// A constant pointer reaches a table, a string or an argument.
//! run test global=4
//! in char 7 8
//! out int 2 5 8 121

constant char first[] = {1, 2}, second[] = {4, 5};

kernel void test(constant char *given, global int *out)
{
    size_t i = get_global_id(0);
    constant char *p = i == 0 ? first : i == 1 ? second : i == 2 ? given : "xyz";
    out[i] = p[1];
}
