// A function that calls itself last is a loop, whatever it returns and however its arguments move.
//! run test
//! value uint 84
//! out uint 12 1 55 3 2 1

typedef struct { uint a, b; } Pair;

uint gcd(uint a, uint b) { return b ? gcd(b, a % b) : a; }

bool is_even(uint n)
{
    if (n < 2)
        return n == 0;
    return is_even(n - 2);
}

Pair fibonacci(Pair pair, uint steps)
{
    if (steps == 0)
        return pair;
    return fibonacci((Pair){pair.b, pair.a + pair.b}, steps - 1);
}

void count_down(global uint *out, uint n)
{
    if (n > 0) {
        *out = n;
        count_down(out + 1, n - 1);
    }
}

kernel void test(uint n, global uint *out)
{
    out[0] = gcd(n, 120);
    out[1] = is_even(n);
    out[2] = fibonacci((Pair){0, 1}, n - 74).a;
    count_down(out + 3, n - 81);
}
