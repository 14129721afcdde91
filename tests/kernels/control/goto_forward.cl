// Gotos leave nested loops and skip to shared clean-up code.
//! run test global=12
//! out int 0 1011 1012 1013 1014 1015 1023 999 1024 1033 1025 999

kernel void test(global int *out)
{
    int n = get_global_id(0), result = 0;
    if (n == 0)
        goto done;
    for (int a = 1; a < 6; a++)
        for (int b = a; b < 6; b++)
            if (a * b == n) {
                result = a * 10 + b;
                goto found;
            }
    result = -1;
found:
    result += 1000;
done:
    out[n] = result;
}
