// Clang's builtins for arithmetic that reports overflow or carries, also between types of different sign and width.
//! run test
//! value uint 0xfffffff0
//! value int -5
//! out int 1 16 0 -16 1 -48 0 15 1 -128 1 17 1 1

kernel void test(uint big, int negative, global int *out)
{
    uint u, carry;
    int i;
    char c;
    long l;
    out[0] = __builtin_add_overflow(big, 32u, &u);
    out[1] = u;
    out[2] = __builtin_sub_overflow(negative, 11, &i);
    out[3] = i;
    out[4] = __builtin_mul_overflow(big, 3u, &u);
    out[5] = u;
    out[6] = __builtin_mul_overflow(negative, -3, &u);
    out[7] = u;
    out[8] = __builtin_sub_overflow(123, negative, &c);
    out[9] = c;
    out[10] = __builtin_mul_overflow((long)big << 30, negative, &l);
    out[11] = __builtin_addc(big, 32, 1, &carry);
    out[12] = carry;
    out[13] = __builtin_rotateleft32(big, -negative) == 0xfffffe1f;
}
