// Each level calls the one below twice, with its own array and early returns.
//! run test global=6
//! out uint 6 20476 16084 27850 13539 11

#define LEVEL(n, below)                              \
    static uint level##n(uint x)                     \
    {                                                \
        if (x % 5 == 0)                              \
            return x + n;                            \
        uint pair[2] = {below(x), below(x + n)};     \
        return pair[x & 1] * 2 + pair[~x & 1];       \
    }

static uint level0(uint x) { return x * 3 + 1; }
LEVEL(1, level0) LEVEL(2, level1) LEVEL(3, level2) LEVEL(4, level3) LEVEL(5, level4) LEVEL(6, level5)

kernel void test(global uint *out)
{
    out[get_global_id(0)] = level6(get_global_id(0));
}
