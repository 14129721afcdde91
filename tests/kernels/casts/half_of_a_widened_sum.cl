// The average of an int and a negative constant, without overflow. NVIDIA's compiler negated the int.
//! run halve global=3
//! in int -5 48 -2147483648
//! out long -3 23 -1073741825
//! out long -4 23 -1073741825

kernel void halve(global const int *in, global long *first, global long *second) {
    size_t i = get_global_id(0);
    first[i] = (int)(((ulong)in[i] - 1) >> 1);
    second[i] = (int)(((long)in[i] - 2) >> 1);
}
