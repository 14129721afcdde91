// A struct argument is read at run-time places and in several widths, passed on by value, and changed only in a copy.
//! run test global=3
//! value uchar 7
//! value ulong 5 uint 100..160
//! out uint 100 108 101 105 100 120 128 102 125 120
//!   140 148 103 145 140

typedef struct { ulong step; uint words[60]; } Table;

uint read(Table table, uint at) { return table.words[at]; }

uint change(Table table, uint at)
{
    table.words[at] += table.step;
    return table.words[at / 20 * 20];
}

kernel void test(uchar add, Table table, global uint *out)
{
    uint id = get_global_id(0);
    out += 5 * id;
    out[0] = table.words[id * 20];
    out[1] = read(table, id * 20 + 1) + add;
    out[2] = ((uchar *)table.words)[4 * id + 4];
    out[3] = change(table, id * 20);
    out[4] = read(table, id * 20);
}
