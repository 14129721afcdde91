// The source of version-1.bin, and with -DDOUBLES of version-1-fp64.bin. Those two files stand for binaries that
// applications have stored, so they must keep loading and are never made again.

constant int primes[] = {2, 3, 5, 7};

kernel void k(global int *out)
{
    int sum = 0;
    for (int i = *out; i < 4; i++)
        sum += primes[i];
#ifdef DOUBLES
    *out = sum + (int)sqrt(47.0 + sum);
#else
    *out = sum + (int)sqrt(48.0f + sum);
#endif
}
