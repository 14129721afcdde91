// Elements that a loop updates: in a loop that runs no rounds and must not touch its element, with a second element, with
// a store under a condition, through a pointer that moves, and in a buffer that the loop also reads elsewhere.
//! run sums global=2
//! inout int 1 2 3 4 -> int 11 48 13 96
//! in int 1..5
//! value int 4
//! run sums global=2
//! null
//! in int 1..5
//! value int 0
//! run sums
//! inout int 1 2 3 4 -> int 9 48 3 4
//! same 0
//! value int 3
//! run conditional
//! inout int 2 0 -> int 7 3
//! in int 1 7 3
//! value int 3
//! run moving
//! inout int 1 1 1 -> int 5 5 1
//! value int 2
//! run itself
//! inout int 1 2 3 -> int 1 9 3
//! value int 3

kernel void sums(global int *totals, global const int *terms, int n)
{
    int i = get_global_id(0);
    for (int k = 0; k < n; k++) {
        totals[2 * i] += terms[k];
        totals[2 * i + 1] *= terms[k];
    }
}

kernel void conditional(global int *out, global const int *terms, int n)
{
    for (int k = 0; k < n; k++) {
        if (terms[k] > out[0]) out[0] = terms[k];
        out[1]++;
    }
}

kernel void moving(global int *p, int n)
{
    for (int row = 0; row < n; row++, p++)
        for (int k = 0; k < n; k++) *p += 2;
}

kernel void itself(global int *values, int n)
{
    for (int k = 0; k < n; k++) values[1] += values[k];
}
