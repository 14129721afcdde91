// Loops with no condition are left by break and return, and one that never ends is never entered.
//! run test global=6
//! value int 0
//! out int 0 1 7 2 5 8

kernel void test(int never, global int *out)
{
    int n = get_global_id(0) + 1, steps = 0;
    if (never)
        for (;;)
            out[0]++;
    if (never > 1) {
stuck:
        goto stuck;
    }
    for (;;) {
        while (1) {
            if (n == 1) {
                out[get_global_id(0)] = steps;
                return;
            }
            if (n & 1)
                break;
            n /= 2, steps++;
        }
        n = 3 * n + 1, steps++;
    }
}
