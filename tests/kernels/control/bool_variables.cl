// Flags that record a branch, its opposite, and something from an earlier round.
//! run test global=4
//! value int 6
//! out int 0 1 2 3
//! out int 1151 1142 1133 1124
//! run test global=4
//! value int 0
//! out int _*4
//! out int 0*4

kernel void test(int n, global int *marks, global int *out)
{
    int id = get_global_id(0), sum = 0;
    bool seen = false;
    for (int i = 0; i < n; i++) {
        bool stored = false, skipped = true;
        if (i <= id) {
            marks[id] = i;
            stored = true;
            skipped = false;
        }
        if (seen && i == n - 1)
            sum += 100;
        if (stored)
            seen = true;
        sum += stored + 10 * skipped;
    }
    out[id] = sum + 1000 * seen;
}
