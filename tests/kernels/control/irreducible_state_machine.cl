// Three states jump to each other, each is an entry, and the whole sits in a loop.
//! run test global=16
//! out uint 7985638 10382971 14575227 6798237 10084070 15624059 7236475 12041629 15099835 8108509 12303837 14538342
//!   7760315 10206941 14399197 7199590

#define STATE(name, digit, if_set, if_clear) \
    name:                                    \
    trace = trace * 4 + digit;               \
    bits >>= 1;                              \
    if (!bits)                               \
        continue;                            \
    if (bits & 1)                            \
        goto if_set;                         \
    goto if_clear;

kernel void test(global uint *out)
{
    uint n = get_global_id(0), trace = 0;
    for (uint round = 0; round < 2; round++) {
        uint bits = n + 32;
        if ((n + round) % 3 == 1)
            goto b;
        if ((n + round) % 3 == 2)
            goto c;
        STATE(a, 1, b, c)
        STATE(b, 2, c, a)
        STATE(c, 3, a, b)
    }
    out[n] = trace;
}
