// A kilobyte of arguments, far more than push constants hold, is indexed at run time.
//! run test global=4
//! value int 0..250
//! value uchar 7
//! out int 7 90 173 256

typedef struct { int values[250]; } Table;

kernel void test(Table table, uchar add, global int *out)
{
    out[get_global_id(0)] = table.values[get_global_id(0) * 83] + add;
}
