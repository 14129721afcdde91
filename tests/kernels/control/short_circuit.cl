// `&&`, `||` and `?:` evaluate only what they must, in loop conditions too.
//! run test global=16
//! out int 2418 49578 2418 365 2419 49579 2419 365 57978 49079 11594 365 57978 49079 11594 365

static bool bit(int *trace, int k)
{
    *trace = *trace * 5 + k + 1;
    return get_global_id(0) >> k & 1;
}

kernel void test(global int *out)
{
    int trace = 0;
    bool result = (bit(&trace, 0) && bit(&trace, 1)) || (!bit(&trace, 3) ? bit(&trace, 2) : bit(&trace, 0));
    for (int i = 0; i < 2 && (bit(&trace, i) || bit(&trace, 3)); i++) {
    }
    out[get_global_id(0)] = trace * 2 + result;
}
