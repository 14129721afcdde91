// Constant data holds pointers to the start and the middle of other constant data.
//! run test global=3
//! out int 10 20 7 30 20 8 40 20 -1

constant int table[4] = {10, 20, 30, 40};
constant int *constant second = &table[1];
constant int *constant some[3] = {table, table + 2, &table[3]};

typedef struct { char tag; constant short *items; } Entry;
constant short shorts[2][2] = {{6, 7}, {8, 9}};
constant Entry entries[3] = {{1, &shorts[0][1]}, {2, shorts[1]}, {3, 0}};

kernel void test(global int *out)
{
    size_t i = get_global_id(0);
    out[i * 3] = *some[i];
    out[i * 3 + 1] = *second;
    out[i * 3 + 2] = entries[i].items ? *entries[i].items : -1;
}
