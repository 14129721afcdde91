// Different variables have different addresses, and none is null, not even the first of its address space.
//! run test global=2 local=2
//! local 4
//! out int 1 0 0 1 0 0 0 1 0 0 1 0

kernel void test(local int *given, global int *out)
{
    local int declared;
    int a, b;
    size_t i = get_global_id(0);
    int *privates[3] = {&a, &b, 0};
    local int *locals[3] = {&declared, given, 0};
    for (int k = 0; k < 3; k++) {
        out[i * 6 + k] = privates[k] == privates[i];
        out[i * 6 + 3 + k] = locals[k] == locals[i];
    }
}
