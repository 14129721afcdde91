// Each store has an address of its own, though the dividends differ only by a constant. NVIDIA's compiler gave all four
// the first one's.
//! run split global=2 local=2
//! out int 0 1 2 3 4 _ _ _ 5 6 7
//! value int 5
//! run wrap global=2 local=2
//! in int 10..15
//! out int 111312 121413
//! value int 5

kernel void split(global int *out, int width) {
    for (int k = 0; k < 4; k++) {
        ulong n = get_global_id(0) + 2 * k;
        out[n % width + n / width * 8] = n;
    }
}

kernel void wrap(global const int *in, global int *out, int count) {
    size_t i = get_global_id(0);
    out[i] = in[(i + 1) % count] * 10000 + in[(i + 3) % count] * 100 + in[(i + 7) % count];
}
