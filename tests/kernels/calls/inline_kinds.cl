// C99 `inline`, `static inline`, `noinline` and overloaded functions all have bodies.
//! run test
//! value int 3
//! out int 4 6 9 103 203

inline int next(int x) { return x + 1; }
static inline int twice(int x) { return x * 2; }
__attribute__((noinline)) int square(int x) { return x * x; }
__attribute__((overloadable)) int kind(int x) { return 100 + x; }
__attribute__((overloadable)) int kind(float x) { return 200 + x; }

kernel void test(int x, global int *out)
{
    out[0] = next(x);
    out[1] = twice(x);
    out[2] = square(x);
    out[3] = kind(x);
    out[4] = kind((float)x);
}
