// Arrays of structs of arrays take run-time indices at every level.
//! run test global=2,3
//! out int 1121 1221 1132 1232 1141 1241

typedef struct { char name; short cells[2]; } Row;
typedef struct { int id; Row rows[3]; } Table;

kernel void test(global int *out)
{
    int x = get_global_id(0), y = get_global_id(1);
    Table tables[2];
    for (int t = 0; t < 2; t++)
        for (int r = 0; r < 3; r++)
            for (int c = 0; c < 2; c++)
                tables[t].rows[r].cells[c] = t * 100 + r * 10 + c;
    Row copy = tables[1].rows[2];
    tables[x].rows[y].cells[1] += 1000;
    out[y * 2 + x] = tables[x].rows[y].cells[1] + copy.cells[y % 2];
}
