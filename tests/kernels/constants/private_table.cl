// An initialised private array is each work-item's own, and fresh on every pass of a loop.
//! run test global=4
//! out int 306 309 315 321

kernel void test(global int *out)
{
    size_t i = get_global_id(0);
    int sum = 0;
    for (int pass = 0; pass < 3; pass++) {
        int primes[4] = {2, 3, 5, 7};
        primes[i] += 100;
        sum += primes[i];
    }
    out[i] = sum;
}
