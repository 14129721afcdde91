// Clang turns these into calls to C's library.
//! run test
//! value int 4
//! out int 0 1 3 1 0

kernel void test(int n, global int *out)
{
    char a[8] = "abcdefg", b[8] = "abcd\xf0";
    out[0] = __builtin_memcmp(a, b, n);
    out[1] = __builtin_memcmp(a, b, n + 1) < 0;
    out[2] = __builtin_strlen(a + n);
    out[3] = __builtin_strcmp(b, a) > 0;
    out[4] = __builtin_strncmp(a, b, n);
}
