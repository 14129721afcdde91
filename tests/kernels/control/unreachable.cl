// Code after a return, and a branch declared unreachable, do no harm.
//! run test global=3
//! out int 5 6 7

static int pick(int i)
{
    switch (i) {
    case 0: return 5;
    case 1: return 6;
    case 2: return 7;
    }
    __builtin_unreachable();
}

kernel void test(global int *out)
{
    int unset;
    if (get_global_id(0) < 10)
        unset = pick(get_global_id(0));
    out[get_global_id(0)] = unset;
    return;
dead:
    out[0] = 0;
    goto dead;
}
