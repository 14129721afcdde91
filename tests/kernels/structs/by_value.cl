// A callee changes its own copy of a struct, and returns structs with arrays in them.
//! run test global=2
//! out int 1 2 3 101 2 3 8 1 2 3 1 102 3 8

typedef struct { int values[3]; char calls; } Triple;

static Triple bumped(Triple triple, int index)
{
    triple.values[index] += 50;
    triple.calls += 4;
    return triple;
}

kernel void test(global int *out)
{
    int i = get_global_id(0);
    Triple original = {{1, 2, 3}}, changed = bumped(bumped(original, i), i);
    for (int k = 0; k < 3; k++) {
        out[i * 7 + k] = original.values[k];
        out[i * 7 + 3 + k] = changed.values[k];
    }
    out[i * 7 + 6] = changed.calls;
}
