// The arrays of calls that follow each other share memory. That of their caller, which a loop keeps alive, does not.
//! run test global=4
//! out uint 14 30 46 62

uint words(uint x)
{
    uint a[40000];
    for (uint i = 0; i < 4; i++)
        a[i * 10000 + x % 7] = x + i;
    return a[20000 + x % 7];
}

uint bytes(uint x)
{
    uchar a[300000];
    for (uint i = 0; i < 4; i++)
        a[i * 70001 + x % 7] = 3 * i;
    return x + a[70001 + x % 7];
}

kernel void test(global uint *out)
{
    uint id = get_global_id(0), kept[5000];
    kept[id] = id;
    for (uint i = 1; i <= id + 1; i++)
        kept[id + i] = words(bytes(words(bytes(words(words(kept[id + i - 1]))))));
    out[id] = kept[id] + kept[2 * id + 1];
}
