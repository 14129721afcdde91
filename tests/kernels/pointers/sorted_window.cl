// An insertion sort in a small private array, which becomes values and selects. Some inputs are equal.
//! run test global=8
//! in int 8 36 48 4 16 7 31 48 28 30
//!   41 24 13 6 31 1
//! out int 4 28 7 4 30 16 4 30 28 4
//!   28 28 7 28 30 6 28 31 6 30
//!   41 1 28 48

kernel void test(global const int *in, global int *out)
{
    int id = get_global_id(0), window[9];
    for (int n = 0; n < 9; n++) {
        int x = in[id + n], at = n;
        while (at > 0 && window[at - 1] > x) {
            window[at] = window[at - 1];
            at--;
        }
        window[at] = x;
    }
    vstore3((int3)(window[0], window[4], window[id + 1]), id, out);
}
